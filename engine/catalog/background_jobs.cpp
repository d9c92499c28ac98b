#include "engine/catalog/background_jobs.h"

#include "engine/catalog/row_moves.h"
#include "engine/core/bucket_lock.h"
#include "engine/core/effect_decoder.h"
#include "engine/redis/key.h"
#include "engine/tables/index_builder.h"
#include "engine/tables/row_writer.h"

namespace cellar {
namespace {

constexpr size_t kRowsAtOnce = 64;

// A segment or a wide row rests for this long, for each row or column in it, before it is looked through again.
constexpr int64_t kRestMicros = 500;
constexpr int64_t kWideRestMicros = 10;
// Another shard may yet put off the deadline of a row that is on its way here.
constexpr int64_t kForeignRestMicros = kMicrosPerSecond;

// Sweeps a few more rows of a locked bucket, and returns whether it has reached the end.
bool sweep_rows(Context& context, Table& table, uint32_t number, CellPosition& position, Budget& budget) {
  Bucket& bucket = table.bucket(number);
  bucket.update_order();
  // The keys are copied out, since sweeping moves and removes rows.
  Arena arena;
  std::vector<std::string_view> stale;
  const bool recodes = table.recodes();
  auto row = bucket.order.lower_bound(position.row);
  for (size_t seen = 0; row && seen < kRowsAtOnce; ++seen, row.next()) {
    prefetch(row.ahead(8), 2 * kCacheLine);
    if (recodes || !table.is_swept(*row.get())) stale.push_back(arena.copy(row->key()));
  }
  const std::string_view next = row ? arena.copy(row->key()) : "";
  for (const std::string_view key : stale) {
    if (key != position.row) position = {std::string(key)};
    if (budget.is_spent() || !RowEditor(context, table, {key, hash_key(key), number}).sweep(position, budget))
      return false;
    budget.spend(Budget::kChange);
  }
  budget.spend(kRowsAtOnce * Budget::kVisit);
  position = {std::string(next)};
  return next.empty();
}

// The same for a database, whose only alterations are returns of the clock. As in a table, every copy of the data
// removes the same keys by itself, so nothing is reported.
bool sweep_keys(Context& context, Table& database, uint32_t number, uint64_t& cursor, Budget& budget) {
  Bucket& bucket = database.bucket(number);
  if (bucket.usage.deadlines == 0 && bucket.expiring_hashes == 0) return true;
  Arena arena;
  std::vector<std::string_view> expired;
  std::vector<std::string_view> hashes;
  cursor = bucket.index.scan(cursor, kRowsAtOnce, [&](Row* row) {
    budget.spend(Budget::kVisit);
    if (row->has_deadline && expired_before_return(database, *row)) {
      expired.push_back(arena.copy(row->key()));
    } else if (first_field_deadline_of(*row) != kNever) {
      hashes.push_back(arena.copy(row->key()));
    } else {
      row->rules_mark = database.rules_mark();
    }
  });
  for (const std::string_view key : expired) {
    const RowKey at{key, hash_key(key), number};
    Row* row = bucket.find(at);
    context.preserve(database, at, row);
    bucket.remove(at, row);
    budget.spend(Budget::kChange + key.size());
  }
  context.engine().expired_keys += expired.size();
  for (const std::string_view key : hashes) {
    const RowKey at{key, hash_key(key), number};
    sweep_fields(context, database, at, bucket.find(at));
    budget.spend(Budget::kChange + key.size());
  }
  return cursor == 0;
}

// When a hash next loses a field to expiry.
Timestamp next_field_expiry_of(const Bucket& bucket, const Row& row) {
  return bucket.expiring_hashes == 0 ? kNever : passes_at(first_field_deadline_of(row));
}

// Removes a key that has expired, or some of its fields that have. Returns whether any such are left.
bool expire_key(Context& context, Table& database, const RowKey& at, Budget& budget) {
  Bucket& bucket = database.bucket(at);
  Key key(context, database, at, Key::kPeek);
  const auto next_expiry = [&] { return key.exists() ? next_field_expiry_of(bucket, key.row()) : kNever; };
  if (next_expiry() <= context.now() && context.may_remove_expired()) {
    key.expire_fields();
    budget.spend(Budget::kUnknown + Budget::kLoggedByte * context.scratch.size());
    if (next_expiry() <= context.now()) return true;
  }
  if (key.exists()) bucket.schedule_expiry(at, std::min(next_expiry(), passes_at(key.deadline())));
  return false;
}

}  // namespace

Timestamp next_expiry_of(const Table& table, const Bucket& bucket, const Row& row) {
  if (table.is_database()) return passes_at(deadline_of(row));
  if (row.kind == Row::kWide) return WideRow::of(row).next_expiry;
  Retention retention(table, 0);
  Timestamp next_expiry = kNever;
  for_each_column(bucket, row, all_columns(), false, [&](const Column& column) {
    next_expiry = std::min(next_expiry, retention.next_expiry(column));
    return true;
  });
  return next_expiry;
}

bool sweep_table(Context& context, Table& table, Budget& budget) {
  for (uint32_t number = 0; number < table.bucket_count() && table.needs_sweep() && !budget.is_spent(); ++number) {
    if (table.find_bucket(number) == nullptr) continue;
    Bucket& bucket = table.bucket(number);
    context.let_waiters_pass(bucket);
    const BucketLock lock(context, bucket);
    const size_t before = bucket.bytes();
    for (auto& keys = bucket.deferred_rows; !keys.empty(); keys.pop_back(), --table.deferred_rows) {
      if (!RowEditor(context, table, {keys.back(), hash_key(keys.back()), number}).advance_deferred(budget)) break;
    }
    if (table.buckets_to_sweep == 0) continue;
    std::optional<Table::SweepPosition>& position = table.sweep_positions[number];
    while (position && !budget.is_spent()) {
      const bool ended = table.is_database() ? sweep_keys(context, table, number, position->cursor, budget)
                                             : sweep_rows(context, table, number, position->cell, budget);
      if (!ended) continue;
      position.reset();
      if (--table.buckets_to_sweep == 0) table.sweep_room.release();
    }
    table.sweep_room.take(std::max(bucket.bytes(), before) - before);
  }
  return !table.needs_sweep();
}

bool sweep_tables(Context& context) {
  Engine& engine = context.engine();
  if (!engine.may_have_sweeps) return true;
  Budget budget;
  for (const auto& [id, table] : engine.everything()) {
    if (!sweep_table(context, *table, budget)) return false;
  }
  engine.may_have_sweeps = false;
  // Another thread may have deferred a change in a table that the loop had passed.
  const auto needs_sweep = [](const auto& entry) { return entry.second->needs_sweep(); };
  if (std::none_of(engine.everything().begin(), engine.everything().end(), needs_sweep)) return true;
  engine.may_have_sweeps = true;
  return false;
}

void sweep_before_applying(Context& context, std::string_view record) {
  const std::optional<EffectHead> head = first_effect(record);
  if (!head || head->kind != Effect::kDefineTable) return;
  ByteReader in(record.substr(RecordHeader::kSize));
  EffectHead::read(in);
  in.string();
  const Result<Schema> schema = Schema::decode(in);
  for (const TableId id = head->table; schema; context.release()) {
    context.hold(GlobalLock::kShared);
    Table* table = context.engine().table_by_id(id);
    if (table == nullptr) return;
    Budget budget;
    if (!table->can_start_sweep()) {
      sweep_table(context, *table, budget);
    } else if (table->move() != nullptr && !schema->has_layout_of(table->schema())) {
      context.hold(GlobalLock::kExclusive);
      move_rows(context);
    } else {
      return;
    }
  }
}

bool build_indexes(Context& context) {
  Engine& engine = context.engine();
  if (!engine.may_have_index_builds) return true;
  Budget budget;
  bool found = false;
  for (const auto& [id, table] : engine.everything()) {
    for (const auto& index : table->indexes()) {
      found |= index->state == ColumnIndex::kBuilding;
      if (index->state != ColumnIndex::kBuilding || !index->awaited.expired()) continue;
      // Finishing one that the log lacks is a write.
      if (!index->is_logged && !context.may_remove_expired()) continue;
      if (!build_index(context, *table, *index, budget)) return false;
    }
  }
  if (!found) engine.may_have_index_builds = false;
  return true;
}

bool ActiveExpiry::run_slice(Context& context) {
  Engine& engine = context.engine();
  const bool is_under_way = table_ != TableHandle();
  if ((!is_under_way && engine.next_expiry.time() > context.now()) || !context.may_remove_expired()) return true;
  const auto& tables = engine.everything();
  Budget budget;
  for (auto at = tables.lower_bound(table_.id); at != tables.end(); ++at) {
    Table& table = *at->second;
    if (table.handle() != table_) {
      if (table.next_expiry.time() > context.now()) continue;
      *this = {};
      table_ = table.handle();
    }
    if (!run_slice_in(context, table, budget)) return false;
    table.next_expiry.clear();
    for (const Bucket& bucket : table.buckets()) table.next_expiry.lower(bucket.next_expiry.time());
  }
  engine.next_expiry.clear();
  for (const auto& [id, table] : tables) engine.next_expiry.lower(table->next_expiry.time());
  *this = {};
  return true;
}

// Returns whether it has reached the end of the table.
bool ActiveExpiry::run_slice_in(Context& context, Table& table, Budget& budget) {
  while (bucket_ < table.bucket_count()) {
    if (budget.is_spent()) return false;
    Bucket* bucket = table.find_bucket(bucket_);
    if (bucket != nullptr && (cursor_ || !due_.empty() || bucket->next_expiry.time() <= context.now())) {
      context.let_waiters_pass(*bucket);
      const BucketLock lock(context, *bucket);
      if (due_.empty()) find_due(context, table, budget);
      while (!due_.empty() && !budget.is_spent()) expire_row(context, table, budget);
    }
    if (!cursor_ && due_.empty()) ++bucket_;
  }
  return true;
}

// Looks through the bucket's next segment that is due.
void ActiveExpiry::find_due(Context& context, Table& table, Budget& budget) {
  Bucket& bucket = table.bucket(bucket_);
  const Timestamp now = context.now();
  // The pass works out the bucket's time afresh, while writers go on lowering it.
  if (!cursor_) bucket.next_expiry.clear();
  uint64_t cursor = cursor_.value_or(0);
  cursor_.reset();
  if (bucket.index.empty()) return;
  while (bucket.index.next_expiry(cursor) > now) {
    bucket.next_expiry.lower(bucket.index.next_expiry(cursor));
    cursor = bucket.index.next_segment(cursor);
    if (cursor == 0) return;
    budget.spend(Budget::kVisit);
    if (budget.is_spent()) {
      cursor_ = cursor;
      return;
    }
  }

  Timestamp next_expiry = kNever;
  int64_t rows = 0;
  const uint64_t next = bucket.index.scan(cursor, SIZE_MAX, [&](const Row* row) {
    ++rows;
    budget.spend(Budget::kVisit + row->size());
    const Timestamp time = std::min(next_expiry_of(table, bucket, *row), next_field_expiry_of(bucket, *row));
    if (time > now) {
      next_expiry = std::min(next_expiry, time);
    } else if (!context.engine().owns(table, row->key())) {
      next_expiry = std::min(next_expiry, now + kForeignRestMicros);
    } else {
      due_.emplace_back(row->key());
    }
  });
  next_expiry = std::max(next_expiry, now + rows * kRestMicros);
  bucket.index.next_expiry(cursor) = next_expiry;
  bucket.next_expiry.lower(next_expiry);
  if (next != 0) cursor_ = next;
}

// Removes what has expired in the last row that is due, or in part of it if it is a wide row or a large hash.
void ActiveExpiry::expire_row(Context& context, Table& table, Budget& budget) {
  const std::string& key = due_.back();
  const RowKey at{key, hash_key(key), bucket_};
  Bucket& bucket = table.bucket(at);
  const auto find_wide = [&]() -> WideRow* {
    const Row* row = bucket.find(at);
    return row != nullptr && row->kind == Row::kWide ? &WideRow::of(*row) : nullptr;
  };

  if (find_wide() != nullptr && !RowEditor(context, table, at).advance_deferred(budget)) return;
  const std::string from = std::exchange(column_, {});
  const size_t before = bucket.bytes();
  if (table.is_database()) {
    if (expire_key(context, table, at, budget)) return;
  } else if (WideRow* wide = find_wide()) {
    if (from.empty()) wide->next_expiry = kNever;
    column_ = end_of_piece(*bucket.find(at), from);
    RangeSet piece;
    piece.select({from, column_.empty() ? end_of_keys() : column_});
    RowWriter(context, table, at).erase(piece, {0, 0});
    budget.spend(Budget::kUnknown + Budget::kLoggedByte * (from.size() + column_.size()));
    if (wide = find_wide(); wide != nullptr && column_.empty()) {
      wide->first_expiry = wide->next_expiry;
      wide->next_expiry =
          std::max(wide->next_expiry, context.now() + static_cast<int64_t>(wide->columns.size()) * kWideRestMicros);
    }
  } else {
    RowWriter(context, table, at).erase(all_columns(), {0, 0});
  }
  budget.spend(Budget::kChange + Budget::kLoggedByte * key.size() +
               std::min(before - bucket.bytes(), Budget::kUnknown));
  if (column_.empty()) due_.pop_back();
}

}  // namespace cellar
