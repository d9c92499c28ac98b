#include "engine/tables/removed_row.h"

#include "engine/core/bucket_lock.h"
#include "engine/tables/retention.h"

namespace cellar {

RemovedRow::RemovedRow(const Context& context, Table& table, Bucket& bucket, const Row& header,
                       std::shared_ptr<WideRow> wide)
    : reclaimer_(context.engine().reclaimer()),
      table_(table.shared_from_this()),
      bucket_(bucket),
      rules_(table.copy_rules()),
      header_(header),
      removed_at_(context.now()),
      wide_(std::move(wide)),
      next_(wide_->columns.first()) {}

RemovedRow::~RemovedRow() {
  // Either may be the last reference to something large.
  reclaimer_.discard(std::move(wide_));
  reclaimer_.discard(std::move(table_));
}

bool RemovedRow::count(Context& context, size_t& live) {
  context.let_waiters_pass(bucket_);
  const BucketLock lock(context, bucket_);
  Retention retention(*rules_, header_, removed_at_);
  Column column;
  for (Budget budget; next_ && !budget.is_spent(); next_.next()) {
    prefetch(next_.ahead(8));
    wide_->unpack(*next_.get(), column);
    live += column.count_since(retention.floor(column));
    budget.spend(Budget::kVisit);
  }
  return !next_;
}

}  // namespace cellar
