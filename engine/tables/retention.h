#pragma once

#include "engine/core/table.h"
#include "engine/tables/column.h"
#include "engine/tables/column_name.h"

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
  // For columns that are in line with the last ALTER, as those that a RowEditor offers are.
  Retention(const Table& table, Timestamp now) : table_(table), now_(now) {}
  // For the columns of a row as it is stored.
  Retention(const Table& table, const Row& row, Timestamp now)
      : table_(table),
        now_(now),
        swept_(table.is_swept(row)),
        is_wide_(row.kind == Row::kWide),
        mark_(row.rules_mark) {}
  // For the columns of any wide row.
  static Retention for_wide_columns(const Table& table, Timestamp now) {
    Retention retention(table, now);
    retention.swept_ = false;
    retention.is_wide_ = true;
    return retention;
  }

  // For a column as it is stored.
  Timestamp floor(const Column& column) {
    if (column.deadline != kNever && has_passed(column.deadline, now_)) return kNoneLive;
    if (swept_ && !table_.ages()) return column.dead_below;
    return std::max({column.dead_below, swept_ ? 0 : sweep_floor(column), family_floor(family(column), column, now_)});
  }
  // For a column that has just gained a version or a deadline.
  Timestamp floor_after_write(const Column& column) {
    if (column.deadline != kNever && has_passed(column.deadline, now_)) return kNoneLive;
    return family_floor(family(column), column, now_);
  }
  // What had gone at the moment of each ALTER that has yet to reach the column, by the limits before it and after. It
  // does not depend on the time, so every copy of the data sweeps alike, whenever it does so.
  [[gnu::noinline]] Timestamp sweep_floor(const Column& column) const {
    const std::string_view name = family_of(column.name);
    const uint8_t mark = is_wide_ ? column.rules_mark : mark_;
    if (column.deadline != kNever && table_.had_passed(column.deadline, mark)) return kNoneLive;
    const auto missed = table_.alterations_since(mark);
    Timestamp floor = 0;
    for (size_t i = 0; i < missed.size(); ++i) {
      const Schema& after = i + 1 < missed.size() ? missed[i + 1].before : table_.schema();
      floor = std::max({floor, family_floor(missed[i].before.find(name), column, missed[i].at),
                        family_floor(after.find(name), column, missed[i].at)});
    }
    return floor;
  }

  // When the column next loses a version, if it is left alone.
  Timestamp next_expiry(const Column& column) {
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
  bool swept_ = true;
  bool is_wide_ = false;
  uint8_t mark_ = 0;
  const Family* last_ = nullptr;
};

}  // namespace cellar
