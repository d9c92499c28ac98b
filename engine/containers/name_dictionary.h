#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

namespace cellar {

// Gives names one-byte ids, which are never taken back. Only the first kMost short names get one, and the caller spells
// out the rest. Each bucket has one for its column names.
class NameDictionary {
 public:
  static constexpr size_t kMost = 255;

  [[gnu::noinline]] std::optional<uint8_t> intern(std::string_view name);
  std::optional<uint8_t> find(std::string_view name) const;
  std::string_view name(uint8_t id) const {
    const Name& name = table_->blocks[id / kBlock][id % kBlock];
    return {name.bytes, name.size};
  }
  size_t bytes() const { return table_ ? sizeof(Table) + (count_ + kBlock - 1) / kBlock * kBlock * sizeof(Name) : 0; }

 private:
  static constexpr size_t kBlock = 16;

  struct Name {
    uint8_t size;
    char bytes[31];
  };
  struct Table {
    std::unique_ptr<Name[]> blocks[kMost / kBlock + 1];  // in blocks, so that a name never moves
    uint8_t slots[2 * (kMost + 1)];                      // by hash: id + 1, or 0
  };

  // The slot that has the name, or the empty one where it belongs. There must be a table.
  uint8_t& slot_for(std::string_view name) const;

  std::unique_ptr<Table> table_;
  size_t count_ = 0;
};

}  // namespace cellar
