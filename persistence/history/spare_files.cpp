#include "persistence/history/spare_files.h"

namespace cellar {

// A failed sync cannot be tried again, so only writing and reserving make room.
class SpareFiles::GrowingFile final : public File {
 public:
  GrowingFile(SpareFiles& files, std::unique_ptr<File> file) : files_(files), file_(std::move(file)) {}

  Status write(uint64_t offset, std::string_view bytes) override {
    return files_.with_room([&] { return file_->write(offset, bytes); });
  }
  Status reserve(uint64_t offset, uint64_t size) override {
    return files_.with_room([&] { return file_->reserve(offset, size); });
  }
  Result<uint64_t> size() override { return file_->size(); }
  Status read(uint64_t offset, char* to, size_t size) override { return file_->read(offset, to, size); }
  Status truncate(uint64_t size) override { return file_->truncate(size); }
  Status sync() override { return file_->sync(); }
  void start_sync() override { file_->start_sync(); }
  bool is_at_its_path() override { return file_->is_at_its_path(); }

 private:
  SpareFiles& files_;
  std::unique_ptr<File> file_;
};

Result<std::unique_ptr<File>> SpareFiles::open(const std::string& path, Mode mode) {
  std::unique_ptr<File> file;
  CELLAR_TRY(with_room([&]() -> Status {
    file = CELLAR_TRY(disk_.open(path, mode));
    return {};
  }));
  if (mode != kRead) file = std::make_unique<GrowingFile>(*this, std::move(file));
  return file;
}

Status SpareFiles::with_room(FunctionRef<Status()> attempt) {
  for (;;) {
    Status outcome = attempt();
    if (outcome || outcome.code() != kNoSpace || !remove_first()) return outcome;
  }
}

bool SpareFiles::remove_first() {
  const ScopedLock lock(mutex_);
  if (spare_.empty()) return false;
  if (disk_.remove(spare_.front())) on_removal_(removed_.emplace_back(spare_.front()));
  spare_.pop_front();
  return true;
}

void SpareFiles::set_spare(std::deque<std::string> paths) {
  const ScopedLock lock(mutex_);
  spare_.swap(paths);
}

std::vector<std::string> SpareFiles::take_removed() {
  const ScopedLock lock(mutex_);
  return std::exchange(removed_, {});
}

}  // namespace cellar
