#pragma once

#include "base/budget.h"
#include "engine/core/cell_position.h"
#include "engine/tables/bucket_walk.h"
#include "engine/tables/row_view.h"

namespace cellar {

// Looks at a table's stored columns, live or not, a slice at a time, to learn what it holds or what a change to it
// would do. Writes go on meanwhile, so it sees no one moment.
class Survey {
 public:
  // Returns whether it has finished with the column. If not, it must have lowered `until`, and is called again with
  // that in the next slice.
  using Visit = FunctionRef<bool(const Row& row, const Column& column, Timestamp& until)>;

  // It borrows the ends of the ranges in `rows`.
  explicit Survey(const Table& table, RangeSet rows = {}) : rows_(std::move(rows)), walk_(table, rows_) {}

  // If not, the table has been replaced or given another salt, and needs a new survey.
  bool is_of(const Table& table) const { return walk_.is_of(table); }
  // Does a slice, under the global lock, and returns whether that was the last.
  bool run_slice(Context& context, const Table& table, const RangeSet& columns, Budget& budget, Visit visit);

 private:
  bool run_slice_in(BucketWalk::Group group, KeyRange rows, const RangeSet& columns, Budget& budget, Visit visit);

  RangeSet rows_;
  BucketWalk walk_;
  size_t range_ = 0;  // of rows_
  CellPosition position_;
};

}  // namespace cellar
