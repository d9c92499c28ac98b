#pragma once

#include "engine/cells/column.h"
#include "engine/cells/column_name.h"
#include "engine/table.h"

// Which versions are still there. Every limit keeps a column's newest versions and drops the rest, so together they
// come to one timestamp, the floor: versions at or above it are live.
namespace cellar {

constexpr Timestamp kNoneLive = limits::kTimestamp + 1;

inline Timestamp family_floor(const Family* family, const Column& column, Timestamp now) {
  if (family == nullptr) return kNoneLive;
  const size_t size = column.size();
  Timestamp floor = 0;
  if (family->ttl_seconds > 0 && size > family->min_versions) {
    floor = std::max<Timestamp>(now - family->ttl_seconds * kMicrosPerSecond, 0);
    if (family->min_versions > 0) floor = std::min(floor, column.at(family->min_versions - 1).timestamp);
  }
  if (family->versions != Family::kAllVersions && size > family->versions) {
    floor = std::max(floor, column.at(family->versions - 1).timestamp);
  }
  return floor;
}

// A table's limits as they apply to one row at one time.
class Retention {
 public:
  Retention(const Table& table, bool swept, Timestamp now) : table_(table), now_(now), swept_(swept) {}

  // For a column as it is stored.
  Timestamp floor(const Column& column) {
    if (column.deadline != kNever && has_passed(column.deadline, now_)) return kNoneLive;
    if (swept_) return table_.ages() ? family_floor(family(column), column, now_) : 0;
    return std::max(sweep_floor(column), family_floor(family(column), column, now_));
  }
  // For a column that has just gained a version or a deadline.
  Timestamp floor_after_write(const Column& column) {
    if (column.deadline != kNever && has_passed(column.deadline, now_)) return kNoneLive;
    return family_floor(family(column), column, now_);
  }
  // What had gone at the moment of the last ALTER, by the limits before it and after. It does not depend on the time,
  // so every copy of the data sweeps alike, whenever it does so.
  Timestamp sweep_floor(const Column& column) {
    return std::max(family_floor(table_.former_schema().find(family_of(column.name)), column, table_.altered_at()),
                    family_floor(family(column), column, table_.altered_at()));
  }

  // When the column next loses a version, if it is left alone.
  Timestamp wake(const Column& column) {
    Timestamp time = column.deadline == kNever ? kNever : passes_at(column.deadline);
    const Family* limits = table_.ages() ? family(column) : nullptr;
    if (limits != nullptr && limits->ttl_seconds > 0 && column.size() > limits->min_versions) {
      time = std::min(time, column.at(column.size() - 1).timestamp + limits->ttl_seconds * kMicrosPerSecond + 1);
    }
    return time;
  }

  bool compresses(const Column& column) {
    const Family* limits = family(column);
    return limits != nullptr && limits->compress;
  }

  const Family* family(const Column& column) {
    if (last_ == nullptr || !in_family(column.name, last_->name)) last_ = table_.schema().find(family_of(column.name));
    return last_;
  }

 private:
  const Table& table_;
  Timestamp now_;
  bool swept_;
  const Family* last_ = nullptr;
};

}  // namespace cellar
