#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/buffer.h"

// A string as an array of bits. Bit 0 is the highest of the first byte.
namespace cellar {

// From `first` to `last`, both included, and within the string.
struct BitRange {
  uint64_t first;
  uint64_t last;
};

uint64_t count_set_bits(std::string_view bytes, BitRange range);
std::optional<uint64_t> find_bit(std::string_view bytes, BitRange range, bool wanted);

// An integer of 1 to 64 bits, highest first. What lies past the string's end reads as zeros.
struct BitField {
  // The bytes that hold it, which are at most 9.
  size_t first_byte() const { return offset / 8; }
  size_t byte_count() const { return (offset % 8 + width + 7) / 8; }

  uint64_t read(std::string_view bytes) const;
  // Writes to `out` what those bytes become when it takes the low bits of `value`.
  std::string_view bytes_with(std::string_view bytes, uint64_t value, char* out) const;

  uint64_t offset;
  unsigned width;
};

// The log stores these numbers.
enum class BitOperation : uint8_t {
  kAnd,
  kOr,
  kXor,
  kNot,
  kOnlyFirst,    // in the first source and no other
  kOnlyOthers,   // in some other, and not the first
  kFirstAndAny,  // in the first and some other
  kExactlyOne,
};

// The result is as long as the longest source, and the others go on with zeros. There must be a source.
Buffer combine_bitmaps(BitOperation operation, std::span<const std::string_view> sources);

}  // namespace cellar
