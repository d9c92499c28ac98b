#include "engine/cells/scan.h"

#include "base/text.h"
#include "engine/cells/column_index.h"
#include "engine/cells/row_operations.h"
#include "engine/cells/row_writer.h"
#include "engine/containers/merge.h"
#include "engine/keys/md5.h"

namespace cellar {
namespace {

constexpr size_t kReadSlice = 2048;  // rows or cells
constexpr size_t kEraseSlice = 512;

// The salt source that every key in a range shares, if there is one.
std::optional<std::string_view> shared_source(const Salt& salt, const KeyRange& range) {
  const auto [from, before] = range;
  auto common =
      static_cast<size_t>(std::mismatch(from.begin(), from.end(), before.begin(), before.end()).first - from.begin());
  if (before.size() == common + 1) {
    if (from.size() == common && before.back() == '\0') return salt.source(from);
    if (from.size() > common && static_cast<uint8_t>(from[common]) + 1 == static_cast<uint8_t>(before.back())) {
      common = std::min(from.find_first_not_of('\xff', common + 1), from.size());
    }
  } else if (before == end_of_keys()) {
    common = std::min(from.find_first_not_of('\xff'), from.size());
  }
  return salt.source_of_prefix(from.substr(0, common));
}

// The first bucket that can hold the rows, and the one after the last.
std::pair<uint32_t, uint32_t> buckets_for(const Table& table, const RangeSet& rows) {
  const Schema& schema = table.schema();
  std::optional<std::string_view> source;
  for (const KeyRange& range : rows.ranges()) {
    const auto shared = shared_source(schema.salt, range);
    if (!shared || (source && source != shared)) return {0, schema.buckets};
    source = shared;
  }
  if (!source) return {0, 0};
  const uint32_t bucket = bucket_of(md5_head(*source), schema.buckets);
  return {bucket, bucket + 1};
}

// Calls `visit(which list, item)` on the items of locked buckets' lists, from `position` on, until it returns false.
template <typename T, typename Visit>
void walk(std::span<const SkipList<T>* const> lists, const RangeSet& keys, bool reversed, ScanPosition& position,
          Visit visit) {
  thread_local Merge<T> merge;
  const T* last = nullptr;
  bool wanted = true;
  const auto ranges = keys.ranges();
  for (size_t i = 0; i < ranges.size(); ++i) {
    auto [from, before] = ranges[reversed ? ranges.size() - 1 - i : i];
    const std::string_view after = position.after;
    if (!after.empty()) reversed ? before = std::min(before, after) : from = std::max(from, after);
    if (from >= before) continue;
    merge.seek(lists, reversed ? before : from, reversed);
    if (merge && merge.key() == after) merge.next();
    for (; merge && (compare_bytes(merge.key(), reversed ? from : before) < 0) != reversed; merge.next()) {
      if (!wanted) {
        position.after = last->key();
        return;
      }
      last = merge.get();
      wanted = visit(merge.source(), *last);
    }
  }
  position.done = true;
}

// One page of a scan over some of a table's buckets.
class Page {
 public:
  Page(Context& context, const Table& table, const Query& query, FunctionRef<Taken(const RowView&)> take)
      : context_(context), table_(table), query_(query), take_(take) {
    std::tie(first_, end_) = buckets_for(table, query.rows);
  }

  // Walks the list that `list_of` gives for each bucket's number; `row_of(bucket, item)` gives a row, or null to skip.
  template <typename T, typename ListOf, typename RowOf>
  void fill(const RangeSet& keys, bool reversed, ScanPosition& position, ListOf list_of, RowOf row_of) {
    const size_t count = end_ - first_;
    Bucket* buckets[limits::kBuckets];
    const SkipList<T>* lists[limits::kBuckets];
    for (uint32_t i = 0; i < count; ++i) {
      buckets[i] = &table_.buckets()[first_ + i];
      lists[i] = &list_of(first_ + i);
    }
    position.done = count == 0;
    for (bool first_slice = true; !position.done && !full_; first_slice = false) {
      for (size_t i = 0; !first_slice && i < count; ++i) buckets[i]->lock.let_waiters_pass();
      const BucketLock lock(context_, {buckets, count});
      for (size_t i = 0; first_slice && i < count; ++i) ++buckets[i]->reads;
      for (size_t i = 0; i < count; ++i) buckets[i]->update_order();
      size_t seen = 0;
      walk<T>({lists, count}, keys, reversed, position, [&](size_t source, const T& item) {
        offer(*buckets[source], row_of(*buckets[source], item));
        return !full_ && ++seen < kReadSlice;
      });
    }
  }

