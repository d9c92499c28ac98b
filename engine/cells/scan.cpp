#include "engine/cells/scan.h"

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

// Calls `visit(bucket, row)` on the rows of locked buckets, from `position` on, until it returns false.
template <typename Visit>
void walk(std::span<Bucket* const> buckets, const RangeSet& rows, bool reversed, ScanPosition& position, Visit visit) {
  thread_local Merge<Row> merge;
  const SkipList<Row>* lists[limits::kBuckets];
  for (size_t i = 0; i < buckets.size(); ++i) lists[i] = &buckets[i]->order;

  const Row* last = nullptr;
  bool wanted = true;
  const auto ranges = rows.ranges();
  for (size_t i = 0; i < ranges.size(); ++i) {
    auto [from, before] = ranges[reversed ? ranges.size() - 1 - i : i];
    const std::string_view after = position.after;
    if (!after.empty()) reversed ? before = std::min(before, after) : from = std::max(from, after);
    if (from >= before) continue;
    merge.seek({lists, buckets.size()}, reversed ? before : from, reversed);
    if (merge && merge.key() == after) merge.next();
    for (; merge && (reversed ? merge.key() >= from : merge.key() < before); merge.next()) {
      if (!wanted) {
        position.after = last->key();
        return;
      }
      last = merge.get();
      wanted = visit(*buckets[merge.source()], *last);
    }
  }
  position.done = true;
}

}  // namespace

Status scan_page(Context& context, std::string_view name, const Query& query, bool reversed, ScanPosition& position,
                 FunctionRef<Taken(const RowView&)> take) {
  const Table* table = CELLAR_TRY(open_table(context, name, query));
  const auto [first, end] = table != nullptr ? buckets_for(*table, query.rows) : std::pair<uint32_t, uint32_t>();
  Bucket* opened[limits::kBuckets];
  for (uint32_t i = first; i < end; ++i) opened[i - first] = &table->buckets()[i];
  const std::span<Bucket* const> buckets(opened, end - first);
  position.done = buckets.empty();

  size_t skipped = 0;
  bool full = false;
  for (bool first_slice = true; !position.done && !full; first_slice = false) {
    for (size_t i = 0; !first_slice && i < buckets.size(); ++i) buckets[i]->lock.let_waiters_pass();
    const BucketLock lock(context, buckets);
    for (size_t i = 0; first_slice && i < buckets.size(); ++i) ++buckets[i]->reads;
    size_t seen = 0;
    walk(buckets, query.rows, reversed, position, [&](const Bucket& bucket, const Row& row) {
      const RowView view(context, *table, bucket, &row);
      const Taken taken = query.tests.empty() || view.passes(query.tests, query.window.until) ? take(view) : Taken::kNo;
      skipped += std::max<size_t>(view.skipped, taken == Taken::kNo ? 1 : 0);
      full = taken == Taken::kYesAndFull || skipped >= limits::kPageSkips;
      return !full && ++seen < kReadSlice;
    });
  }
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
  if (kind_ == kCount && position_.after.empty()) ++bucket->reads;

  // Deleting tests the newest versions, whatever the window.
  const Timestamp tested_until = kind_ == kCount ? query_.window.until : kNoneLive;
  size_t spent = 0;
  Arena keys;
  std::vector<std::string_view> doomed;
  walk({&bucket, 1}, query_.rows, false, position_, [&](const Bucket& /*bucket*/, const Row& row) {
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
