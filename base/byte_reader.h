#pragma once

#include <string_view>

#include "base/bytes.h"

namespace cellar {

// Reads what Buffer's put_ functions wrote, from bytes that cannot be trusted. A read past the end yields zero or an
// empty string and fails the reader for good, so a caller reads a group of fields and then checks ok() once.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  // True at the end, and after a failure.
  bool done() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }
  void fail() {
    ok_ = false;
    rest_ = {};
  }

  std::string_view bytes(uint64_t size) {
    if (size > rest_.size()) {
      fail();
      return {};
    }
    const std::string_view taken(rest_.data(), size);
    rest_.remove_prefix(size);
    return taken;
  }
  template <typename T>
  T fixed() {
    const std::string_view taken = bytes(sizeof(T));
    return taken.empty() ? T{} : load<T>(taken.data());
  }
  uint8_t byte() { return fixed<uint8_t>(); }
  uint64_t varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint64_t next = byte();
      value |= (next & 0x7f) << shift;
      if (next < 0x80) return ok_ ? value : 0;
    }
    fail();
    return 0;
  }
  // A varint that fails the reader if it is above `most`.
  uint64_t varint(uint64_t most) {
    const uint64_t value = varint();
    if (value > most) fail();
    return ok_ ? value : 0;
  }
  int64_t signed_varint() { return unzigzag(varint()); }
  std::string_view string() { return bytes(varint()); }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace cellar
