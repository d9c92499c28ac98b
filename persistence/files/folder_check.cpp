#include "persistence/files/folder_check.h"

namespace cellar {
namespace {

struct FileSummary {
  FileHeader header;
  uint64_t size;
};

Result<FileSummary> summarize(const Folder& folder, std::string_view name) {
  const auto file = CELLAR_TRY(folder.files().open(folder.path_of(name), FileSystem::kRead));
  const uint64_t size = CELLAR_TRY(file->size());
  std::string bytes(std::min(size, FileHeader::kSize), '\0');
  CELLAR_TRY(file->read(0, bytes.data(), bytes.size()));
  return FileSummary{CELLAR_TRY(FileHeader::decode(bytes)), size};
}

// Nothing if the file cannot be read just now, as when the process is out of descriptors. That says nothing about it.
Result<std::optional<FileSummary>> find_own(const Folder& folder, std::string_view name, const OwnFiles& own) {
  if (!folder.files().exists(folder.path_of(name))) return error("{} has gone", folder.shown(name));
  const Result<FileSummary> file = summarize(folder, name);
  if (file && file->header.identity.store == own.identity.store) return *file;
  if (!file && file.status().code() != kDamaged) return std::nullopt;
  return error("{} has been replaced", folder.shown(name));
}

}  // namespace

Status check_none_missing(const Folder& folder, const OwnFiles& own) {
  if (!folder.holds_lock()) return error("{} has been removed or replaced", folder.shown());
  if (own.snapshot_log > 0) {
    const auto snapshot = CELLAR_TRY(find_own(folder, Folder::kSnapshot, own));
    // A later number is that of a snapshot which failed only after it had been renamed into place.
    if (snapshot && snapshot->header.log_number > own.snapshot_log) return {};
    if (snapshot && (snapshot->header.log_number < own.snapshot_log || snapshot->size != own.snapshot_bytes)) {
      return error("{} has been replaced", folder.shown(Folder::kSnapshot));
    }
  }
  const auto manifest = CELLAR_TRY(find_own(folder, Folder::kManifest, own));
  const uint64_t first = std::max<uint64_t>(own.snapshot_log, 1);
  const uint64_t last = manifest ? std::max(first, manifest->header.log_number) : first;
  for (uint64_t number = first; number <= last; ++number) CELLAR_TRY(find_own(folder, Folder::log_name(number), own));
  return {};
}

Status check_none_foreign(const Folder& folder, const OwnFiles& own) {
  if (!folder.files().exists(folder.path())) return {};
  const std::vector<std::string> names = CELLAR_TRY(folder.list()).names();
  for (const std::string& name : names) {
    const Result<FileSummary> file = summarize(folder, name);
    if (file.status().code() == kDamaged) continue;
    if (!file) return error("{} cannot be told to be this store's ({})", folder.shown(name), file.status().message());
    const bool is_backup = name == Folder::kSnapshot && file->header.log_number < own.snapshot_log;
    if (is_backup || file->header.identity.store != own.identity.store) {
      return error("{} was put there while this store was running; move it away, or stop without saving to load it",
                   folder.shown(name));
    }
  }
  return {};
}

}  // namespace cellar
