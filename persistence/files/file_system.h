#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/status.h"

// All that persistence asks of a disk, so that tests can put a faulty one in its place. A failure's message names the
// file and the cause.
namespace cellar {

// The code of a failure for lack of room: on the disk, in a quota, or under the limit on a file's size.
constexpr std::string_view kNoSpace = "NOSPACE";

// An open file. sync() may run beside any other call.
class File {
 public:
  virtual ~File() = default;
  virtual Result<uint64_t> size() = 0;
  // Reads exactly `size` bytes.
  virtual Status read(uint64_t offset, char* to, size_t size) = 0;
  virtual Status write(uint64_t offset, std::string_view bytes) = 0;
  // Sets room aside for a range, where the file system can: a copy-on-write one, such as ZFS, succeeds and sets none
  // aside. What this adds to the file reads as zeros.
  virtual Status reserve(uint64_t offset, uint64_t size) = 0;
  virtual Status truncate(uint64_t size) = 0;
  // Makes the contents, but not the name, survive a power cut. After a failure they are unknown, whatever a second
  // call says.
  virtual Status sync() = 0;
  // A hint to start writing to the disk, so that sync() has less to wait for.
  virtual void start_sync() {}
  // False once the path that it was opened by certainly leads to another file, or to none.
  virtual bool is_at_its_path() { return true; }
};

class FileSystem {
 public:
  enum Mode : uint8_t {
    kRead,
    kUpdate,
    kCreate,  // empties the file if it exists; a new one is private to its owner
  };

  virtual ~FileSystem() = default;
  virtual Result<std::unique_ptr<File>> open(const std::string& path, Mode mode) = 0;
  virtual Status rename(const std::string& from, const std::string& to) = 0;
  virtual Status remove(const std::string& path) = 0;

  // False only if there is certainly nothing at `path`.
  virtual bool exists(const std::string& path) = 0;
  // Creates a private folder, and its parents, so that they survive a power cut. It may exist already.
  virtual Status make_folder(const std::string& path) = 0;
  virtual Result<std::vector<std::string>> list(const std::string& folder) = 0;
  // Makes the folder's names survive a power cut.
  virtual Status sync_folder(const std::string& folder) = 0;
  // Keeps others from locking the folder until the result is destroyed or the process ends. It changes none of
  // the data's files.
  virtual Result<std::unique_ptr<File>> lock(const std::string& folder) = 0;

  // The same disk, for files that are worth no sacrifice of others; see SpareFiles.
  virtual FileSystem& without_sacrifice() { return *this; }

  static FileSystem& posix();
};

}  // namespace cellar
