#pragma once

#include <atomic>

#include "base/mutex.h"
#include "persistence/files/folder.h"

namespace cellar {

// A snapshot on its way to or from another server, in a file with no name, so that even a crash leaves nothing behind.
// One thread opens it and writes it from start to end, while another may read what is there so far.
class TempSnapshotFile final : public File {
 public:
  Status open(const Folder& folder);

  Result<uint64_t> size() override { return size_.load(); }
  Status read(uint64_t offset, char* to, size_t size) override { return file_->read(offset, to, size); }
  Status write(uint64_t offset, std::string_view bytes) override;
  Status reserve(uint64_t offset, uint64_t size) override { return file_->reserve(offset, size); }
  Status truncate(uint64_t size) override { return file_->truncate(size_ = size); }
  Status sync() override { return file_->sync(); }

  // How the writing ended; nothing until it has.
  std::optional<Status> outcome() const;
  void finish(Status outcome);

  // Set by the reader when it no longer wants the snapshot, so that the writer stops.
  std::atomic<bool> abandoned = false;

 private:
  std::unique_ptr<File> file_;
  std::atomic<uint64_t> size_ = 0;
  mutable Mutex mutex_;
  std::optional<Status> outcome_ GUARDED_BY(mutex_);
};

}  // namespace cellar
