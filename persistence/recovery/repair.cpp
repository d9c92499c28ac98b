#include "persistence/recovery/repair.h"

#include "persistence/files/frame_reader.h"
#include "persistence/snapshot/snapshot.h"

namespace cellar {
namespace {

// The entries that can still be read in the logs, numbered from `from` on.
uint64_t readable_entries(const Folder& folder, const Folder::Listing& listing, Sequence from) {
  uint64_t entries = 0;
  for (const uint64_t number : listing.logs) {
    auto log = FrameReader::open(folder.files(), folder.path_of(Folder::log_name(number)), FileKind::kLog);
    if (!log) continue;
    for (auto frame = log->next(); frame && *frame; frame = log->next()) {
      const Sequence end = (*frame)->first + (*frame)->count;
      entries += end - std::min(end, std::max(from, (*frame)->first));
    }
    if (const auto tail = log->examine_tail()) entries += tail->entries;
  }
  return entries;
}

}  // namespace

Result<Repaired> repair(const Folder& folder, Engine& engine, unsigned threads) {
  const Folder::Listing listing = CELLAR_TRY(folder.list());
  Recovered found;
  const Status loaded = recover(folder, engine, {threads, true}, found);
  if (!loaded && loaded.code() != kDamaged) return loaded;
  if (listing.has_snapshot && (!found.snapshot || found.snapshot->entries == 0)) {
    return error("{}, so nothing can be kept; restore a backup into an empty folder", loaded.message());
  }
  if (found.snapshot) found.next = std::max(found.next, found.snapshot->header.first_sequence);
  Repaired repaired;
  if (loaded) {
    repaired.lost = "nothing, unless the newest log is missing too";
  } else if (found.snapshot && !found.snapshot_is_whole) {
    repaired.lost =
        fmt::format("the rows from byte {} of the snapshot on, and every change logged after it ({} records)",
                    found.snapshot->good_size, readable_entries(folder, listing, found.next));
  } else {
    repaired.lost = fmt::format("every change from record {} on: those that cannot be read, and {} later ones that can",
                                found.next, readable_entries(folder, listing, found.next));
  }

  // A new identity, so that the old files are never mixed with the new ones.
  const uint64_t number = (listing.logs.empty() ? 0 : *listing.logs.rbegin()) + 2;
  const FileHeader header{FileKind::kSnapshot, Identity::random(), number, found.next, engine.clock().now()};
  Context context(engine);
  context.hold(GlobalLock::kExclusive);
  SnapshotIterator snapshot(context);
  const auto draft = CELLAR_TRY(folder.create_draft(Folder::kSnapshot));
  CELLAR_TRY(write_snapshot(snapshot, header, *draft, [] { return Status(); }));
  CELLAR_TRY(draft->sync());

  FileSystem& files = folder.files();
  std::string aside;
  for (int n = 1; aside.empty() || files.exists(folder.path_of(aside)); ++n) aside = fmt::format("damaged-{}", n);
  CELLAR_TRY(files.make_folder(folder.path_of(aside)));
  // From here to the last step, this log without its snapshot is what keeps a server from starting.
  CELLAR_TRY(folder.create_log(header));
  for (const std::string& name : listing.names()) {
    CELLAR_TRY(files.rename(folder.path_of(name), folder.path_of(fmt::format("{}/{}", aside, name))));
  }
  CELLAR_TRY(files.sync_folder(folder.path_of(aside)));
  Folder renewed(files, folder.path());
  renewed.made = found.folder_made().value_or(0);
  CELLAR_TRY(renewed.write_manifest(header));
  CELLAR_TRY(folder.install(*draft, Folder::kSnapshot));
  repaired.set_aside = folder.shown(aside);
  return repaired;
}

}  // namespace cellar
