#pragma once

#include "tools/sqlite/api.h"
#include "tools/sqlite/catalog.h"

// Pushing a query down to the server. SQLite tests every row again, so a plan may let through too many rows, and must
// never hold back one that SQLite would have kept.
namespace cellar::tools {

// The columns of a table's _cells form. The key is also the first of the wide form, before those of its Layout.
enum CellsColumn : uint8_t { kKeyColumn, kFamilyColumn, kQualifierColumn, kTimeColumn, kValueColumn };

// A table as SQL sees it.
struct SqlTable {
  const SqlColumn& column(int position) const { return layout[static_cast<size_t>(position) - 1]; }

  bool is_text(int position) const {
    return position == kKeyColumn || (as_cells ? position < kTimeColumn : column(position).type == ColumnType::kText);
  }

  std::string name;  // on the server
  bool as_cells = false;
  Layout layout;  // of the wide form
  Words families;
  int64_t bytes = 0;  // that it takes on the server
};

struct Plan {
  // One of SQLite's constraints, whose operand comes when the scan starts.
  struct Term {
    bool operator==(const Term&) const = default;

    int column = 0;
    unsigned char op = 0;
    bool is_constant = false;
    bool is_list = false;  // of IN
  };

  bool operator==(const Plan&) const = default;

  std::vector<Term> terms;
  Words columns;  // of the wide form, those that the query uses
  bool uses_key = false;
  // At most one of these two is set.
  std::optional<size_t> lookup;  // the equality that gives the keys of the rows to read
  int by = 0;                    // the column in whose index's order to scan, or 0
  bool reversed = false;
  // The columns of a GROUP BY that is done here, each with whether it is in descending order.
  std::vector<std::pair<int, bool>> grouping;
};

// Chooses a plan, and tells SQLite its cost and its description.
Plan make_plan(const SqlTable& table, const StatementNeeds& statement, sqlite3_index_info& query);

}  // namespace cellar::tools
