#include "engine/tables/scan.h"

#include "base/text.h"
#include "engine/core/bucket_lock.h"
#include "engine/tables/index_builder.h"
#include "engine/tables/index_entries.h"
#include "engine/tables/row_operations.h"
#include "engine/tables/row_writer.h"

namespace cellar {
namespace {

constexpr size_t kRowsErasedAtOnce = 32;

bool has_ended(const ScanPosition& page) { return page.done || page.skipped >= limits::kPageSkips; }

// One slice of a page of a scan over some of a table's buckets.
class Page {
 public:
  // `index` is the one whose order it follows, if any.
  Page(Context& context, const Table& table, const Query& query, Budget& budget, RowSink& sink,
       const ColumnIndex* index = nullptr)
      : context_(context),
        table_(table),
        query_(query),
        budget_(budget),
        sink_(sink),
        index_(index),
        buckets_(buckets_for(table, query.rows)) {}

  // Walks the buckets' rows, or their index entries; `row_of(bucket, item)` gives a row, or null to skip. Returns
  // whether the page has ended.
  template <typename T, typename RowOf>
  bool fill(const RangeSet& keys, bool reversed, ScanPosition& position, RowOf row_of) {
    Bucket* buckets[limits::kBuckets];
    const SkipList<T>* lists[limits::kBuckets];
    const bool first_slice = !std::exchange(position.has_begun, true);
    if (first_slice) table_.scans.fetch_add(1, std::memory_order_relaxed);
    std::bitset<limits::kBuckets> wanted;
    for (uint32_t number = buckets_.first; number < buckets_.end; number = buckets_.from(number + 1)) {
      wanted.set(number);
      Bucket* bucket = first_slice ? table_.bucket_to_read(number) : table_.find_bucket(number);
      if (bucket != nullptr && !first_slice) context_.let_waiters_pass(*bucket);
    }
    BucketReadLock lock(context_);
    const size_t count = lock.take_existing(table_, wanted, buckets, BucketReadLock::kWalk, index_);
    for (size_t i = 0; i < count; ++i) find_list(*buckets[i], lists[i]);
    position.done = count == 0;
    if (position.done) return true;

    for (size_t i = 0; first_slice && i < count; ++i) buckets[i]->count_read();
    Taken taken = Taken::kNo;
    walk_ranges<T>({lists, count}, keys, reversed, position, budget_, [&](size_t source, const T& item) {
      taken = offer(*buckets[source], row_of(*buckets[source], item), position);
      return taken < Taken::kYesAndFull && position.skipped < limits::kPageSkips && !budget_.is_spent();
    });
    return taken == Taken::kYesAndFull || (taken != Taken::kLater && has_ended(position));
  }

 private:
  static void find_list(const Bucket& bucket, const SkipList<Row>*& list) { list = &bucket.order; }
  void find_list(const Bucket& bucket, const SkipList<IndexEntry>*& list) const {
    list = &index_->part(bucket.number).entries;
  }

  Taken offer(const Bucket& bucket, const Row* row, ScanPosition& position) {
    const RowView view(context_, table_, bucket, row);
    const bool passes =
        row != nullptr && (query_.predicates.empty() || view.passes(query_.predicates, query_.window.until));
    const Taken taken = passes ? sink_.take(view) : Taken::kNo;
    if (taken != Taken::kLater) position.pass_over(view.skipped, taken);
    budget_.spend(view.cost());
    return taken;
  }

