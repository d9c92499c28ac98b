#include "engine/tables/aggregation.h"

#include <algorithm>

namespace cellar {

bool Aggregation::groups_by_time() const {
  return std::any_of(keys.begin(), keys.end(), [](const GroupKey& key) { return key.kind == GroupKey::kTime; });
}

bool Aggregation::counts_rows() const {
  return std::any_of(aggregates.begin(), aggregates.end(),
                     [](const Aggregate& aggregate) { return aggregate.kind == Aggregate::kRows; });
}

Status Aggregation::check() const {
  if (aggregates.empty()) {
    return error("CAGG needs an aggregate: ROWS, or COUNT, DISTINCT, SUM, AVG, MIN, MAX, FIRST or LAST and a column");
  }
  if (aggregates.size() > limits::kAggregates || keys.size() > limits::kGroupKeys) {
    return error("CAGG takes at most {} aggregates, and GROUPBY {} times", limits::kAggregates, limits::kGroupKeys);
  }
  if (counts_rows() && groups_by_time()) {
    return error("ROWS cannot go with GROUPBY TIME, since a row has no one time; COUNT a column instead");
  }
  for (const GroupKey& key : keys) {
    if (key.part.kind == Salt::Kind::kFields && key.part.delimiters.empty()) return error("FIELDS needs a delimiter");
    if (key.part.delimiters.size() > UINT8_MAX + 1) return error("FIELDS takes at most 256 delimiters");
  }
  if (!order_by) return {};
  if (*order_by >= aggregates.size())
    return error("ORDERBY names an aggregate past the last, of {}", aggregates.size());
  if (aggregates[*order_by].kind >= Aggregate::kFirst) {
    return error("ORDERBY sorts numbers, so it cannot name FIRST or LAST");
  }
  return {};
}

}  // namespace cellar
