#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace cellar::tools {

// Counts how often each key occurs. It keeps a key's 64-bit hash and not the key, so each costs 16 to 32 bytes.
class KeyCounter {
 public:
  // Returns how often the key has occurred, this time included.
  uint32_t add(std::string_view key);
  uint64_t distinct() const { return distinct_; }

 private:
  struct [[gnu::packed]] Slot {
    uint64_t hash = 0;
    uint32_t count = 0;  // 0 in an empty slot
  };

  Slot& slot_of(uint64_t hash);

  std::vector<Slot> slots_ = std::vector<Slot>(1024);
  uint64_t distinct_ = 0;
};

}  // namespace cellar::tools
