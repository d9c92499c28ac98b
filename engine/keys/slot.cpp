#include "engine/keys/slot.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>

namespace cellar {
namespace {

// CRC-16/XMODEM. Table n gives the CRC of a byte that n zero bytes follow, so eight bytes can be looked up at once.
constexpr auto kCrcTables = [] {
  std::array<std::array<uint16_t, 256>, 8> tables = {};
  for (unsigned byte = 0; byte < 256; ++byte) {
    unsigned crc = byte << 8;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = (crc << 1 ^ ((crc & 0x8000) != 0 ? 0x1021 : 0)) & 0xffff;
      table[byte] = static_cast<uint16_t>(crc);
    }
  }
  return tables;
}();

HashSlot slot_of_bytes(std::string_view bytes) {
  const auto at = [&](size_t place) { return static_cast<uint8_t>(bytes[place]); };
  unsigned crc = 0;
  size_t i = 0;
  for (; i + 8 <= bytes.size(); i += 8) {
    unsigned rest = 0;
    for (size_t place = 2; place < 8; ++place) rest ^= kCrcTables[7 - place][at(i + place)];
    crc = rest ^ kCrcTables[7][at(i) ^ crc >> 8] ^ kCrcTables[6][at(i + 1) ^ (crc & 0xff)];
  }
  for (; i < bytes.size(); ++i) crc = (crc << 8 & 0xffff) ^ kCrcTables[0][at(i) ^ crc >> 8];
  return crc % kHashSlots;
}

std::string_view hash_tag_of(std::string_view key) {
  const size_t open = key.find('{');
  const size_t close = open == std::string_view::npos ? open : key.find('}', open);
  return close == std::string_view::npos ? std::string_view() : key.substr(open + 1, close - open - 1);
}

}  // namespace

HashSlot slot_of(std::string_view key) {
  const std::string_view tag = hash_tag_of(key);
  return slot_of_bytes(tag.empty() ? key : tag);
}

std::optional<HashSlot> slot_of_prefix(std::string_view prefix) {
  const std::string_view tag = hash_tag_of(prefix);
  return tag.empty() ? std::nullopt : std::optional(slot_of_bytes(tag));
}

std::optional<SlotSet> SlotSet::parse(std::string_view text) {
  SlotSet set;
  size_t least = 0;
  for (const char* at = text.begin(); at != text.end();) {
    std::array<size_t, 2> ends = {};
    for (size_t& end : ends) at = std::min(std::from_chars(at, text.end(), end).ptr, text.end() - 1) + 1;
    if (ends[0] < least || ends[1] < ends[0] || ends[1] >= kHashSlots) return std::nullopt;
    for (least = ends[0]; least <= ends[1];) {
      const size_t count = std::min(64 - least % 64, ends[1] + 1 - least);
      set.words_[least / 64] |= ~uint64_t{0} >> (64 - count) << least % 64;
      least += count;
    }
  }
  return set.text() == text ? std::optional(set) : std::nullopt;
}

size_t SlotSet::size() const {
  size_t count = 0;
  for (const uint64_t word : words_) count += std::popcount(word);
  return count;
}

SlotSet SlotSet::last(size_t count) const {
  SlotSet taken;
  for (HashSlot slot = kHashSlots; count > 0 && slot-- > 0;) {
    if (!has(slot)) continue;
    taken.add(slot);
    --count;
  }
  return taken;
}

size_t SlotSet::find(size_t from, bool is_in) const {
  for (; from < kHashSlots; from += 64 - from % 64) {
    const uint64_t rest = (is_in ? words_[from / 64] : ~words_[from / 64]) >> from % 64;
    if (rest != 0) return from + std::countr_zero(rest);
  }
  return kHashSlots;
}

std::vector<std::pair<HashSlot, HashSlot>> SlotSet::ranges() const {
  std::vector<std::pair<HashSlot, HashSlot>> runs;
  for (size_t start = find(0, true); start < kHashSlots; start = find(runs.back().second + 1, true)) {
    runs.emplace_back(start, find(start, false) - 1);
  }
  return runs;
}

std::string SlotSet::text() const {
  std::string text;
  for (const auto& [from, to] : ranges()) text += fmt::format("{}{}-{}", text.empty() ? "" : ",", from, to);
  return text;
}

SlotSet SlotSet::operator~() const {
  SlotSet others;
  std::transform(words_.begin(), words_.end(), others.words_.begin(), std::bit_not<>());
  return others;
}

SlotSet SlotSet::operator&(const SlotSet& other) const {
  SlotSet both;
  std::transform(words_.begin(), words_.end(), other.words_.begin(), both.words_.begin(), std::bit_and<>());
  return both;
}

}  // namespace cellar
