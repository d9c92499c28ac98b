#include "engine/tables/survey.h"

#include "engine/containers/merge.h"

namespace cellar {

bool Survey::run_slice(Context& context, const Table& table, const RangeSet& columns, Budget& budget, Visit visit) {
  const std::span<const KeyRange> ranges = rows_.ranges();
  BucketWalk::Reading reading(context);
  for (; !walk_.done() && !columns.ranges().empty(); walk_.next_group(), range_ = 0) {
    const auto work = [&](BucketWalk::Group group) {
      for (; range_ < ranges.size() && !budget.is_spent(); ++range_) {
        if (!run_slice_in(group, ranges[range_], columns, budget, visit)) return;
        budget.spend(Budget::kVisit * group.lists.size());
      }
    };
    if (walk_.read(reading, table, false, work) && range_ < ranges.size()) return false;
  }
  return true;
}

bool Survey::run_slice_in(BucketWalk::Group group, KeyRange rows, const RangeSet& columns, Budget& budget,
                          Visit visit) {
  const CellPosition from = std::exchange(position_, {});
  RangeSet rest = columns;
  rest.intersect({from.column});
  const std::string_view start = from.row.empty() ? rows.from : from.row;
  Merge<Row> merge;
  merge.seek(group.lists, start, false);
  for (; merge; merge.next()) {
    const Row* row = merge.get();
    if (!rows_.is_all() && row->key() >= rows.before) break;
    if (budget.is_spent()) {
      position_ = row->key() == from.row ? from : CellPosition{std::string(row->key())};
      return false;
    }
    const bool resumed = same_bytes(row->key(), from.row);
    for_each_column(*group.buckets[merge.source()], *row, resumed ? rest : columns, false, [&](const Column& column) {
      Timestamp until = resumed && column.name == from.column ? from.until : kNoneLive;
      const bool finished = !budget.is_spent() && visit(*row, column, until);
      if (!finished) position_ = {std::string(row->key()), std::string(column.name), until};
      budget.spend(Budget::kVisit);
      return finished;
    });
    if (!position_.row.empty()) return false;
    budget.spend(Budget::kVisit + row->body_size);
  }
  return true;
}

}  // namespace cellar
