#include "engine/redis/common_subsequence.h"

#include <array>
#include <bit>
#include <cstdint>

#include "base/buffer.h"

namespace cellar {
namespace {

// One row of the usual table, whose cell (i, j) is the answer for i bytes of the first string and j of the second. Bit
// j - 1 is clear where that cell is greater than the one to its left. This is the bit-vector algorithm of Crochemore,
// Iliopoulos, Pinzon and Reid (2001).
class SubsequenceRow {
 public:
  SubsequenceRow(std::string_view first, std::string_view second) : bits_((second.size() + 63) / 64, UINT64_MAX) {
    // The bytes that the first string lacks share a mask, which is never read.
    size_t masks = 1;
    for (const char byte : first) {
      if (size_t& start = mask_starts_[static_cast<uint8_t>(byte)]; start == 0) start = masks++ * bits_.size();
    }
    masks_.resize(masks * bits_.size());
    for (size_t j = 0; j < second.size(); ++j) {
      masks_[mask_starts_[static_cast<uint8_t>(second[j])] + j / 64] |= uint64_t{1} << j % 64;
    }
  }

  // Moves to the next row, for this byte of the first string.
  void advance(char byte) {
    const uint64_t* mask = masks_.data() + mask_starts_[static_cast<uint8_t>(byte)];
    unsigned __int128 sum = 0;
    for (uint64_t& word : bits_) {
      sum = (sum >> 64) + word + (word & *mask);
      word = static_cast<uint64_t>(sum) | (word & ~*mask++);
    }
  }

  size_t last_cell() const {
    size_t length = 0;
    for (const uint64_t word : bits_) length += std::popcount(~word);
    return length;
  }
  const char* bytes() const { return reinterpret_cast<const char*>(bits_.data()); }

 private:
  std::vector<uint64_t> bits_;
  std::array<size_t, 256> mask_starts_ = {};
  std::vector<uint64_t> masks_;  // for each byte, where the second string has it
};

}  // namespace

size_t common_subsequence_length(std::string_view first, std::string_view second) {
  if (first.empty() || second.empty()) return 0;
  SubsequenceRow row(first, second);
  for (const char byte : first) row.advance(byte);
  return row.last_cell();
}

std::vector<CommonRun> common_subsequence(std::string_view first, std::string_view second) {
  if (first.empty() || second.empty()) return {};
  const size_t row_size = (second.size() + 7) / 8;
  Buffer table;
  table.reserve(first.size() * row_size);
  SubsequenceRow row(first, second);
  for (const char byte : first) {
    row.advance(byte);
    table.append({row.bytes(), row_size});
  }

  std::vector<CommonRun> runs;
  for (size_t i = first.size(), j = second.size(); i > 0 && j > 0;) {
    size_t length = 0;
    for (; i > 0 && j > 0 && first[i - 1] == second[j - 1]; --i, --j) ++length;
    if (length > 0) {
      runs.push_back({i, j, length});
    } else {
      // Go left unless that would lose something.
      const bool equals_left = (table.data()[(i - 1) * row_size + (j - 1) / 8] >> (j - 1) % 8 & 1) != 0;
      equals_left ? --j : --i;
    }
  }
  return runs;
}

}  // namespace cellar
