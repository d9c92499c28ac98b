#pragma once

#include <map>
#include <string>
#include <tuple>

#include "base/mutex.h"
#include "engine/core/table.h"

namespace cellar {

class Context;
class LoneVersion;

// The rows of a snapshot that is being loaded of which only some parts have come. Thread-safe.
class PartialLoads {
 public:
  // Counts a kBeginParts as 1 and a kEndParts as -1. They may come in either order.
  void count(const Table& table, const RowKey& at, int change);

  // A large value, which joins its row only once all of it has come.
  struct Release {
    void operator()(LoneVersion* version) const;
  };
  struct Value {
    std::unique_ptr<LoneVersion, Release> version;
    size_t filled = 0;
  };
  // Its version is null if no part has come yet.
  Value take_value(const Table& table, const RowKey& at, std::string_view column, Timestamp timestamp);
  void keep_value(const Table& table, const RowKey& at, std::string_view column, Value value);

  // Erases the rows that lack parts, since part of a row would pass for the whole. It needs the exclusive lock.
  void erase_unfinished(Context& context);
  void clear();

 private:
  using Name = std::tuple<TableId, uint32_t, std::string>;

  static Name name_of(const Table& table, const RowKey& at) { return {table.id(), at.bucket, std::string(at.key)}; }

  Mutex mutex_;
  std::map<Name, int64_t> rows_ GUARDED_BY(mutex_);
  std::map<std::tuple<Name, std::string, Timestamp>, Value> values_ GUARDED_BY(mutex_);
};

}  // namespace cellar