 private:
  void offer(const Bucket& bucket, const Row* row) {
    const RowView view(context_, table_, bucket, row);
    const bool passes = row != nullptr && (query_.tests.empty() || view.passes(query_.tests, query_.window.until));
    const Taken taken = passes ? take_(view) : Taken::kNo;
    skipped_ += std::max<size_t>(view.skipped, taken == Taken::kNo ? 1 : 0);
    full_ = taken == Taken::kYesAndFull || skipped_ >= limits::kPageSkips;
  }

  Context& context_;
  const Table& table_;
  const Query& query_;
  FunctionRef<Taken(const RowView&)> take_;
  uint32_t first_ = 0;
  uint32_t end_ = 0;
  size_t skipped_ = 0;
  bool full_ = false;
};

Status scan_index(Context& context, const Table* table, const Query& query, ScanOrder order, ScanPosition& position,
                  FunctionRef<Taken(const RowView&)> take) {
  const ColumnIndex* index = table != nullptr ? table->index_on(order.by) : nullptr;
  if (index == nullptr || index->state != ColumnIndex::kReady) {
    return error("BY needs a finished index on '{}'; CINDEX CREATE makes one", printable(written_name(order.by)));
  }
  Arena arena;
  RangeSet entries;
  index->narrow(query, entries, arena);
  const auto list_of = [&](uint32_t bucket) -> const auto& { return index->part(bucket).entries; };
  const auto row_of = [&](const Bucket& bucket, const IndexEntry& entry) -> const Row* {
    const std::string_view key = entry.row_key();
    const Row* row = query.rows.contains(key) ? bucket.find({key, hash_key(key)}) : nullptr;
    return RowView(context, *table, bucket, row).newest(order.by) ? row : nullptr;
  };
  Page(context, *table, query, take).fill<IndexEntry>(entries, order.reversed, position, list_of, row_of);
  return {};
}

}  // namespace

Status scan_page(Context& context, std::string_view name, const Query& query, ScanOrder order, ScanPosition& position,
                 FunctionRef<Taken(const RowView&)> take) {
  const Table* table = CELLAR_TRY(open_table(context, name, query));
  if (!order.by.empty()) return scan_index(context, table, query, order, position, take);
  position.done = table == nullptr;
  if (table == nullptr) return {};
  const auto list_of = [&](uint32_t bucket) -> const auto& { return table->buckets()[bucket].order; };
  const auto row_of = [](const Bucket& /*bucket*/, const Row& row) { return &row; };
  Page(context, *table, query, take).fill<Row>(query.rows, order.reversed, position, list_of, row_of);
  return {};
}

Result<bool> RangeJob::step(Context& context) {
  Table* table = id_ ? context.engine().table_by_id(*id_) : CELLAR_TRY(open_table(context, table_, query_));
  if (table == nullptr) return true;
  if (!id_) std::tie(bucket_, end_bucket_) = buckets_for(*table, query_.rows);
  id_ = table->id();

  const size_t slice = kind_ == kCount ? kReadSlice : kEraseSlice;
  for (size_t spent = 0; bucket_ < end_bucket_ && spent < slice;) {
    spent += work_on(context, *table, bucket_, slice - spent);
    if (position_.done) {
      position_ = {};
      ++bucket_;
    }
  }
  return bucket_ == end_bucket_;
}

// Returns how much of the budget it used.
size_t RangeJob::work_on(Context& context, Table& table, uint32_t number, size_t budget) {
  Bucket* const bucket = &table.buckets()[number];
  bucket->lock.let_waiters_pass();
  const BucketLock lock(context, *bucket);
  bucket->update_order();
  if (kind_ == kCount && position_.after.empty()) ++bucket->reads;

  // Deleting tests the newest versions, whatever the window.
  const Timestamp tested_until = kind_ == kCount ? query_.window.until : kNoneLive;
  size_t spent = 0;
  Arena keys;
  std::vector<std::string_view> doomed;
  const SkipList<Row>* const list = &bucket->order;
  walk<Row>({&list, 1}, query_.rows, false, position_, [&](size_t /*source*/, const Row& row) {
    const RowView view(context, table, *bucket, &row);
    if (view.passes(query_.tests, tested_until) && view.has_any(query_.columns, query_.window)) {
      ++rows_;
      if (kind_ == kErase) doomed.push_back(keys.copy(row.key()));
    }
    spent += 1 + view.skipped + (kind_ == kErase && row.kind == Row::kWide ? WideRow::of(row).columns.size() : 0);
    return spent < budget;
  });

  const bool whole_rows = query_.columns.is_all() && query_.window == TimeWindow();
  for (const std::string_view key : doomed) {
    RowWriter writer(context, table, {key, hash_key(key), number});
    whole_rows ? writer.erase_row() : void(writer.erase(query_.columns, query_.window));
  }
  return spent;
}

}  // namespace cellar
