#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/status.h"

// All that persistence asks of a disk, so that tests can put a faulty one in its place. A failure's message names the
// file and the cause.
namespace cellar {

// An open file. sync() may run beside any other call.
class File {
 public:
  virtual ~File() = default;
  virtual Result<uint64_t> size() = 0;
  // Reads exactly `size` bytes.
  virtual Status read(uint64_t offset, char* to, size_t size) = 0;
  virtual Status write(uint64_t offset, std::string_view bytes) = 0;
  // Makes sure that a range can be written without running out of space. What this adds to the file reads as zeros.
  virtual Status reserve(uint64_t offset, uint64_t size) = 0;
  virtual Status truncate(uint64_t size) = 0;
  // Makes the contents, but not the name, survive a power cut. After a failure they are unknown, whatever a second
  // call says.
  virtual Status sync() = 0;
  // A hint to start writing to the disk, so that sync() has less to wait for.
  virtual void start_sync() {}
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
  // Creates a private folder, and its parents, for good. It may exist already.
  virtual Status make_folder(const std::string& path) = 0;
  virtual Result<std::vector<std::string>> list(const std::string& folder) = 0;
  // Makes the folder's names survive a power cut.
  virtual Status sync_folder(const std::string& folder) = 0;
  // Keeps others from locking the folder until the result is destroyed or the process ends. It writes nothing.
  virtual Result<std::unique_ptr<File>> lock(const std::string& folder) = 0;

  static FileSystem& posix();
};

}  // namespace cellar
