#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/text.h"
#include "persistence/files/file_system.h"

namespace cellar {
namespace {

Status failure(std::string_view action, const std::string& path, int code = errno) {
  return {code == ENOSPC || code == EDQUOT || code == EFBIG ? kNoSpace : "ERR",
          fmt::format("cannot {} {}: {}", action, printable(path, PATH_MAX), std::generic_category().message(code))};
}

class PosixFile : public File {
 public:
  PosixFile(int descriptor, std::string path) : descriptor_(descriptor), path_(std::move(path)) {}
  PosixFile(const PosixFile&) = delete;
  PosixFile& operator=(const PosixFile&) = delete;
  ~PosixFile() override { ::close(descriptor_); }

  static Result<std::unique_ptr<PosixFile>> open(const std::string& path, int flags) {
    const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0) return failure("open", path);
    return std::make_unique<PosixFile>(descriptor, path);
  }

  int descriptor() const { return descriptor_; }
  const std::string& path() const { return path_; }

  Result<uint64_t> size() override {
    struct stat facts = {};
    if (::fstat(descriptor_, &facts) != 0) return failure("read", path_);
    return static_cast<uint64_t>(facts.st_size);
  }

  Status read(uint64_t offset, char* to, size_t size) override {
    return transfer("read", size, [&](size_t done) {
      return ::pread(descriptor_, to + done, size - done, static_cast<off_t>(offset + done));
    });
  }

  Status write(uint64_t offset, std::string_view bytes) override {
    return transfer("write", bytes.size(), [&](size_t done) {
      return ::pwrite(descriptor_, bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done));
    });
  }

  Status reserve(uint64_t offset, uint64_t size) override {
    int code = EINTR;
    while (code == EINTR) code = ::posix_fallocate(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(size));
    return code == 0 ? Status() : failure("extend", path_, code);
  }

  Status truncate(uint64_t size) override {
    return ::ftruncate(descriptor_, static_cast<off_t>(size)) == 0 ? Status() : failure("truncate", path_);
  }

  Status sync() override { return ::fdatasync(descriptor_) == 0 ? Status() : failure("sync", path_); }
  // Without the flags that wait, this leaves any error for sync() to report.
  void start_sync() override { ::sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE); }

  bool is_at_its_path() override {
    struct stat opened = {};
    struct stat named = {};
    if (::fstat(descriptor_, &opened) != 0) return errno != ESTALE;  // NFS's word for a file that has gone
    if (::stat(path_.c_str(), &named) != 0) return errno != ENOENT && errno != ENOTDIR;
    return opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
  }

 private:
  template <typename Step>
  Status transfer(std::string_view action, size_t size, Step step) {
    for (size_t done = 0; done < size;) {
      const ssize_t moved = step(done);
      if (moved < 0 && errno == EINTR) continue;
      if (moved <= 0) return failure(action, path_, moved == 0 ? EIO : errno);
      done += static_cast<size_t>(moved);
    }
    return {};
  }

  int descriptor_;
  std::string path_;
};

// Holds a file in a folder locked, and removes it at the end. NFS shares a file's lock between machines, but not a
// folder's. The folder is locked too, and that lock stands alone where no file can be made, as in a read-only backup.
class FolderLock final : public PosixFile {
 public:
  FolderLock(int descriptor, std::string folder) : PosixFile(descriptor, std::move(folder)) {}
  ~FolderLock() override {
    if (file_ != nullptr && file_->is_at_its_path()) ::unlink(file_->path().c_str());
  }

  bool is_at_its_path() override {
    return PosixFile::is_at_its_path() && (file_ == nullptr || file_->is_at_its_path());
  }

  Status acquire() {
    CELLAR_TRY(lock(*this));
    // The last holder may remove the file between its opening and its locking.
    while (file_ == nullptr || !file_->is_at_its_path()) {
      auto file = PosixFile::open(path() + "/cellar.lock", O_RDWR | O_CREAT);
      if (!file) break;
      CELLAR_TRY(lock(**file));
      file_ = std::move(*file);
    }
    return {};
  }

 private:
  Status lock(const PosixFile& file) const {
    if (::flock(file.descriptor(), LOCK_EX | LOCK_NB) == 0) return {};
    if (errno != EWOULDBLOCK) return failure("lock", file.path());
    return error("{} is in use by another Cellar; stop that one, or use another folder", printable(path(), PATH_MAX));
  }

  std::unique_ptr<PosixFile> file_;
};

class PosixFileSystem final : public FileSystem {
 public:
  Result<std::unique_ptr<File>> open(const std::string& path, Mode mode) override {
    return CELLAR_TRY(
        PosixFile::open(path, mode == kRead ? O_RDONLY : O_RDWR | (mode == kCreate ? O_CREAT | O_TRUNC : 0)));
  }

  Status rename(const std::string& from, const std::string& to) override {
    return ::rename(from.c_str(), to.c_str()) == 0 ? Status() : failure("rename", from);
  }

  Status remove(const std::string& path) override {
    return ::unlink(path.c_str()) == 0 ? Status() : failure("remove", path);
  }

  bool exists(const std::string& path) override {
    struct stat facts = {};
    return ::lstat(path.c_str(), &facts) == 0 || errno != ENOENT;
  }

  Status make_folder(const std::string& path) override {
    if (exists(path)) return {};
    std::string parent = std::filesystem::path(path).parent_path();
    if (parent.empty()) parent = ".";
    CELLAR_TRY(make_folder(parent));
    if (::mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST) return failure("create the folder", path);
    return sync_folder(parent);
  }

  Result<std::vector<std::string>> list(const std::string& folder) override {
    std::vector<std::string> names;
    std::error_code code;
    for (std::filesystem::directory_iterator at(folder, code), end; !code && at != end; at.increment(code)) {
      names.push_back(at->path().filename());
    }
    if (code) return failure("list", folder, code.value());
    return names;
  }

  Status sync_folder(const std::string& folder) override {
    const auto file = CELLAR_TRY(PosixFile::open(folder, O_RDONLY | O_DIRECTORY));
    // Some file systems, such as CIFS, have no way to sync a folder, and say EINVAL.
    return ::fsync(file->descriptor()) == 0 || errno == EINVAL ? Status() : failure("sync", folder);
  }

  Result<std::unique_ptr<File>> lock(const std::string& folder) override {
    const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) return failure("open", folder);
    auto lock = std::make_unique<FolderLock>(descriptor, folder);
    CELLAR_TRY(lock->acquire());
    return lock;
  }
};

}  // namespace

FileSystem& FileSystem::posix() {
  static auto& files = *new PosixFileSystem;
  return files;
}

}  // namespace cellar
