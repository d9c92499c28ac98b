#include "engine/containers/name_dictionary.h"

#include "base/bytes.h"
#include "engine/containers/hash_index.h"

namespace cellar {

std::optional<uint8_t> NameDictionary::intern(std::string_view text) {
  if (text.size() > sizeof(Name::bytes)) return std::nullopt;
  if (!table_) table_ = std::make_unique<Table>();
  uint8_t* slot = nullptr;
  for (uint64_t hash = hash_key(text); *(slot = &table_->slots[hash % sizeof table_->slots]) != 0; ++hash) {
    if (same_bytes(name(*slot - 1), text)) return *slot - 1;
  }
  if (count_ == kMost) return std::nullopt;

  auto& block = table_->blocks[count_ / kBlock];
  if (!block) block = std::make_unique<Name[]>(kBlock);
  Name& added = block[count_ % kBlock];
  added.size = static_cast<uint8_t>(text.copy(added.bytes, text.size()));
  *slot = static_cast<uint8_t>(++count_);
  return *slot - 1;
}

}  // namespace cellar
