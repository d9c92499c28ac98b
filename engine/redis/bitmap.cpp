#include "engine/redis/bitmap.h"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>

#include "base/vectorised.h"

namespace cellar {
namespace {

using BitLanes [[gnu::vector_size(32)]] = uint64_t;
using BitWindow = unsigned __int128;

// Adds two vectors to `sum`, bit by bit, and gives the carries.
CELLAR_INLINE void add_with_carry(BitLanes& carry, BitLanes& sum, const BitLanes& a, const BitLanes& b) {
  const BitLanes either = a ^ b;
  carry = (a & b) | (either & sum);
  sum ^= either;
}

// Adds 2 << kLevel vectors to the counters, where sums[i] has each bit position's digit for 1 << i.
template <int kLevel>
CELLAR_INLINE void add_vectors(BitLanes& carry, BitLanes* sums, const char* from) {
  BitLanes halves[2];
  if constexpr (kLevel == 0) {
    std::memcpy(&halves[0], from, sizeof(BitLanes));
    std::memcpy(&halves[1], from + sizeof(BitLanes), sizeof(BitLanes));
  } else {
    add_vectors<kLevel - 1>(halves[0], sums, from);
    add_vectors<kLevel - 1>(halves[1], sums, from + (sizeof(BitLanes) << kLevel));
  }
  add_with_carry(carry, sums[kLevel], halves[0], halves[1]);
}

CELLAR_INLINE uint64_t count_in_lanes(const BitLanes& lanes) {
  return std::popcount(lanes[0]) + std::popcount(lanes[1]) + std::popcount(lanes[2]) + std::popcount(lanes[3]);
}

// Harley and Seal's method: only the carries out of each 16 vectors need counting.
uint64_t count_in_bytes(std::string_view bytes) {
  return vectorised([=] {
    constexpr int kLevels = 4;
    constexpr ptrdiff_t kBlock = sizeof(BitLanes) << kLevels;
    const char* at = bytes.begin();
    uint64_t count = 0;
    BitLanes sums[kLevels] = {};
    for (BitLanes carry; bytes.end() - at >= kBlock; at += kBlock) {
      add_vectors<kLevels - 1>(carry, sums, at);
      count += count_in_lanes(carry);
    }
    for (int level = kLevels - 1; level >= 0; --level) count = 2 * count + count_in_lanes(sums[level]);
    for (; bytes.end() - at >= 8; at += 8) count += std::popcount(load<uint64_t>(at));
    for (; at != bytes.end(); ++at) count += std::popcount(static_cast<uint8_t>(*at));
    return count;
  });
}

// The first byte from `at` on that differs from `usual`, or `end`.
size_t skip_bytes(const char* bytes, size_t at, size_t end, uint8_t usual) {
  return vectorised([=] {
    size_t next = at;
    for (BitLanes part; end - next >= 4 * sizeof part; next += 4 * sizeof part) {
      BitLanes differences = {};
      for (size_t i = 0; i < 4; ++i) {
        std::memcpy(&part, bytes + next + i * sizeof part, sizeof part);
        differences |= part ^ (usual * 0x0101010101010101U);
      }
      if ((differences[0] | differences[1] | differences[2] | differences[3]) != 0) break;
    }
    while (next < end && static_cast<uint8_t>(bytes[next]) == usual) ++next;
    return next;
  });
}

// The field's bytes as one big-endian number, and how many of its bits follow the field.
BitWindow window_of(const BitField& field, std::string_view bytes) {
  BitWindow window = 0;
  for (size_t i = field.first_byte(); i < field.first_byte() + field.byte_count(); ++i) {
    window = window << 8 | (i < bytes.size() ? static_cast<uint8_t>(bytes[i]) : 0U);
  }
  return window;
}
size_t bits_after(const BitField& field) { return 8 * field.byte_count() - field.offset % 8 - field.width; }
uint64_t mask_of(const BitField& field) { return UINT64_MAX >> (64 - field.width); }

// Writes `size` bytes of a and b combined. Either may be shorter, but not longer, and `a` may be at `out`.
template <typename Combine>
std::string_view combine_pair(char* out, size_t size, std::string_view a, std::string_view b, Combine combine) {
  vectorised([&] {
    // As locals, these are known not to change when bytes are written.
    char* const to = out;
    const std::string_view left = a;
    const std::string_view right = b;
    const size_t both = std::min(left.size(), right.size());
    for (size_t i = 0; i < both; ++i) to[i] = static_cast<char>(combine(left[i], right[i]));
    for (size_t i = both; i < left.size(); ++i) to[i] = static_cast<char>(combine(left[i], 0));
    for (size_t i = both; i < right.size(); ++i) to[i] = static_cast<char>(combine(0, right[i]));
  });
  const size_t longer = std::max(a.size(), b.size());
  std::memset(out + longer, 0, size - longer);
  return {out, size};
}

// One block of the result. Working a block at a time keeps it in the cache however many sources there are.
class BitmapBlock {
 public:
  static constexpr size_t kSize = 16 << 10;

