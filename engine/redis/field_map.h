#pragma once

#include <memory>
#include <optional>

#include "base/function_ref.h"
#include "engine/redis/object.h"
#include "engine/redis/packed.h"
#include "engine/redis/sampling.h"

namespace cellar {

// Redis's default: a collection with a longer name, value or member is not packed.
constexpr size_t kLongestPacked = 64;

// Values by name, for hashes and (with empty values) sets. It starts packed, in the order of insertion, and once it has
// outgrown that it is a hash table for good. A change invalidates every view, and must not be given one.
class FieldMap {
 public:
  using Visit = FunctionRef<void(std::string_view name, std::string_view value)>;

  FieldMap();
  ~FieldMap();

  size_t size() const;
  // Without the map's own.
  size_t bytes() const;
  bool is_packed() const { return large_ == nullptr; }

  std::optional<std::string_view> find(std::string_view name) const;
  void for_each(Visit visit) const;
  // As HashIndex::scan, for any cursor; a packed map is visited whole.
  uint64_t scan(uint64_t cursor, size_t count, Visit visit) const;
  // The map must not be empty.
  void sample(Sample sample, Visit visit) const;

  // Returns whether the name is new. The map stays packed up to `most_packed` names.
  bool set(std::string_view name, std::string_view value, size_t most_packed);
  bool erase(std::string_view name);
  void unpack();

  // As Object's. `unpacks` is the change that makes the owner a hash table, and `describe` writes one that adds a
  // field.
  using Describe = void (*)(Buffer& out, std::string_view name, std::string_view value);
  std::unique_ptr<PartialSave> start_partial_save(const SavedKey& key, uint8_t unpacks, Describe describe);
  PartialSave* partial_save() const;

 private:
  struct Large;
  class Save;

  const char* find_packed(std::string_view name) const;

  Packed packed_;  // each entry is a name and a value
  std::unique_ptr<Large> large_;
};

}  // namespace cellar
