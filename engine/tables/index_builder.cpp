#include "engine/tables/index_builder.h"

#include "engine/core/bucket_lock.h"
#include "engine/tables/index_entries.h"
#include "engine/tables/row_view.h"

namespace cellar {
namespace {

constexpr size_t kRowsIndexedAtOnce = 8;

// Indexes a few more rows of a locked bucket. A live value that is too long fails an index that is not yet logged.
void index_rows(Context& context, Table& table, ColumnIndex& index, uint32_t number, Budget& budget) {
  Bucket& bucket = table.bucket(number);
  std::optional<uint64_t>& cursor = index.part(number).build_cursor;
  thread_local std::string entry;
  Column column;
  cursor = bucket.index.scan(*cursor, kRowsIndexedAtOnce, [&](const Row* row) {
    budget.spend(Budget::kVisit + row->body_size);
    if (!find_column(bucket, *row, index.column, column)) return;
    const std::string_view value = column.at(0).value();
    if (!index.is_logged && !check_indexed_value(index, value) &&
        RowView(context, table, bucket, row).newest(index.column)) {
      index.state = ColumnIndex::kFailed;
      return;
    }
    make_index_entry(index, value, row->key(), entry);
    index.replace({row->key(), 0, number}, {}, entry, bucket.usage);
    budget.spend(Budget::kChange + value.size());
  });
  if (cursor == 0) cursor.reset();
}

void discard_entries(Context& context, Table& table, ColumnIndex& index) {
  index.room.release();
  for (Bucket& bucket : table.buckets()) {
    const BucketLock lock(context, bucket);
    bucket.usage.bytes -= index.part(bucket.number).bytes();
    context.engine().reclaimer().discard(index.take_part(bucket.number));
  }
}

void finish_build(Context& context, const Table& table, ColumnIndex& index) {
  index.room.release();
  if (!index.is_logged) {
    const Context::AtomicScope scope(context);
    if (Buffer* out = context.report(Effect::kCreateIndex)) {
      out->put_varint(table.id());
      index.encode(*out);
    }
  }
  index.is_logged = true;
  index.state = ColumnIndex::kReady;
}

}  // namespace

bool build_index(Context& context, Table& table, ColumnIndex& index, Budget& budget) {
  for (uint32_t number = 0; number < table.bucket_count() && !budget.is_spent(); ++number) {
    if (table.find_bucket(number) == nullptr) continue;
    Bucket& bucket = table.bucket(number);
    context.let_waiters_pass(bucket);
    bool last = false;
    {
      const BucketLock lock(context, bucket);
      ColumnIndex::Part& part = index.part(number);
      const size_t before = part.bytes();
      while (index.state == ColumnIndex::kBuilding && part.build_cursor && !budget.is_spent()) {
        index_rows(context, table, index, number, budget);
        last = index.state == ColumnIndex::kBuilding && !part.build_cursor && --index.parts_to_build == 0;
      }
      part.update(bucket.usage);
      index.room.take(part.bytes() - before);
    }
    if (index.state == ColumnIndex::kFailed) {
      discard_entries(context, table, index);
      break;
    }
    if (last) finish_build(context, table, index);
  }
  return index.state != ColumnIndex::kBuilding;
}

}  // namespace cellar
