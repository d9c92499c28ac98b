#pragma once

#include <optional>
#include <span>

#include "engine/core/schema.h"
#include "engine/tables/packing.h"

namespace cellar {

// The same timestamp for a value in each of several columns, whose names are in order and apart.
struct NewVersions {
  std::span<const std::string_view> names;
  std::span<const std::string_view> values;
  Timestamp timestamp = 0;
};

struct Spliced {
  size_t gained_cells;
  Timestamp next_expiry;  // of what had not been due to expire before
};

// The usual write to a packed row, without unpacking it: writes `body` to `out` with the versions at the front of their
// columns, less those that VERSIONS then drops. Returns nothing if more would be involved: a deadline, a version past
// its TTL, a long history, a large value, a version that is not the newest, or a row that must widen.
[[gnu::noinline]] std::optional<Spliced> splice(std::string_view body, const NewVersions& added, const Schema& schema,
                                                Timestamp now, NameDictionary& ids, Buffer& out);

}  // namespace cellar
