#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cellar {

// A cluster divides all keys and rows among Redis Cluster's slots, and its shards own the slots.
using HashSlot = uint16_t;
constexpr size_t kHashSlots = 16384;

// The CRC16 of the key, or of its hash tag: what lies between its first { and the next }, if that is not empty.
HashSlot slot_of(std::string_view key);
// The slot of every key that starts with `prefix`, if that holds a whole hash tag.
std::optional<HashSlot> slot_of_prefix(std::string_view prefix);

class SlotSet {
 public:
  static SlotSet all() { return ~SlotSet(); }
  static SlotSet only(HashSlot slot) {
    SlotSet set;
    set.add(slot);
    return set;
  }
  // Reads text(), and nothing else.
  static std::optional<SlotSet> parse(std::string_view text);

  bool has(HashSlot slot) const { return (words_[slot / 64] >> slot % 64 & 1) != 0; }
  void add(HashSlot slot) { words_[slot / 64] |= uint64_t{1} << slot % 64; }
  bool empty() const { return *this == SlotSet(); }
  size_t size() const;
  bool includes(const SlotSet& other) const { return (other - *this).empty(); }
  // Needs there to be one.
  HashSlot first() const { return static_cast<HashSlot>(find(0, true)); }
  // The highest `count` of them.
  SlotSet last(size_t count) const;
  // The first and the last slot of each run, in order.
  std::vector<std::pair<HashSlot, HashSlot>> ranges() const;
  // Such as "0-99,200-200".
  std::string text() const;

  bool operator==(const SlotSet&) const = default;
  SlotSet operator~() const;
  SlotSet operator&(const SlotSet& other) const;
  SlotSet operator|(const SlotSet& other) const { return ~(~*this & ~other); }
  SlotSet operator-(const SlotSet& other) const { return *this & ~other; }

 private:
  // The first slot from `from` on that is in the set, or that is not; kHashSlots if there is none.
  size_t find(size_t from, bool is_in) const;

  std::array<uint64_t, kHashSlots / 64> words_ = {};
};

}  // namespace cellar
