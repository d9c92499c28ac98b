#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>

#include "base/bytes.h"
#include "base/memory.h"

namespace cellar {

// The entries of a small collection, end to end in one allocation that is no larger than they need.
// Its owner decides what an entry looks like, and keeps `count`.
class Packed {
 public:
  Packed() = default;
  Packed(Packed&& other) noexcept { *this = std::move(other); }
  Packed& operator=(Packed&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(count, other.count);
    return *this;
  }
  ~Packed() { std::free(data_); }

  const char* begin() const { return data_; }
  const char* end() const { return data_ + size_; }
  size_t size() const { return size_; }
  size_t bytes() const { return size_class(size_); }

  void prefetch_start() const { prefetch(data_, std::min<size_t>(size_, 4 * kCacheLine)); }

  // Puts `added` bytes, which the caller then writes at the result, in place of those in [from, to).
  char* splice(const char* from, const char* to, size_t added);
  char* append(size_t added) { return splice(end(), end(), added); }
  void erase(const char* from, const char* to) { splice(from, to, 0); }

 private:
  char* data_ = nullptr;
  uint32_t size_ = 0;

 public:
  uint32_t count = 0;
};

// Strings in packed entries: a varint size, then the bytes.
constexpr size_t varint_size(uint64_t value) { return (std::bit_width(value | 1) + 6) / 7; }
constexpr size_t packed_size(std::string_view text) { return varint_size(text.size()) + text.size(); }
inline char* pack_string(char* to, std::string_view text) { return copy_bytes(store_varint(to, text.size()), text); }
inline std::string_view unpack_string(const char*& from) {
  const size_t size = take_varint(from);
  return {std::exchange(from, from + size), size};
}

}  // namespace cellar
