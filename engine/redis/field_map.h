#pragma once

#include <memory>
#include <optional>

#include "base/clock.h"
#include "base/function_ref.h"
#include "engine/redis/encoding_limits.h"
#include "engine/redis/object.h"
#include "engine/redis/packed.h"
#include "engine/redis/sampling.h"

namespace cellar {

// Values by name, for hashes and (with empty values) sets. It starts packed, in the order of insertion, and once it has
// outgrown that it is a hash table for good. A change invalidates every view, and must not be given one.
//
// A field may have a deadline. While the map is packed, those that do come first, soonest first, as in Redis. A field
// stays stored until it is erased, and functions that take a time pass over those that have expired by then.
class FieldMap {
 public:
  using Visit = FunctionRef<void(std::string_view name, std::string_view value)>;
  using VisitStored = FunctionRef<void(std::string_view name, std::string_view value, Deadline deadline)>;
  struct Stored {
    std::string_view value;
    Deadline deadline;
  };

  FieldMap();
  ~FieldMap();

  size_t size() const;
  size_t size_at(Timestamp now) const;
  // Without the map's own.
  size_t bytes() const;
  bool is_packed() const { return large_ == nullptr; }
  void prefetch_packed() const { packed_.prefetch_start(); }
  // Whether it is packed with room for deadlines.
  bool is_timed() const { return (packed_.count & kTimed) != 0; }
  // The soonest, or kNever, in O(1).
  Deadline first_deadline() const;
  // The field that has it, if that is not kNever.
  std::string_view first_to_expire() const;

  std::optional<std::string_view> find(std::string_view name, Timestamp now = 0) const;
  std::optional<Stored> find_stored(std::string_view name) const;
  void for_each(Visit visit, Timestamp now = 0) const;
  void for_each_stored(VisitStored visit) const;
  // As HashIndex::scan, for any cursor; a packed map is visited whole.
  uint64_t scan(uint64_t cursor, size_t count, Visit visit, Timestamp now = 0) const;
  // Some field must not have expired.
  void sample(Sample sample, Visit visit, Timestamp now = 0) const;

  // Returns whether the name is new. The map stays packed within `packing`. An empty `deadline` keeps the
  // field's own.
  bool set(std::string_view name, std::string_view value, const EncodingLimits::Packing& packing,
           std::optional<Deadline> deadline = kNever);
  // The same for a name that is known to be new, which a packed map then need not be searched for.
  void add_new(std::string_view name, std::string_view value, const EncodingLimits::Packing& packing);
  // Returns whether there is such a field.
  bool set_deadline(std::string_view name, Deadline deadline);
  // This one may be given a view into the map.
  bool erase(std::string_view name);
  // Makes it timed, if it is packed.
  void allow_deadlines();
  void unpack();

  // As Object's. `unpacks` is the change that makes the owner a hash table, and `describe` writes one that adds a
  // field.
  using Describe = void (*)(Buffer& out, std::string_view name, std::string_view value, Deadline deadline);
  std::unique_ptr<PartialSave> start_partial_save(const SavedKey& key, uint8_t unpacks, Describe describe);
  PartialSave* partial_save() const;

 private:
  struct Large;
  class Save;

  static constexpr uint32_t kTimed = 1U << 31;  // a flag in packed_.count, so that a small hash is no larger for it

  bool can_pack(std::string_view name, std::string_view value, const EncodingLimits::Packing& packing) const;
  const char* find_packed(std::string_view name) const;
  // Reads a packed entry, and moves past it.
  std::pair<std::string_view, Stored> take_packed(const char*& entry) const;
  void move_packed(const char* entry, Deadline deadline);

  Packed packed_;  // each entry is a name, a value and, if the map is timed, a deadline
  std::unique_ptr<Large> large_;
};

}  // namespace cellar
