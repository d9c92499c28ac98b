#include "tools/cluster/backup.h"

#include <fmt/format.h>

#include "persistence/files/folder.h"
#include "persistence/files/frame_reader.h"
#include "persistence/snapshot/snapshot.h"
#include "tools/cli/progress.h"
#include "tools/tables/definition.h"
#include "tools/tables/output.h"

namespace cellar::tools::cluster {
namespace {

Status check_whole(FrameReader& file) {
  SnapshotExtent good;
  return read_snapshot(file, nullptr, good, [] { return Status(); });
}

Status fetch_snapshot(Client& client, const Folder& folder) {
  const std::shared_ptr<File> draft = CELLAR_TRY(folder.create_draft(Folder::kSnapshot));
  Progress progress("bytes", 0);
  for (uint64_t size = 0;; progress.update(size)) {
    const Reply piece = CELLAR_TRY(client.call({"CLUSTER", "BACKUP", std::to_string(size)}));
    if (piece.type == Reply::Type::kNull) break;
    CELLAR_TRY(draft->write(size, piece.text));
    size += piece.text.size();
  }
  FrameReader written = CELLAR_TRY(FrameReader::open(draft, folder.shown(Folder::kSnapshot), FileKind::kSnapshot));
  CELLAR_TRY(check_whole(written));
  CELLAR_TRY(folder.install(*draft, Folder::kSnapshot));
  fmt::print(stderr, "Wrote {} to {}\n", format_bytes(written.size()), written.name());
  return {};
}

// Sends the records that follow the first, a frame in each request.
Status send_frames(Client& client, FrameReader& file, bool& has_begun) {
  Progress progress("bytes", file.size());
  while (const std::optional<Frame> frame = CELLAR_TRY(file.next())) {
    Words request = {"CLUSTER", "RESTORE", "ADD"};
    const size_t fixed = request.size();
    CELLAR_TRY(file.for_each_entry(*frame, [&](Sequence number, EntryKind kind, std::string_view record) -> Status {
      if (kind != EntryKind::kRecord) return {};
      if (number > 1) {
        request.emplace_back(record);
        return {};
      }
      CELLAR_TRY(client.call({"CLUSTER", "RESTORE", "START", record}));
      has_begun = true;
      return {};
    }));
    if (request.size() > fixed) CELLAR_TRY(call(client, request));
    progress.update(file.offset());
  }
  return {};
}

}  // namespace

Status back_up(Client& client, const std::string& dir) {
  Folder folder(FileSystem::posix(), dir);
  CELLAR_TRY(folder.files().make_folder(dir));
  CELLAR_TRY(folder.lock());
  if (!CELLAR_TRY(folder.list()).empty())
    return error("{} already has Cellar's files; name a new folder", folder.shown());
  Status outcome = fetch_snapshot(client, folder);
  if (!outcome) static_cast<void>(folder.remove_drafts());  // a draft is never taken for a backup
  return outcome;
}

Status restore(Client& client, const std::string& dir) {
  const Folder folder(FileSystem::posix(), dir);
  const Folder::Listing listing = CELLAR_TRY(folder.list());
  if (!listing.has_snapshot) return error("{} has no {}", folder.shown(), Folder::kSnapshot);
  if (!listing.logs.empty()) {
    return error("{} is a server's folder, whose log may have later writes. SAVE, and copy {} alone to a new folder",
                 folder.shown(), Folder::kSnapshot);
  }
  FrameReader file =
      CELLAR_TRY(FrameReader::open(folder.files(), folder.path_of(Folder::kSnapshot), FileKind::kSnapshot));
  CELLAR_TRY(check_whole(file));
  file.seek(FileHeader::kSize);
  bool has_begun = false;
  if (const Status sent = send_frames(client, file, has_begun); !sent) {
    return has_begun ? error("{}. Only a part was restored; FLUSHALL before trying again", sent.message()) : sent;
  }
  fmt::print(stderr, "Restored {} from {}\n", format_bytes(file.size()), file.name());
  return {};
}

}  // namespace cellar::tools::cluster
