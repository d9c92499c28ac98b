#pragma once

#include "tools/sqlite/catalog.h"
#include "tools/tables/row_scanner.h"

struct sqlite3_index_info;
struct sqlite3_value;

// Pushing a query down to the server. SQLite tests every row again, so a plan may let through too many rows, and must
// never hold back one that SQLite would have kept.
namespace cellar::tools {

// The columns of a table's _cells form. The key is also the first of the wide form, before those of its Layout.
enum CellsColumn : uint8_t { kKeyColumn, kFamilyColumn, kQualifierColumn, kTimeColumn, kValueColumn };

// A table as SQL sees it.
struct SqlTable {
  const SqlColumn& column(int position) const { return layout.columns[static_cast<size_t>(position) - 1]; }

  std::string name;  // on the server
  bool as_cells = false;
  Layout layout;   // of the wide form
  Words families;  // of the _cells form
};

struct Plan {
  // One of SQLite's constraints, whose operand comes when the scan starts.
  struct Term {
    bool operator==(const Term&) const = default;

    int column = 0;
    unsigned char op = 0;
    bool is_constant = false;
  };

  bool operator==(const Plan&) const = default;

  std::vector<Term> terms;
  std::optional<Words> columns;  // all, when there is no list
  int by = 0;                    // the column whose index is to be used, or 0
  bool reversed = false;
};

// Chooses a plan, and tells SQLite its cost and its description.
Plan make_plan(const SqlTable& table, sqlite3_index_info& query);

struct Fetch {
  ScanRequest scan;
  // The scan leaves out rows that lack all of its columns, and the query needs their keys.
  bool needs_other_keys = false;
  bool matches_nothing = false;
  // A join gave a number to compare with the key, which SQLite may not take to equal any text.
  bool has_numeric_key = false;
};

// `operands` has one for each term.
Fetch make_fetch(const SqlTable& table, const Plan& plan, sqlite3_value** operands);

}  // namespace cellar::tools
