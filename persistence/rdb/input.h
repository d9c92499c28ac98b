#pragma once

#include <string_view>

#include "base/buffer.h"
#include "base/status.h"
#include "persistence/files/file_system.h"
#include "persistence/rdb/format.h"

namespace cellar::rdb {

// The code of a failure whose cause is sound data that Cellar has no place for, rather than damage.
constexpr std::string_view kUnsupported = "UNSUPPORTED";
// For a string of more than limits::kValue, or a stream's entry of more than limits::kStreamEntry.
Status too_long();

// Reads RDB's numbers and strings, from memory or from a file, neither of which can be trusted. As with ByteReader, a
// bad read yields zero or an empty string and fails the input for good, so a caller reads a group of fields and then
// checks ok() once. Nothing is allocated for a length that is only declared. A view lasts until the next read.
class Input {
 public:
  explicit Input(std::string_view bytes) : rest_(bytes), fetched_(bytes.size()), size_(bytes.size()) {}
  Input(File& file, uint64_t size) : file_(&file), size_(size) {}

  bool ok() const { return static_cast<bool>(status_); }
  // Why it failed, as a clause such as "it ends too soon".
  const Status& status() const { return status_; }
  // Only the first failure is kept.
  void fail(Status why);
  void fail(std::string_view why) { fail(error("{}", why)); }

  // Where it stopped, after a failure.
  uint64_t offset() const { return fetched_ - rest_.size(); }
  uint64_t remaining() const { return size_ - offset(); }
  // True at the end, and after a failure.
  bool done() const { return remaining() == 0; }
  // For a file: the CRC-64 of all that has been read.
  uint64_t checksum();

  std::string_view bytes(uint64_t size) {
    if (size > rest_.size() && !fetch(size)) return {};
    const std::string_view taken(rest_.data(), size);
    rest_.remove_prefix(size);
    return taken;
  }
  // Little-endian.
  template <typename T>
  T fixed() {
    const std::string_view taken = bytes(sizeof(T));
    return taken.empty() ? T{} : load<T>(taken.data());
  }
  uint8_t byte() { return fixed<uint8_t>(); }
  uint64_t length() { return length_from(byte()); }
  // The number of things that follow, each of which takes a byte at least.
  uint64_t count();
  std::string_view string() {
    const uint8_t first = byte();
    return first < kLength14 ? bytes(first) : string_from(first);
  }

  // The next byte, which is left to be read.
  uint8_t peek() { return !rest_.empty() || fetch(1) ? static_cast<uint8_t>(rest_[0]) : 0; }
  // These append the bytes of a length or a string to `out`, as they are. The first also returns the length.
  uint64_t copy_length(Buffer& out);
  void copy_string(Buffer& out);

 private:
  bool fetch(uint64_t size);
  uint64_t length_from(uint8_t first);
  std::string_view string_from(uint8_t first);
  std::string_view decompress();

  File* file_ = nullptr;
  std::string_view rest_;  // fetched, and not yet read
  uint64_t fetched_ = 0;
  uint64_t size_;
  Buffer window_;      // of the file; rest_ is its end
  size_t summed_ = 0;  // how much of the window checksum_ covers
  uint64_t checksum_ = 0;
  Buffer decoded_;
  Status status_;
};

}  // namespace cellar::rdb