  Context& context_;
  const Table& table_;
  const Query& query_;
  Budget& budget_;
  RowSink& sink_;
  const ColumnIndex* index_;
  BucketSet buckets_;
};

Result<bool> scan_index(Context& context, Table* table, const Query& query, ScanOrder order, ScanPosition& position,
                        Budget& budget, RowSink& sink) {
  ColumnIndex* index = table != nullptr ? table->index_on(order.by) : nullptr;
  if (index == nullptr || !index->is_logged) {
    return error("BY needs a finished index on '{}'; CINDEX CREATE makes one", printable(written_name(order.by)));
  }
  if (index->state != ColumnIndex::kReady && !build_index(context, *table, *index, budget)) {
    // To wait in a transaction or a script would stop every other client, and a replica's stream too.
    if (!context.is_exclusive()) return false;
    return Status("TRYAGAIN",
                  fmt::format("the index on '{}' is being rebuilt; outside MULTI and scripts, BY waits for it",
                              printable(written_name(order.by))));
  }
  if (position.entries == nullptr || position.entries->are_numeric != index->numeric) {
    position.entries = std::make_shared<ScanPosition::Entries>();
    position.entries->are_numeric = index->numeric;
    position.range = 0;
    narrow_index_scan(*index, query, position.entries->ranges, position.entries->arena);
  }
  const auto row_of = [&](const Bucket& bucket, const IndexEntry& entry) -> const Row* {
    const std::string_view key = entry.row_key();
    const Row* row = query.rows.contains(key) ? bucket.find({key, hash_key(key)}) : nullptr;
    return RowView(context, *table, bucket, row).newest(order.by) ? row : nullptr;
  };
  return Page(context, *table, query, budget, sink, index)
      .fill<IndexEntry>(position.entries->ranges, order.reversed, position, row_of);
}

}  // namespace

Result<bool> scan_page(Context& context, std::string_view name, const Query& query, ScanOrder order,
                       ScanPosition& position, Budget& budget, RowSink& sink) {
  if (has_ended(position)) return true;
  Table* table = CELLAR_TRY(open_table(context, name, query));
  if (!order.by.empty()) return scan_index(context, table, query, order, position, budget, sink);
  position.done = table == nullptr;
  if (table == nullptr) return true;
  const auto row_of = [](const Bucket& /*bucket*/, const Row& row) { return &row; };
  return Page(context, *table, query, budget, sink).fill<Row>(query.rows, order.reversed, position, row_of);
}

Result<bool> RangeJob::run_slice(Context& context) {
  if (erased_) {
    if (!erased_->finish(context)) return false;
    rows_ += erased_->total > 0 ? 1 : 0;
    erased_.reset();
  }
  Table* table = walk_ ? context.engine().table(walk_->table()) : nullptr;
  if (table != nullptr && table->name() != table_) {
    // After a rename, a count is of whatever has the name now, and an erasure that has begun runs to its end.
    kind_ == kErase ? void(table_ = table->name()) : void(table = nullptr);
    if (large_row_) large_row_ = std::make_shared<LongRead>(table_, large_row_->key());
  }
  if (table == nullptr) {
    if (walk_ && kind_ == kErase) return true;
    table = CELLAR_TRY(open_table(context, table_, query_));
    if (table == nullptr) {
      rows_ = 0;
      return true;
    }
    table->scans.fetch_add(1, std::memory_order_relaxed);
  }
  if (!walk_ || !walk_->is_of(*table)) {
    // What has been erased is not met again.
    if (kind_ == kCount) rows_ = 0;
    position_ = {};
    large_row_.reset();
    walk_.emplace(*table, query_.rows);
  }

  BucketWalk::Reading reading(context);
  for (Budget budget; !walk_->done() && !erased_ && !budget.is_spent();) {
    if (LongRead::AnyCell any; !large_row_) {
      const auto work = [&](BucketWalk::Group group) { work_on(context, *table, group, budget); };
      const bool has_rows = kind_ == kCount ? walk_->read(reading, *table, position_.is_at_start(), work)
                                            : walk_->change(context, *table, work);
      if (!has_rows) position_.done = true;
      if (large_row_) reading.let_go();
    } else if (large_row_->run_slice(context, query_, budget, any)) {
      if (any.found && kind_ == kCount) ++rows_;
      if (any.found && kind_ == kErase) erase_large_row(context, *table);
      large_row_.reset();
    }
    if (position_.done && !large_row_) {
      position_ = {};
      walk_->next_group();
    }
  }
  return walk_->done() && !erased_;
}

// The row may have changed since the long read's moment, so it is tested again, and counts only if it loses something.
void RangeJob::erase_large_row(Context& context, Table& table) {
  const RowKey at = table.locate(large_row_->key());
  const BucketLock lock(context, table.bucket(at));
  RowWriter writer(context, table, at);
  if (!writer.view().passes(query_.predicates, query_.window.until)) return;
  erased_ = takes_whole_rows() ? writer.erase_all() : writer.erase(query_.columns, query_.window);
}

// If so, each stored row that passes the tests counts, and its cells need not be looked at.
bool RangeJob::selects_every_row(const Context& context, const Table& table, BucketWalk::Group group) const {
  const auto is_all_live = [&](const Bucket* bucket) { return table.is_all_live(*bucket, context.now()); };
  return takes_whole_rows() && query_.value_tests.empty() &&
         std::all_of(group.buckets.begin(), group.buckets.end(), is_all_live);
}

void RangeJob::count_by_rank(BucketWalk::Group group, Budget& budget) {
  const auto ranges = query_.rows.ranges();
  for (; position_.range < ranges.size() && !budget.is_spent(); ++position_.range) {
    const KeyRange& range = ranges[position_.range];
    for (const SkipList<Row>* rows : group.lists) rows_ += rows->rank(range.before) - rows->rank(range.from);
    budget.spend(Budget::kChange * group.lists.size());
  }
  position_.done = position_.range == ranges.size();
}

CELLAR_FLATTEN void RangeJob::count_by_tests(Context& context, const Table& table, BucketWalk::Group group,
                                             Budget& budget) {
  uint64_t passed = 0;
  const std::vector<Predicate> tests =
      group.buckets.size() == 1 ? tests_for(*group.buckets[0], query_.predicates) : query_.predicates;
  const Timestamp until = query_.window.until;
  walk_ranges<Row>(group.lists, query_.rows, false, position_, budget, [&](size_t source, const Row& row) {
    const RowView view(context, table, *group.buckets[source], &row);
    passed += view.passes(tests, until) ? 1 : 0;
    budget.spend(view.cost());
    return !budget.is_spent();
  });
  rows_ += passed;
}

void RangeJob::work_on(Context& context, Table& table, BucketWalk::Group group, Budget& budget) {
  const bool selects_all = selects_every_row(context, table, group);
  if (selects_all && kind_ == kCount) {
    const bool needs_rows = !query_.predicates.empty() || !position_.after.empty();
    return needs_rows ? count_by_tests(context, table, group, budget) : count_by_rank(group, budget);
  }
  Arena keys;
  std::vector<RowKey> doomed;
  walk_ranges<Row>(group.lists, query_.rows, false, position_, budget, [&](size_t source, const Row& row) {
    const RowView view(context, table, *group.buckets[source], &row);
    std::optional<bool> found = view.passes(query_.predicates, query_.window.until);
    if (*found && !selects_all) found = view.has_any_briefly(query_);
    budget.spend(view.cost());
    if (!found) {
      large_row_ = std::make_shared<LongRead>(table.name(), row.key());
      return false;
    }
    rows_ += *found ? 1 : 0;
    if (!*found || kind_ == kCount) return !budget.is_spent();
    doomed.push_back({keys.copy(row.key()), hash_key(row.key()), group.buckets[source]->number});
    budget.spend(Budget::kChange + Budget::kLoggedByte * row.key().size());
    // The walk stops often, and at once for a wide row, so that the budget sees how long erasing takes.
    return !budget.is_spent() && doomed.size() < kRowsErasedAtOnce && row.kind != Row::kWide;
  });
  if (doomed.empty()) return;

  for (const RowKey& at : doomed) {
    RowWriter writer(context, table, at);
    takes_whole_rows() ? writer.erase_row() : void(writer.erase(query_.columns, query_.window));
  }
  budget.spend(Budget::kUnknown);
}

}  // namespace cellar
