#include "persistence/files/temp_snapshot_file.h"

#include <random>

namespace cellar {

Status TempSnapshotFile::open(const Folder& folder) {
  // Servers that keep no files may share a folder.
  const std::string path = folder.path_of(fmt::format("sync-{:08x}.tmp", std::random_device()()));
  CELLAR_TRY(folder.files().make_folder(folder.path()));
  file_ = CELLAR_TRY(folder.files().without_sacrifice().open(path, FileSystem::kCreate));
  return folder.files().remove(path);
}

Status TempSnapshotFile::write(uint64_t offset, std::string_view bytes) {
  CELLAR_TRY(file_->write(offset, bytes));
  size_ = offset + bytes.size();
  return {};
}

std::optional<Status> TempSnapshotFile::outcome() const {
  const ScopedLock lock(mutex_);
  return outcome_;
}

void TempSnapshotFile::finish(Status outcome) {
  const ScopedLock lock(mutex_);
  outcome_ = std::move(outcome);
}

}  // namespace cellar
