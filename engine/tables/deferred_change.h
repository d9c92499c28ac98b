#pragma once

#include <memory>
#include <set>
#include <string>

#include "engine/core/context.h"
#include "engine/tables/packing.h"
#include "engine/tables/range_set.h"

namespace cellar {

// A deletion or a new deadline for more of a wide row's columns than one slice can rewrite. It takes effect at once, as
// an ALTER does: reads see each column as the change would leave it, a write first makes the change in the columns that
// it touches, and RowEditor::advance_deferred() goes through the rest. The bucket's lock covers it.
class DeferredChange {
 public:
  struct Action {
    Timestamp erase_until = 0;
    std::optional<Deadline> deadline;
  };

  // Whether the selection has so many of the row's columns.
  static bool is_needed(const Row* row, const RangeSet& columns);

  DeferredChange(const Table& table, const RowKey& at, Timestamp now, const RangeSet& columns, Action action);

  // Whether it has yet to be made in the column with that name.
  bool awaits(std::string_view name) const { return name >= next_ && columns_.contains(name) && !met_.contains(name); }
  // Gives an unpacked column its new deadline and Column::dead_below, and returns what it adds to count().
  size_t apply(Column& column) const;
  // The same for a column that will be stored so, or is about to be created. `in_passing` says that pass_to() follows.
  void make_in(Column& column, bool in_passing);

  // No column before this one awaits it.
  const std::string& next() const { return next_; }
  // Notes that it has been made in every column before `end`, and returns whether any can be left.
  bool pass_to(std::string_view end);

  // For whoever waits for count(): does a slice, under the global lock, and returns whether that is final. If the table
  // has gone, it is of the columns that were reached.
  bool finish(Context& context);
  // The live versions that it has removed, or the live columns that it has given the deadline.
  size_t count() const { return count_; }

 private:
  const TableHandle table_;
  const std::string key_;
  const std::unique_ptr<const Table> rules_;  // as they were at time_
  const Timestamp time_;
  const Action action_;
  Arena arena_;
  RangeSet columns_;
  std::string next_;
  std::set<std::string, std::less<>> met_;  // the columns from next_ on that writes have reached
  size_t count_ = 0;
  bool is_made_ = false;
};

}  // namespace cellar
