#include "engine/tables/survey.h"

namespace cellar {

bool Survey::run_slice(Context& context, const Table& table, const RangeSet& columns, Budget& budget, Visit visit) {
  for (; bucket_ < table.bucket_count() && !columns.ranges().empty(); ++bucket_) {
    if (table.find_bucket(bucket_) == nullptr) continue;
    Bucket& bucket = table.bucket(bucket_);
    context.let_waiters_pass(bucket);
    const BucketLock lock(context, bucket);
    bucket.update_order();
    for (; range_ < rows_.ranges().size(); ++range_) {
      if (!run_slice_in(bucket, rows_.ranges()[range_], columns, budget, visit)) return false;
    }
    range_ = 0;
  }
  return true;
}

bool Survey::run_slice_in(const Bucket& bucket, KeyRange rows, const RangeSet& columns, Budget& budget, Visit visit) {
  constexpr int kLead = 8;
  const CellPosition from = std::exchange(position_, {});
  RangeSet rest = columns;
  rest.intersect({from.column});
  auto row = bucket.order.lower_bound(from.row.empty() ? rows.from : from.row);
  // Rows lie anywhere in memory, so a second cursor runs ahead and fetches them.
  auto lead = row;
  for (int i = 0; i < kLead && lead; ++i) lead.next();
  for (; row; row.next()) {
    if (!rows_.is_all() && row->key() >= rows.before) break;
    if (budget.is_spent()) {
      position_ = row->key() == from.row ? from : CellPosition{std::string(row->key())};
      return false;
    }
    if (lead) {
      prefetch(lead.get(), 2 * kCacheLine);
      lead.next();
    }
    const bool resumed = same_bytes(row->key(), from.row);
    for_each_column(bucket, *row.get(), resumed ? rest : columns, false, [&](const Column& column) {
      Timestamp until = resumed && column.name == from.column ? from.until : kNoneLive;
      const bool finished = !budget.is_spent() && visit(*row.get(), column, until);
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
