#pragma once

#include "engine/core/bucket.h"
#include "engine/redis/long_string.h"

// How a Redis key lies in a Row. Its body is the second of its last use (4 bytes), its deadline if it has one, and then
// a short string or a pointer to an Object.
namespace cellar {

constexpr size_t kLongestInlineString = 4096;

inline size_t value_offset(bool has_deadline) { return sizeof(uint32_t) + (has_deadline ? sizeof(Deadline) : 0); }
inline uint32_t last_use_of(const Row& row) { return load<uint32_t>(row.body()); }
inline Deadline deadline_of(const Row& row) {
  return row.has_deadline ? load<Deadline>(row.body() + sizeof(uint32_t)) : kNever;
}
inline std::string_view inline_value(const Row& row) {
  const size_t offset = value_offset(row.has_deadline);
  return {row.body() + offset, row.body_size - offset};
}
inline Object* object_of(const Row& row) {
  return row.kind == Row::kObject ? load<Object*>(inline_value(row).data()) : nullptr;
}
inline Type type_of(const Row& row) { return row.kind == Row::kObject ? object_of(row)->type() : Type::kString; }

inline Deadline first_field_deadline_of(const Row& row) {
  return row.kind == Row::kObject ? object_of(row)->first_deadline() : kNever;
}

inline std::string_view string_of(const Row& row) {
  return row.kind == Row::kString ? inline_value(row) : static_cast<const LongString*>(object_of(row))->text();
}

// Disposes of an object that has left its bucket, which no longer counts it. It takes O(1) however large that is.
void dispose_of(const Bucket& bucket, std::unique_ptr<Object> object);

// Frees what a key's row owns besides its own allocation.
inline void release_value(Bucket& bucket, const Row& row) {
  if (row.has_deadline) --bucket.usage.deadlines;
  if (Object* object = object_of(row)) {
    bucket.usage.bytes -= object->bytes();
    if (object->first_deadline() != kNever) --bucket.expiring_hashes;
    dispose_of(bucket, std::unique_ptr<Object>(object));
  }
}

}  // namespace cellar
