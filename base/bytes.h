#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "base/inline.h"

// Unchecked work on raw bytes. Callers own the bounds; bytes from outside go through ByteReader instead.
namespace cellar {

static_assert(std::endian::native == std::endian::little, "rows and files hold little-endian numbers");

template <typename T>
CELLAR_INLINE T load(const char* from) {
  T value;
  std::memcpy(&value, from, sizeof value);  // NOLINT(bugprone-sizeof-expression): T may be a pointer
  return value;
}

// Functions that write return the end of what they wrote.
template <typename T>
CELLAR_INLINE char* store(char* to, T value) {
  std::memcpy(to, &value, sizeof value);  // NOLINT(bugprone-sizeof-expression): T may be a pointer
  return to + sizeof value;               // NOLINT(bugprone-sizeof-expression)
}

template <size_t kWidth>
CELLAR_INLINE void copy_both_ends(char* to, const char* from, size_t size) {
  std::memcpy(to, from, kWidth);
  std::memcpy(to + size - kWidth, from + size - kWidth, kWidth);
}

// Most names, keys and values are short, and two overlapping moves beat a call to memcpy for those.
CELLAR_INLINE char* copy_bytes(char* to, std::string_view bytes) {
  const char* from = bytes.data();
  const size_t size = bytes.size();
  if (size >= 16) {
    if (size <= 32) {
      copy_both_ends<16>(to, from, size);
    } else if (size <= 64) {
      copy_both_ends<32>(to, from, size);
    } else {
      std::memcpy(to, from, size);
    }
  } else if (size >= 4) {
    size >= 8 ? copy_both_ends<8>(to, from, size) : copy_both_ends<4>(to, from, size);
  } else if (size >= 2) {
    copy_both_ends<2>(to, from, size);
  } else if (size == 1) {
    *to = *from;
  }
  return to + size;
}

template <typename Word>
CELLAR_INLINE bool same_at(std::string_view a, std::string_view b, size_t offset) {
  return load<Word>(a.data() + offset) == load<Word>(b.data() + offset);
}

// A number that orders strings of one size, from 1 to 8 bytes, as their bytes do.
CELLAR_INLINE uint64_t order_of(const char* bytes, size_t size) {
  if (size >= 4) return __builtin_bswap64(load<uint32_t>(bytes) | uint64_t{load<uint32_t>(bytes + size - 4)} << 32);
  if (size >= 2) return __builtin_bswap32(load<uint16_t>(bytes) | uint32_t{load<uint16_t>(bytes + size - 2)} << 16);
  return static_cast<uint8_t>(*bytes);
}

// How many of `Count` numbers, `Stride` apart, are less than `limit`. It has no branch to mispredict.
template <size_t Count, size_t Stride = 1>
CELLAR_INLINE int count_below(const uint64_t* numbers, uint64_t limit) {
  int below = 0;
#pragma GCC unroll 32
  for (size_t i = 0; i < Count; ++i) {
    below += numbers[i * Stride] < limit ? 1 : 0;
    asm("" : "+r"(below));  // or GCC may turn the sum into branches
  }
  return below;
}

// Like compare() and ==, and quicker than calling memcmp for strings of a few bytes, such as column names.
CELLAR_INLINE int compare_bytes(std::string_view a, std::string_view b) {
  const size_t common = a.size() < b.size() ? a.size() : b.size();
  size_t i = 0;
  while (i + 8 < common && same_at<uint64_t>(a, b, i)) i += 8;
  if (common > 0) {
    const size_t size = common - i < 8 ? common - i : 8;
    const uint64_t left = order_of(a.data() + i, size);
    const uint64_t right = order_of(b.data() + i, size);
    if (left != right) return left < right ? -1 : 1;
  }
  return (a.size() > b.size() ? 1 : 0) - (a.size() < b.size() ? 1 : 0);
}
CELLAR_INLINE bool same_bytes(std::string_view a, std::string_view b) {
  const size_t size = a.size();
  if (size != b.size()) return false;
  if (size < 2) return size == 0 || a[0] == b[0];
  if (size < 4) return same_at<uint16_t>(a, b, 0) && same_at<uint16_t>(a, b, size - 2);
  if (size < 8) return same_at<uint32_t>(a, b, 0) && same_at<uint32_t>(a, b, size - 4);
  for (size_t i = 0; i + 8 < size; i += 8) {
    if (!same_at<uint64_t>(a, b, i)) return false;
  }
  return same_at<uint64_t>(a, b, size - 8);
}

constexpr size_t kMaxVarintSize = 10;

// Seven bits a byte, lowest first; the high bit says that more follow.
CELLAR_INLINE char* store_varint(char* to, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *to++ = static_cast<char>(value | 0x80);
  *to++ = static_cast<char>(value);
  return to;
}

CELLAR_INLINE uint64_t take_varint(const char*& from) {
  uint64_t value = static_cast<uint8_t>(*from++);
  if (value < 0x80) [[likely]]
    return value;
  value &= 0x7f;
  for (int shift = 7;; shift += 7) {
    const uint64_t byte = static_cast<uint8_t>(*from++);
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
}

// Maps 0, -1, 1, -2... to 0, 1, 2, 3..., so that small differences make short varints.
constexpr uint64_t zigzag(int64_t value) {
  return (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
}
constexpr int64_t unzigzag(uint64_t value) { return static_cast<int64_t>((value >> 1) ^ (0 - (value & 1))); }

}  // namespace cellar
