#pragma once

#include <functional>
#include <map>

#include "tools/sqlite/values.h"
#include "tools/tables/definition.h"

namespace cellar::tools {

struct SqlColumn {
  std::string name;                // family:qualifier
  std::string sql_name;            // the same, with a suffix if it would clash with another in SQL, which ignores case
  uint8_t kinds = 0;               // of the values that were seen
  std::optional<ValueKind> index;  // kNumberKind or kTextKind
};

// The columns of a table's wide form, in order.
struct Layout {
  std::vector<SqlColumn> columns;
  bool saw_all_rows = true;
  bool left_columns_out = false;
};

// What SQL knows of a server. A table declares no columns, so they are found by reading rows.
class Catalog {
 public:
  // `sample_rows` is how many of a table's first rows are searched for columns; 0 is all of them.
  Catalog(Client& client, uint64_t sample_rows) : client_(client), sample_rows_(sample_rows) {}

  Client& client() const { return client_; }
  Result<Words> table_names() const;
  // Reads the table the first time only.
  Result<Layout> layout(const std::string& table);
  // Adds a column that a query named to each layout that missed it, if the table has it. Returns whether any did.
  Result<bool> look_for(const std::string& column);

  // The tables whose layouts may lack columns, because not all their rows were read.
  Words sampled_tables() const;
  // Prints a remark on standard error, the first time that it is made.
  void remark(const std::string& text);

 private:
  Result<Layout> discover(const std::string& table);

  Client& client_;
  uint64_t sample_rows_;
  std::map<std::string, Layout> layouts_;
  Words remarks_;
};

// Gives out names that differ to SQL, which ignores case: a second "id" becomes "id~2".
class SqlNames {
 public:
  std::string claim(const std::string& wanted);

 private:
  std::map<std::string, int> claims_;
};

}  // namespace cellar::tools
