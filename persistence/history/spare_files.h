#pragma once

#include <deque>
#include <functional>

#include "base/function_ref.h"
#include "base/mutex.h"
#include "persistence/files/file_system.h"

namespace cellar {

// A disk with some files that may be sacrificed. Whenever it has no room for a write, it removes the first of those and
// tries again, so no writer needs to know of them. Thread-safe.
class SpareFiles final : public FileSystem {
 public:
  // `on_removal` is told each such path, on whichever thread lacked the room.
  SpareFiles(FileSystem& disk, std::function<void(const std::string&)> on_removal)
      : disk_(disk), on_removal_(std::move(on_removal)) {}

  void set_spare(std::deque<std::string> paths);
  // The paths that have been removed since the last call.
  std::vector<std::string> take_removed();
  // For files that are not worth the spare ones.
  FileSystem& without_sacrifice() override { return disk_; }

  Result<std::unique_ptr<File>> open(const std::string& path, Mode mode) override;
  Status rename(const std::string& from, const std::string& to) override {
    return with_room([&] { return disk_.rename(from, to); });
  }
  Status remove(const std::string& path) override { return disk_.remove(path); }
  bool exists(const std::string& path) override { return disk_.exists(path); }
  Status make_folder(const std::string& path) override { return disk_.make_folder(path); }
  Result<std::vector<std::string>> list(const std::string& folder) override { return disk_.list(folder); }
  Status sync_folder(const std::string& folder) override { return disk_.sync_folder(folder); }
  Result<std::unique_ptr<File>> lock(const std::string& folder) override { return disk_.lock(folder); }

 private:
  class GrowingFile;

  Status with_room(FunctionRef<Status()> attempt);
  bool remove_first();

  FileSystem& disk_;
  const std::function<void(const std::string&)> on_removal_;
  Mutex mutex_;
  std::deque<std::string> spare_ GUARDED_BY(mutex_);
  std::vector<std::string> removed_ GUARDED_BY(mutex_);
};

}  // namespace cellar
