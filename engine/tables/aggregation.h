#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/limits.h"
#include "base/status.h"
#include "engine/keys/salt.h"

namespace cellar {

// One part of a group's key.
struct GroupKey {
  enum Kind : uint8_t { kColumn, kRowKey, kTime };

  Kind kind;
  std::string_view column = {};  // from Query::use
  Salt part = {};                // of the row's key
  int64_t interval = 1;          // in microseconds
};

struct Aggregate {
  enum Kind : uint8_t { kRows, kCount, kDistinct, kSum, kAverage, kLeast, kGreatest, kFirst, kLast };

  Kind kind;
  std::string_view column = {};  // from Query::use; none for kRows
};

// What CAGG asks about the cells that its query selects.
struct Aggregation {
  bool groups_by_time() const;
  bool counts_rows() const;
  Status check() const;

  std::vector<GroupKey> keys;
  std::vector<Aggregate> aggregates;
  std::optional<size_t> order_by;  // the place of an aggregate
  bool descends = false;
  size_t limit = SIZE_MAX;
  // More than either is an error. Only tests lower them.
  size_t most_groups = limits::kGroups;
  size_t most_distinct = limits::kDistinctValues;
};

}  // namespace cellar
