#pragma once

#include <map>
#include <unordered_map>

#include "tools/sqlite/plan.h"
#include "tools/sqlite/values.h"

namespace cellar::tools {

// Finds rows by a column's value, in memory. SQLite makes such an index for a join on an ordinary table, but would scan
// a virtual one for each row of the other.
struct AutomaticIndex {
  std::unordered_multimap<std::string, std::string> by_text;
  std::multimap<SqlNumber, std::string> by_number;  // of the values that are numbers, or can be read as such
};

// What the scans of one table share while one statement runs.
class Execution {
 public:
  Execution(sqlite3* database, Catalog& catalog, const SqlTable& table)
      : database_(database), catalog_(catalog), table_(table), running_(running_statements()), numbers_(database) {}

  // False once another statement has started, or the same one again.
  bool is_current() const { return running_ == running_statements(); }

  Catalog& catalog() const { return catalog_; }
  const SqlTable& table() const { return table_; }
  NumberReader& numbers() { return numbers_; }

  // SQLite does not tell a virtual table an operand's affinity, nor the collation of an IN's subquery. These say what
  // is possible: whether anything names a collation, and whether there are ordinary tables, whose numeric columns may
  // hold text.
  Result<bool> may_collate();
  Result<bool> has_ordinary_tables();
  Result<bool> has_row_value_in();

  // True the first time only.
  bool is_first_lookup(int column) { return looked_up_.insert(column).second; }
  // Reads the column the first time. Of the key it keeps only the numbers.
  Result<const AutomaticIndex*> automatic_index(int column);

 private:
  using Running = std::vector<std::pair<sqlite3_stmt*, int>>;  // each with the number of its run

  Running running_statements() const;
  Status read_sql();

  sqlite3* database_;
  Catalog& catalog_;
  const SqlTable& table_;
  Running running_;
  NumberReader numbers_;
  // Of the running statements, and the schemas of the connection's databases.
  bool has_read_sql_ = false;
  bool has_schema_ = false;
  bool may_collate_ = false;
  bool has_row_value_in_ = false;
  std::set<int> looked_up_;
  std::map<int, AutomaticIndex> indexes_;
};

}  // namespace cellar::tools
