#include "engine/upkeep.h"

#include "engine/cells/index_builder.h"
#include "engine/cells/row_writer.h"
#include "engine/types/key.h"

namespace cellar {
namespace {

constexpr size_t kRowsAtOnce = 16;
constexpr size_t kColumnsAtOnce = 128;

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

bool sweep_table(Context& context, Table& table, Budget& budget) {
  for (uint32_t number = 0; number < table.buckets().size() && table.buckets_to_sweep > 0 && !budget.is_spent();
       ++number) {
    Bucket& bucket = table.buckets()[number];
    bucket.lock.let_waiters_pass();
    const BucketLock lock(context, bucket);
    const size_t before = bucket.bytes();
    while (bucket.sweep_cursor && !budget.is_spent()) {
      KeyList stale;
      bucket.sweep_cursor = bucket.index.scan(*bucket.sweep_cursor, kRowsAtOnce, [&](const Row* row) {
        if (!table.is_swept(*row)) stale.add(*row);
      });
      for (const std::string_view key : stale.keys) RowEditor(context, table, {key, hash_key(key), number}).sweep();
      budget.spend(Budget::kChange * stale.keys.size());
      if (bucket.sweep_cursor == 0) {
        bucket.sweep_cursor.reset();
        if (--table.buckets_to_sweep == 0) table.sweep_room.release();
      }
    }
    table.sweep_room.take(std::max(bucket.bytes(), before) - before);
  }
  return table.buckets_to_sweep == 0;
}

bool sweep_tables(Context& context) {
  Budget budget;
  const auto& tables = context.engine().tables();
  return std::all_of(tables.begin(), tables.end(),
                     [&](const auto& entry) { return sweep_table(context, *entry.second, budget); });
}

bool build_indexes(Context& context) {
  Budget budget;
  for (const auto& [name, table] : context.engine().tables()) {
    for (const auto& index : table->indexes()) {
      if (index->state != ColumnIndex::kBuilding || !index->awaited.expired()) continue;
      // Finishing one that the log lacks is a write.
      if (!index->is_logged && !context.may_remove_expired()) continue;
      if (!build_index(context, *table, *index, budget)) return false;
    }
  }
  return true;
}

bool Reaper::step(Context& context) {
  if (!context.may_remove_expired()) return true;
  const auto& tables = context.engine().everything();
  Budget budget;
  for (auto at = tables.lower_bound(table_.id); at != tables.end(); ++at) {
    Table& table = *at->second;
    if (table.handle() != table_) {
      *this = {};
      table_ = table.handle();
    }
    while (bucket_ < table.buckets().size()) {
      if (budget.is_spent()) return false;
      Bucket& bucket = table.buckets()[bucket_];
      if (cursor_ || !due_.empty() || bucket.wake.load(std::memory_order_relaxed) <= context.now()) {
        bucket.lock.let_waiters_pass();
        const BucketLock lock(context, bucket);
        if (due_.empty()) find_due(context, table, budget);
        while (!due_.empty() && !budget.is_spent()) reap_row(context, table, budget);
      }
      if (!cursor_ && due_.empty()) ++bucket_;
    }
  }
  *this = {};
  return true;
}

// Looks through the bucket's next segment that is due.
void Reaper::find_due(Context& context, Table& table, Budget& budget) {
  Bucket& bucket = table.buckets()[bucket_];
  const Timestamp now = context.now();
  // The pass works out the bucket's time afresh, while writers go on lowering it.
  if (!cursor_) bucket.wake = kNever;
  uint64_t cursor = cursor_.value_or(0);
  cursor_.reset();
  if (bucket.index.empty()) return;
  while (bucket.index.wake_time(cursor) > now) {
    bucket.wake = std::min(bucket.wake.load(), bucket.index.wake_time(cursor));
    cursor = bucket.index.next_segment(cursor);
    if (cursor == 0) return;
    budget.spend(Budget::kVisit);
    if (budget.is_spent()) {
      cursor_ = cursor;
      return;
    }
  }

  Timestamp wake = kNever;
  int64_t rows = 0;
  const uint64_t next = bucket.index.scan(cursor, SIZE_MAX, [&](const Row* row) {
    ++rows;
    budget.spend(Budget::kVisit + row->size());
    const Timestamp time = wake_of(table, bucket, *row);
    if (time > now) {
      wake = std::min(wake, time);
    } else {
      due_.emplace_back(row->key());
    }
  });
  wake = std::max(wake, now + rows * kRestMicros);
  bucket.index.wake_time(cursor) = wake;
  bucket.wake = std::min(bucket.wake.load(), wake);
  if (next != 0) cursor_ = next;
}

// Removes what has expired in the last row that is due, or in some of its columns if it is wide.
void Reaper::reap_row(Context& context, Table& table, Budget& budget) {
  const std::string& key = due_.back();
  const RowKey at{key, hash_key(key), bucket_};
  Bucket& bucket = table.bucket(at);
  const auto find_wide = [&]() -> WideRow* {
    const Row* row = bucket.find(at);
    return row != nullptr && row->kind == Row::kWide ? &WideRow::of(*row) : nullptr;
  };

  const std::string from = std::exchange(column_, {});
  const size_t before = bucket.bytes();
  if (table.is_database()) {
    const Key expired(context, table, at, Key::kPeek);
  } else if (WideRow* wide = find_wide()) {
    if (from.empty()) wide->wake = kNever;
    if (const auto end = wide->columns.at(wide->columns.rank(from) + kColumnsAtOnce)) column_ = end->key();
    RangeSet piece;
    piece.select({from, column_.empty() ? end_of_keys() : column_});
    RowWriter(context, table, at).erase(piece, {0, 0});
    budget.spend(kColumnsAtOnce * Budget::kVisit + Budget::kLoggedByte * (from.size() + column_.size()));
    if (wide = find_wide(); wide != nullptr && column_.empty()) {
      wide->wake = std::max(wide->wake, context.now() + static_cast<int64_t>(wide->columns.size()) * kWideRestMicros);
    }
  } else {
    RowWriter(context, table, at).erase(all_columns(), {0, 0});
  }
  budget.spend(Budget::kChange + Budget::kLoggedByte * key.size() +
               std::min(before - bucket.bytes(), Budget::kUnknown));
  if (column_.empty()) due_.pop_back();
}

}  // namespace cellar
