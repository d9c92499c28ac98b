#include <algorithm>

#include "engine/tables/column_name.h"
#include "engine/tables/index_builder.h"

namespace cellar {

ColumnIndex& Engine::start_index(Context& context, Table& table, std::string_view column, bool numeric) {
  drop_index(context, table, column);
  listeners_.notify({Effect::kCreateIndex, table});
  may_have_index_builds = true;
  return table.add_index(column, numeric);
}

bool Engine::drop_index(Context& context, Table& table, std::string_view column) {
  auto& indexes = table.indexes_;
  const auto place =
      std::find_if(indexes.begin(), indexes.end(), [&](const auto& other) { return other->column == column; });
  if (place == indexes.end()) return false;
  const Context::AtomicScope scope(context);
  listeners_.notify({Effect::kDropIndex, table});
  const ColumnIndex::State state = (*place)->state;
  if (Buffer* out = (*place)->is_logged ? context.report(Effect::kDropIndex) : nullptr) {
    out->put_varint(table.id());
    out->put_string(column);
  }
  for (Bucket& bucket : table.buckets()) {
    const BucketLock lock(context, bucket);
    bucket.usage.bytes -= (*place)->part(bucket.number).bytes();
  }
  (*place)->room.release();
  reclaimer_.discard(std::move(*place));
  indexes.erase(place);
  table.count_definition();
  return state != ColumnIndex::kFailed;
}

Status Engine::apply_to_index(Context& context, Effect effect, ByteReader& in) {
  const TableId id = in.varint();
  const std::string_view column = in.string();
  const bool numeric = effect == Effect::kCreateIndex && in.varint(1) != 0;
  Table* table = table_by_id(id);
  if (!in.ok() || table == nullptr || column.find('\0') == std::string_view::npos ||
      table->schema().find(family_of(column)) == nullptr) {
    return error("a change to an index of table {} does not fit those before it", id);
  }
  if (effect == Effect::kCreateIndex) {
    // The rows of a large table are left to background work, so that the records after this one need not wait.
    ColumnIndex& index = start_index(context, *table, column, numeric);
    index.is_logged = true;
    Budget budget;
    build_index(context, *table, index, budget);
  } else {
    drop_index(context, *table, column);
  }
  return {};
}

}  // namespace cellar
