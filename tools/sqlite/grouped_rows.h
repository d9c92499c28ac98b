#pragma once

#include "tools/sqlite/plan.h"
#include "tools/sqlite/values.h"
#include "tools/tables/row_scanner.h"

namespace cellar::tools {

// A scan's rows in the order that a GROUP BY wants. It hashes the rows and sorts only the groups, which takes a small
// part of the time that SQLite needs to sort every row.
class GroupedRows {
 public:
  // Reads the whole scan.
  static Result<GroupedRows> read(RowScanner& scanner, const SqlTable& table, const Plan& plan, NumberReader& numbers);

  // The next row, valid until the next call; null at the end. It has a cell for each of the plan's columns.
  const Row* next();

 private:
  Buffer rows_;                 // for each, its key if the query uses that, and its values
  std::vector<size_t> starts_;  // of those, in the groups' order
  size_t next_ = 0;
  bool has_keys_ = false;
  Row row_;
};

}  // namespace cellar::tools
