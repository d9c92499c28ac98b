#pragma once

#include <map>
#include <mutex>
#include <string>
#include <tuple>

#include "engine/table.h"

namespace cellar {

// The rows of a snapshot that is being loaded of which only some parts have come. Thread-safe.
class PartialLoads {
 public:
  // Counts a kBeginParts as 1 and a kEndParts as -1. They may come in either order.
  void count(const Table& table, const RowKey& at, int change);
  // Erases the rows that lack parts, since part of a row would pass for the whole. It needs the exclusive gate.
  void erase_unfinished(Context& context);
  void clear();

 private:
  using Name = std::tuple<TableId, uint32_t, std::string>;

  std::mutex mutex_;
  std::map<Name, int64_t> rows_;
};

}  // namespace cellar
