#include "engine/core/partial_loads.h"

namespace cellar {

void PartialLoads::count(const Table& table, const RowKey& at, int change) {
  const ScopedLock lock(mutex_);
  const auto row = rows_.try_emplace(name_of(table, at)).first;
  row->second += change;
  if (row->second == 0) rows_.erase(row);
}

std::unique_ptr<PartialLoads::Value> PartialLoads::take_value(const Table& table, const RowKey& at,
                                                              std::string_view column, Timestamp timestamp) {
  const ScopedLock lock(mutex_);
  auto found = values_.extract({name_of(table, at), std::string(column), timestamp});
  return found ? std::move(found.mapped()) : nullptr;
}

void PartialLoads::keep_value(const Table& table, const RowKey& at, std::string_view column, Timestamp timestamp,
                              std::unique_ptr<Value> value) {
  const ScopedLock lock(mutex_);
  values_[{name_of(table, at), std::string(column), timestamp}] = std::move(value);
}

std::vector<PartialLoads::Name> PartialLoads::unfinished() {
  const ScopedLock lock(mutex_);
  std::vector<Name> names;
  names.reserve(rows_.size());
  for (const auto& [name, count] : rows_) names.push_back(name);
  return names;
}

void PartialLoads::clear() {
  const ScopedLock lock(mutex_);
  rows_.clear();
  values_.clear();
}

}  // namespace cellar
