#include "engine/upkeep.h"

#include "engine/cells/index_builder.h"
#include "engine/cells/row_writer.h"
#include "engine/types/key.h"

namespace cellar {
namespace {

// Budgets are in rows or columns looked at, and a change costs about kChangeCost of those.
constexpr size_t kSlice = 8192;
constexpr size_t kChangeCost = 8;
constexpr size_t kRowsAtOnce = 256;
constexpr size_t kIndexSteps = 4;  // in a slice

// A segment or a wide row rests for this long, for each row or column in it, before it is looked through again.
constexpr int64_t kRestMicros = 500;
constexpr int64_t kWideRestMicros = 10;

// Keys copied out of an index, so that their rows can then be changed.
struct KeyList {
  void add(const Row& row) { keys.push_back(arena.copy(row.key())); }

  Arena arena;
  std::vector<std::string_view> keys;
};

}  // namespace

Timestamp wake_of(const Table& table, const Bucket& bucket, const Row& row) {
  if (table.is_database()) return passes_at(deadline_of(row));
  if (row.kind == Row::kWide) return WideRow::of(row).wake;
  Retention retention(table, true, 0);
  Timestamp wake = kNever;
  for_each_column(bucket, row, all_columns(), false, [&](const Column& column) {
    wake = std::min(wake, retention.wake(column));
    return true;
  });
  return wake;
}

bool sweep_table(Context& context, Table& table) {
  size_t spent = 0;
  for (uint32_t number = 0; number < table.buckets().size() && table.buckets_to_sweep > 0 && spent < kSlice; ++number) {
    Bucket& bucket = table.buckets()[number];
    bucket.lock.let_waiters_pass();
    const BucketLock lock(context, bucket);
    while (bucket.sweep_cursor && spent < kSlice) {
      KeyList stale;
      bucket.sweep_cursor = bucket.index.scan(*bucket.sweep_cursor, kRowsAtOnce, [&](const Row* row) {
        spent += kChangeCost * (row->kind == Row::kWide ? WideRow::of(*row).columns.size() : 1);
        if (!table.is_swept(*row)) stale.add(*row);
      });
      for (const std::string_view key : stale.keys) RowEditor(context, table, {key, hash_key(key), number}).sweep();
      if (bucket.sweep_cursor == 0) {
        bucket.sweep_cursor.reset();
        --table.buckets_to_sweep;
      }
    }
  }
  return table.buckets_to_sweep == 0;
}

bool sweep_tables(Context& context) {
  for (const auto& [name, table] : context.engine().tables()) {
    if (table->buckets_to_sweep == 0) continue;
    sweep_table(context, *table);
    return false;
  }
  return true;
}

bool build_indexes(Context& context) {
  for (const auto& [name, table] : context.engine().tables()) {
    for (const auto& index : table->indexes()) {
      if (index->state != ColumnIndex::kBuilding || !index->awaited.expired() || !context.may_remove_expired())
        continue;
      for (size_t step = 0; step < kIndexSteps; ++step) {
        if (build_index(context, *table, *index)) break;
      }
      return false;
    }
  }
  return true;
}

bool Reaper::step(Context& context) {
  if (!context.may_remove_expired()) return true;
  const auto& tables = context.engine().everything();
  size_t spent = 0;
  for (auto at = tables.lower_bound(table_); at != tables.end(); ++at) {
    Table& table = *at->second;
    if (table.id() != table_) {
      *this = {};
      table_ = table.id();
    }
    while (bucket_ < table.buckets().size()) {
      if (spent >= kSlice) return false;
      Bucket& bucket = table.buckets()[bucket_];
      if (cursor_ || !wide_rows_.empty() || bucket.wake.load(std::memory_order_relaxed) <= context.now()) {
        bucket.lock.let_waiters_pass();
        const BucketLock lock(context, bucket);
        spent += wide_rows_.empty() ? reap_segment(context, table) : reap_wide_row(context, table);
      }
      if (!cursor_ && wide_rows_.empty()) ++bucket_;
    }
  }
  *this = {};
  return true;
}

// Looks through the bucket's next segment that is due. Wide rows are left in wide_rows_, to be taken in slices.
size_t Reaper::reap_segment(Context& context, Table& table) {
  Bucket& bucket = table.buckets()[bucket_];
  const Timestamp now = context.now();
  // The pass works out the bucket's time afresh, while writers go on lowering it.
  if (!cursor_) bucket.wake = kNever;
  uint64_t cursor = cursor_.value_or(0);
  cursor_.reset();
  if (bucket.index.empty()) return 1;
  size_t spent = 1;
  for (; bucket.index.wake_time(cursor) > now; ++spent) {
    bucket.wake = std::min(bucket.wake.load(), bucket.index.wake_time(cursor));
    cursor = bucket.index.next_segment(cursor);
    if (cursor == 0) return spent;
  }

  KeyList due;
  Timestamp wake = kNever;
  int64_t rows = 0;
  const uint64_t next = bucket.index.scan(cursor, SIZE_MAX, [&](const Row* row) {
    ++rows;
    const Timestamp time = wake_of(table, bucket, *row);
    if (time > now) {
      wake = std::min(wake, time);
    } else if (row->kind == Row::kWide) {
      wide_rows_.emplace_back(row->key());
    } else {
      due.add(*row);
    }
  });
  wake = std::max(wake, now + rows * kRestMicros);
  bucket.index.wake_time(cursor) = wake;
  bucket.wake = std::min(bucket.wake.load(), wake);
  if (next != 0) cursor_ = next;

  for (const std::string_view key : due.keys) {
    const RowKey at{key, hash_key(key), bucket_};
    if (table.is_database()) {
      const Key expired(context, table, at, Key::kPeek);
    } else {
      RowWriter(context, table, at).erase(all_columns(), {0, 0});
    }
  }
  return spent + static_cast<size_t>(rows) + kChangeCost * due.keys.size();
}

size_t Reaper::reap_wide_row(Context& context, Table& table) {
  const std::string key = wide_rows_.back();
  const RowKey at{key, hash_key(key), bucket_};
  Bucket& bucket = table.bucket(at);
  const auto find_wide = [&]() -> WideRow* {
    const Row* row = bucket.find(at);
    return row != nullptr && row->kind == Row::kWide ? &WideRow::of(*row) : nullptr;
  };

  const std::string from = std::exchange(column_, {});
  if (WideRow* wide = find_wide()) {
    if (from.empty()) wide->wake = kNever;
    if (const auto end = wide->columns.at(wide->columns.rank(from) + kSlice / kChangeCost)) column_ = end->key();
    RangeSet slice;
    slice.select({from, column_.empty() ? end_of_keys() : column_});
    RowWriter(context, table, at).erase(slice, {0, 0});
  }
  if (!column_.empty()) return kSlice;

  wide_rows_.pop_back();
  if (WideRow* wide = find_wide()) {
    wide->wake = std::max(wide->wake, context.now() + static_cast<int64_t>(wide->columns.size()) * kWideRestMicros);
    return kChangeCost * std::min(wide->columns.size(), kSlice);
  }
  return kChangeCost;
}

}  // namespace cellar
