#include "tools/tables/key_counter.h"

#include <utility>

namespace cellar::tools {

KeyCounter::Slot& KeyCounter::slot_of(uint64_t hash) {
  for (uint64_t at = hash;; ++at) {
    Slot& slot = slots_[at & (slots_.size() - 1)];
    if (slot.count == 0 || slot.hash == hash) return slot;
  }
}

uint32_t KeyCounter::add(std::string_view key) {
  if (distinct_ >= slots_.size() / 4 * 3) {
    for (const Slot& old : std::exchange(slots_, std::vector<Slot>(slots_.size() * 2))) {
      if (old.count > 0) slot_of(old.hash) = old;
    }
  }
  const uint64_t hash = std::hash<std::string_view>()(key);
  Slot& slot = slot_of(hash);
  slot.hash = hash;
  distinct_ += slot.count == 0 ? 1 : 0;
  return slot.count == UINT32_MAX ? slot.count : ++slot.count;
}

}  // namespace cellar::tools
