// The part of Engine that adds and drops indexes.
#include <algorithm>

#include "engine/core/bucket_lock.h"
#include "engine/core/column_index.h"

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

}  // namespace cellar
