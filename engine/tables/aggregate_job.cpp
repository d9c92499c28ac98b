#include "engine/tables/aggregate_job.h"

#include "engine/core/reclaimer.h"
#include "engine/tables/row_operations.h"

namespace cellar {

AggregateJob::AggregateJob(Engine& engine, std::string_view table, Query query, Aggregation aggregation)
    : engine_(engine),
      table_(table),
      query_(std::move(query)),
      aggregation_(std::move(aggregation)),
      aggregator_(query_, aggregation_) {
  // A cell in any column makes a row count.
  if (aggregation_.counts_rows()) return;
  for (const Aggregate& aggregate : aggregation_.aggregates) {
    query_.columns.select({aggregate.column, just_after(aggregate.column, query_.arena)});
  }
  query_.columns.normalize();
}

AggregateJob::~AggregateJob() {
  if (sorter_ && GroupSorter::bytes_for(*groups_) > Reclaimer::kLargestBlock)
    engine_.reclaimer().discard(std::move(sorter_));
  discard(groups_);
  discard(row_groups_);
}

void AggregateJob::discard(std::shared_ptr<GroupTable>& table) {
  if (table && table->bytes() > Reclaimer::kLargestCollection) engine_.reclaimer().discard(std::move(table));
  table = nullptr;
}

Result<bool> AggregateJob::run_slice(Context& context, GroupSink sink) {
  CELLAR_TRY(reserve_memory(context));
  budget_ = {};
  if (!sorter_) {
    if (!CELLAR_TRY(parts_ ? merge_parts() : read_rows(context))) return false;
    sorter_ = std::make_shared<GroupSorter>(aggregation_, *groups_);
  }
  return sorter_->run_slice(budget_, sink);
}

Result<bool> AggregateJob::run_partial_slice(Context& context, Buffer& out) {
  CELLAR_TRY(reserve_memory(context));
  budget_ = {};
  has_read_ = has_read_ || CELLAR_TRY(read_rows(context));
  return has_read_ && groups_->encode(out, budget_);
}

Result<bool> AggregateJob::merge_parts() {
  if (!groups_) groups_ = std::make_shared<GroupTable>(aggregation_);
  for (; !parts_->empty(); parts_->pop_back()) {
    if (!CELLAR_TRY(groups_->merge_encoded(parts_->back(), budget_))) return false;
  }
  return true;
}

// It comes first in a slice, since it may ask for the slice to be run again.
Status AggregateJob::reserve_memory(Context& context) {
  if (!groups_) return {};
  const size_t needed = groups_->bytes() + GroupSorter::bytes_for(*groups_) + (row_groups_ ? row_groups_->bytes() : 0);
  if (needed <= reserved_) return {};
  room_.release();
  reserved_ = 0;
  const size_t wanted = needed + needed / 8;
  CELLAR_TRY(check_room(context, wanted, "CAGG"));
  room_.add(engine_, reserved_ = wanted);
  return {};
}

Result<bool> AggregateJob::read_rows(Context& context) {
  const Table* table = CELLAR_TRY(open_table(context, table_, query_));
  if (table == nullptr || !walk_ || !walk_->is_of(*table)) {
    discard(groups_);
    discard(row_groups_);
    large_row_.reset();
    position_ = {};
    groups_ = std::make_shared<GroupTable>(aggregation_);
    if (table == nullptr) return true;
    table->scans.fetch_add(1, std::memory_order_relaxed);
    walk_.emplace(*table, query_.rows);
  }
  BucketWalk::Reading reading(context);
  while (!walk_->done() && !budget_.is_spent()) {
    if (large_row_ || row_groups_) {
      reading.let_go();
      if (!CELLAR_TRY(read_large_row(context))) return false;
    } else if (position_.done) {
      position_ = {};
      walk_->next_group();
    } else {
      Status outcome;
      const auto work = [&](BucketWalk::Group group) { outcome = read_group(context, *table, group); };
      if (!walk_->read(reading, *table, position_.is_at_start(), work)) position_.done = true;
      if (!outcome) return outcome;
    }
  }
  return walk_->done();
}

Status AggregateJob::read_group(Context& context, const Table& table, BucketWalk::Group group) {
  Status outcome;
  walk_ranges<Row>(group.lists, query_.rows, false, position_, budget_, [&](size_t source, const Row& row) {
    const RowView view(context, table, *group.buckets[source], &row);
    const bool passes = query_.predicates.empty() || view.passes(query_.predicates, query_.window.until);
    const Result<bool> is_done = passes ? aggregator_.add_briefly(view, *groups_, budget_) : Result<bool>(true);
    budget_.spend(view.cost());
    if (is_done && *is_done) return !budget_.is_spent();
    outcome = is_done.status();
    large_row_ = std::make_shared<LongRead>(table.name(), row.key());
    return false;
  });
  return outcome;
}

Result<bool> AggregateJob::read_large_row(Context& context) {
  if (large_row_ && !large_row_->run_slice(context, query_, budget_, *this)) return false;
  large_row_.reset();
  CELLAR_TRY(row_failure_);
  if (!CELLAR_TRY(groups_->merge(*row_groups_, budget_))) return false;
  discard(row_groups_);
  return true;
}

void AggregateJob::start() {
  discard(row_groups_);
  row_groups_ = std::make_shared<GroupTable>(aggregation_);
  row_failure_ = {};
}

bool AggregateJob::take(const LongRead::Cell& cell) {
  const Result<bool> wants_more = aggregator_.add(cell, *row_groups_, budget_);
  if (!wants_more) row_failure_ = wants_more.status();
  return wants_more && *wants_more;
}

}  // namespace cellar
