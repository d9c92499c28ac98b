#include "engine/containers/name_dictionary.h"

#include "base/bytes.h"
#include "engine/containers/hash_index.h"

namespace cellar {

uint8_t& NameDictionary::slot_for(std::string_view text) const {
  for (uint64_t hash = hash_key(text);; ++hash) {
    uint8_t& slot = table_->slots[hash % sizeof table_->slots];
    if (slot == 0 || same_bytes(name(slot - 1), text)) return slot;
  }
}

std::optional<uint8_t> NameDictionary::find(std::string_view text) const {
  const uint8_t slot = table_ ? slot_for(text) : 0;
  return slot != 0 ? std::optional<uint8_t>(slot - 1) : std::nullopt;
}

std::optional<uint8_t> NameDictionary::intern(std::string_view text) {
  if (text.size() > sizeof(Name::bytes)) return std::nullopt;
  if (!table_) table_ = std::make_unique<Table>();
  uint8_t& slot = slot_for(text);
  if (slot != 0) return slot - 1;
  if (count_ == kMost) return std::nullopt;

  auto& block = table_->blocks[count_ / kBlock];
  if (!block) block = std::make_unique<Name[]>(kBlock);
  Name& added = block[count_ % kBlock];
  added.size = static_cast<uint8_t>(text.copy(added.bytes, text.size()));
  slot = static_cast<uint8_t>(++count_);
  return slot - 1;
}

}  // namespace cellar
