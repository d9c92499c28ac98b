#include "engine/catalog/partial_loads.h"

#include "engine/redis/key.h"
#include "engine/tables/row_writer.h"

namespace cellar {

void PartialLoads::count(const Table& table, const RowKey& at, int change) {
  const ScopedLock lock(mutex_);
  const auto row = rows_.try_emplace(name_of(table, at)).first;
  row->second += change;
  if (row->second == 0) rows_.erase(row);
}

void PartialLoads::Release::operator()(LoneVersion* version) const { version->release(); }

PartialLoads::Value PartialLoads::take_value(const Table& table, const RowKey& at, std::string_view column,
                                             Timestamp timestamp) {
  const ScopedLock lock(mutex_);
  auto found = values_.extract({name_of(table, at), std::string(column), timestamp});
  return found ? std::move(found.mapped()) : Value();
}

void PartialLoads::keep_value(const Table& table, const RowKey& at, std::string_view column, Value value) {
  const ScopedLock lock(mutex_);
  const Timestamp timestamp = value.version->timestamp();
  values_[{name_of(table, at), std::string(column), timestamp}] = std::move(value);
}

void PartialLoads::erase_unfinished(Context& context) {
  ScopedLock rows_lock(mutex_);
  const auto unfinished = std::exchange(rows_, {});
  rows_lock.unlock();
  for (const auto& [name, count] : unfinished) {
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
  const ScopedLock lock(mutex_);
  rows_.clear();
  values_.clear();
}

}  // namespace cellar
