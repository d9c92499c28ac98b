#include "engine/partial_loads.h"

#include "engine/cells/row_writer.h"
#include "engine/types/key.h"

namespace cellar {

void PartialLoads::count(const Table& table, const RowKey& at, int change) {
  const std::lock_guard lock(mutex_);
  const auto row = rows_.try_emplace({table.id(), at.bucket, std::string(at.key)}).first;
  row->second += change;
  if (row->second == 0) rows_.erase(row);
}

void PartialLoads::erase_unfinished(Context& context) {
  for (const auto& [name, count] : rows_) {
    const auto& [id, bucket, key] = name;
    Table* found = context.engine().table_by_id(id);
    if (found == nullptr) continue;
    Table& table = *found;
    const RowKey at{key, hash_key(key), bucket};
    const BucketLock lock(context, table.bucket(at));
    table.is_database() ? void(Key(context, table, at, Key::kWrite).erase())
                        : RowWriter(context, table, at).erase_row();
  }
  clear();
}

void PartialLoads::clear() {
  const std::lock_guard lock(mutex_);
  rows_.clear();
}

}  // namespace cellar
