#include "engine/tables/deferred_change.h"

#include "engine/core/bucket_lock.h"
#include "engine/tables/row_editor.h"

namespace cellar {

bool DeferredChange::is_needed(const Row* row, const RangeSet& columns) {
  constexpr size_t kMostAtOnce = 256;
  if (row == nullptr || row->kind != Row::kWide) return false;
  const auto& stored = WideRow::of(*row).columns;
  size_t selected = 0;
  for (const auto& [from, before] : columns.ranges()) {
    if (stored.size() <= kMostAtOnce || selected > kMostAtOnce) break;
    // Columns that are named one by one cost no more than the request did.
    const bool is_one_column = before.size() == from.size() + 1 && before.back() == '\0' && before.starts_with(from);
    if (!is_one_column) selected += stored.rank(before) - stored.rank(from);
  }
  return selected > kMostAtOnce;
}

DeferredChange::DeferredChange(const Table& table, const RowKey& at, Timestamp now, const RangeSet& columns,
                               Action action)
    : table_(table.handle()), key_(at.key), rules_(table.copy_rules()), time_(now), action_(action) {
  columns_ = columns.copy(arena_);
  next_ = columns_.ranges().front().from;
}

size_t DeferredChange::apply(Column& column) const {
  Retention retention = Retention::for_wide_columns(*rules_, time_);
  column.dead_below = retention.floor(column);
  // That floor has the alterations so far in it, and they must not judge the new deadline.
  column.rules_mark = rules_->rules_mark();
  const size_t live = column.count_since(column.dead_below);
  if (!action_.deadline) {
    column.dead_below = std::max(column.dead_below, action_.erase_until);
    return live - column.count_since(column.dead_below);
  }
  if (live == 0) return 0;
  if (action_.deadline == kNever) column.clear_deadline();
  column.deadline = *action_.deadline;
  column.dead_below = retention.floor(column);
  return 1;
}

void DeferredChange::make_in(Column& column, bool in_passing) {
  if (!column.empty()) count_ += apply(column);
  if (!in_passing) met_.emplace(column.name);
}

bool DeferredChange::pass_to(std::string_view end) {
  if (end <= next_) return true;
  const auto ranges = columns_.ranges();
  const auto range =
      std::partition_point(ranges.begin(), ranges.end(), [&](const KeyRange& at) { return at.before <= end; });
  is_made_ = range == ranges.end();
  if (is_made_) return false;
  next_ = std::max(range->from, end);
  met_.erase(met_.begin(), met_.lower_bound(next_));
  return true;
}

bool DeferredChange::finish(Context& context) {
  Table* table = context.engine().table(table_);
  if (table == nullptr) return true;
  // Like any writer, it waits for a snapshot that is behind, unless that may be waiting for a claimed bucket.
  const RunningSnapshot* snapshot = context.engine().snapshot;
  if (snapshot != nullptr && snapshot->is_behind() && !context.has_claim()) return false;
  const RowKey at = table->locate(key_);
  context.let_waiters_pass(table->bucket(at));
  const BucketLock lock(context, table->bucket(at));
  Budget budget;
  return is_made_ || RowEditor(context, *table, at).advance_deferred(budget) || is_made_;
}

void WideRow::apply_deferred(Column& column) const {
  for (const auto& change : deferred) {
    if (change->awaits(column.name)) change->apply(column);
  }
}

}  // namespace cellar
