#include "engine/cells/index_builder.h"

#include "engine/cells/row_view.h"

namespace cellar {
namespace {

constexpr size_t kSliceRows = 256;
constexpr size_t kRowsIndexedAtOnce = 64;

// Indexes a few more rows of a locked bucket. With `checked`, a live value that is too long fails the index.
void index_rows(Context& context, Table& table, ColumnIndex& index, uint32_t number, bool checked) {
  Bucket& bucket = table.buckets()[number];
  std::optional<uint64_t>& cursor = index.part(number).build_cursor;
  std::string entry;
  Column column;
  cursor = bucket.index.scan(*cursor, kRowsIndexedAtOnce, [&](const Row* row) {
    if (!find_column(bucket, *row, index.column, column)) return;
    const std::string_view value = column.at(0).value();
    index.entry_key(value, row->key(), entry);
    index.replace({row->key(), 0, number}, {}, entry, bucket.usage);
    if (checked && !index.admits(value) && RowView(context, table, bucket, row).newest(index.column)) {
      index.state = ColumnIndex::kFailed;
    }
  });
  if (cursor == 0) cursor.reset();
}

void discard_entries(Context& context, Table& table, ColumnIndex& index) {
  for (uint32_t number = 0; number < table.buckets().size(); ++number) {
    Bucket& bucket = table.buckets()[number];
    const BucketLock lock(context, bucket);
    bucket.usage.bytes -= index.part(number).bytes();
    index.part(number).clear();
    index.part(number).build_cursor = 0;
  }
}

}  // namespace

bool build_index(Context& context, Table& table, ColumnIndex& index) {
  size_t spent = 0;
  for (uint32_t number = 0; number < table.buckets().size() && spent < kSliceRows; ++number) {
    Bucket& bucket = table.buckets()[number];
    bucket.lock.let_waiters_pass();
    bool last = false;
    {
      const BucketLock lock(context, bucket);
      while (index.state == ColumnIndex::kBuilding && index.part(number).build_cursor && spent < kSliceRows) {
        spent += std::min(kRowsIndexedAtOnce, bucket.index.size());
        index_rows(context, table, index, number, true);
        last = index.state == ColumnIndex::kBuilding && !index.part(number).build_cursor && --index.parts_to_build == 0;
      }
    }
    if (index.state == ColumnIndex::kFailed) {
      discard_entries(context, table, index);
      break;
    }
    if (!last) continue;
    {
      const Context::Step step(context);
      if (Buffer* out = context.report(Effect::kCreateIndex)) encode_index(table, index, *out);
    }
    index.state = ColumnIndex::kReady;
  }
  return index.state != ColumnIndex::kBuilding;
}

void rebuild_index(Context& context, Table& table, ColumnIndex& index) {
  for (uint32_t number = 0; number < table.buckets().size(); ++number) {
    const BucketLock lock(context, table.buckets()[number]);
    while (index.part(number).build_cursor) index_rows(context, table, index, number, false);
  }
  index.state = ColumnIndex::kReady;
}

void encode_index(const Table& table, const ColumnIndex& index, Buffer& out) {
  out.put_varint(table.id());
  out.put_string(index.column);
  out.put_byte(index.numeric ? 1 : 0);
}

}  // namespace cellar
