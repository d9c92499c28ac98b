#pragma once

#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "base/mutex.h"
#include "engine/core/table.h"

namespace cellar {

// The rows of a snapshot that is being loaded of which only some parts have come. Thread-safe.
class PartialLoads {
 public:
  // A table's id, a bucket and a key.
  using Name = std::tuple<TableId, uint32_t, std::string>;

  // Counts a kBeginParts as 1 and a kEndParts as -1. They may come in either order.
  void count(const Table& table, const RowKey& at, int change);

  // The start of a large value, which joins its row only once all of it has come. The data model derives from this.
  struct Value {
    virtual ~Value() = default;
  };
  // Null if no part has come yet.
  std::unique_ptr<Value> take_value(const Table& table, const RowKey& at, std::string_view column, Timestamp timestamp);
  void keep_value(const Table& table, const RowKey& at, std::string_view column, Timestamp timestamp,
                  std::unique_ptr<Value> value);

  // The rows that still lack parts.
  std::vector<Name> unfinished();
  void clear();

 private:
  static Name name_of(const Table& table, const RowKey& at) { return {table.id(), at.bucket, std::string(at.key)}; }

  Mutex mutex_;
  std::map<Name, int64_t> rows_ GUARDED_BY(mutex_);
  std::map<std::tuple<Name, std::string, Timestamp>, std::unique_ptr<Value>> values_ GUARDED_BY(mutex_);
};

}  // namespace cellar
