#pragma once

#include "base/budget.h"
#include "engine/core/cell_position.h"
#include "engine/tables/row_view.h"

namespace cellar {

// Looks at a table's stored columns, live or not, a slice at a time, to learn what a change to the table would do.
// Writes go on meanwhile, so it sees no one moment.
class Survey {
 public:
  // Returns whether it has finished with the column. If not, it must have lowered `until`, and is called again with
  // that in the next slice.
  using Visit = FunctionRef<bool(const Row& row, const Column& column, Timestamp& until)>;

  explicit Survey(const Table& table) : table_(table.handle()) {}

  // If not, the table has been replaced and needs a new survey.
  bool is_of(const Table& table) const { return table.handle() == table_; }
  // Does a slice, under the global lock, and returns whether that was the last.
  bool run_slice(Context& context, const Table& table, const RangeSet& columns, Budget& budget, Visit visit);

 private:
  bool run_slice_in(const Bucket& bucket, const RangeSet& columns, Budget& budget, Visit visit);

  TableHandle table_;
  uint32_t bucket_ = 0;
  CellPosition position_;
};

}  // namespace cellar