  BitmapBlock(char* result, size_t offset, size_t size) : out_(result + offset), offset_(offset), size_(size) {}

  void compute(BitOperation operation, std::span<const std::string_view> sources) const {
    const std::string_view first = part_of(sources[0]);
    const auto with_others = [&](auto combine) {
      combine_pair(out_, size_, fold(sources.subspan(1), std::bit_or<char>()), first, combine);
    };
    switch (operation) {
      case BitOperation::kAnd: fold(sources, std::bit_and<char>()); break;
      case BitOperation::kOr: fold(sources, std::bit_or<char>()); break;
      case BitOperation::kXor: fold(sources, std::bit_xor<char>()); break;
      case BitOperation::kNot: combine_pair(out_, size_, first, first, [](char a, char) { return ~a; }); break;
      case BitOperation::kOnlyFirst: with_others([](char others, char own) { return own & ~others; }); break;
      case BitOperation::kOnlyOthers: with_others([](char others, char own) { return others & ~own; }); break;
      case BitOperation::kFirstAndAny: with_others(std::bit_and<char>()); break;
      case BitOperation::kExactlyOne: keep_singles(sources); break;
    }
  }

 private:
  std::string_view part_of(std::string_view source) const {
    return source.substr(std::min(offset_, source.size()), size_);
  }

  template <typename Combine>
  std::string_view fold(std::span<const std::string_view> sources, Combine combine) const {
    if (sources.size() < 2) {
      return combine_pair(out_, size_, sources.empty() ? "" : part_of(sources[0]), {}, std::bit_or<char>());
    }
    std::string_view so_far = part_of(sources[0]);
    for (const std::string_view source : sources.subspan(1))
      so_far = combine_pair(out_, size_, so_far, part_of(source), combine);
    return so_far;
  }

  void keep_singles(std::span<const std::string_view> sources) const {
    std::array<char, kSize> repeated = {};
    std::memset(out_, 0, size_);
    for (const std::string_view source : sources) {
      vectorised([&] {
        char* const singles = out_;
        char* const repeats = repeated.data();
        const std::string_view part = part_of(source);
        for (size_t i = 0; i < part.size(); ++i) {
          repeats[i] = static_cast<char>(repeats[i] | (singles[i] & part[i]));
          singles[i] = static_cast<char>((singles[i] | part[i]) & ~repeats[i]);
        }
      });
    }
  }

  char* out_;
  size_t offset_;
  size_t size_;
};

}  // namespace

uint64_t count_set_bits(std::string_view bytes, BitRange range) {
  const std::string_view whole = bytes.substr(range.first / 8, range.last / 8 - range.first / 8 + 1);
  const unsigned before = static_cast<uint8_t>(whole.front()) >> (8 - range.first % 8);
  const unsigned after = static_cast<uint8_t>(whole.back()) & (0x7fU >> range.last % 8);
  return count_in_bytes(whole) - std::popcount(before) - std::popcount(after);
}

std::optional<uint64_t> find_bit(std::string_view bytes, BitRange range, bool wanted) {
  const uint8_t unwanted = wanted ? 0 : 0xff;
  const size_t end = range.last / 8 + 1;
  size_t at = range.first / 8;
  auto found = static_cast<uint8_t>((bytes[at] ^ unwanted) & (0xff >> range.first % 8));
  if (found == 0) {
    at = skip_bytes(bytes.data(), at + 1, end, unwanted);
    if (at == end) return std::nullopt;
    found = static_cast<uint8_t>(bytes[at] ^ unwanted);
  }
  const uint64_t place = 8 * at + std::countl_zero(found);
  return place <= range.last ? std::optional(place) : std::nullopt;
}

uint64_t BitField::read(std::string_view bytes) const {
  return static_cast<uint64_t>(window_of(*this, bytes) >> bits_after(*this)) & mask_of(*this);
}

std::string_view BitField::bytes_with(std::string_view bytes, uint64_t value, char* out) const {
  BitWindow window = window_of(*this, bytes) & ~(BitWindow{mask_of(*this)} << bits_after(*this));
  window |= BitWindow{value & mask_of(*this)} << bits_after(*this);
  for (size_t i = byte_count(); i-- > 0; window >>= 8) out[i] = static_cast<char>(window);
  return {out, byte_count()};
}

Buffer combine_bitmaps(BitOperation operation, std::span<const std::string_view> sources) {
  size_t size = 0;
  for (const std::string_view source : sources) size = std::max(size, source.size());
  Buffer result;
  result.commit(result.reserve(size) + size);
  for (size_t offset = 0; offset < size; offset += BitmapBlock::kSize) {
    BitmapBlock(result.data(), offset, std::min(size - offset, BitmapBlock::kSize)).compute(operation, sources);
  }
  return result;
}

}  // namespace cellar
