#pragma once

#include <map>
#include <set>

#include "base/value_types.h"
#include "tools/tables/definition.h"

namespace cellar::tools {

// Whether SQL sees these bytes as text, and not as a blob.
bool is_sql_text(std::string_view bytes);
// In double quotes, as SQL writes a name.
std::string quoted_name(std::string_view name);

struct SqlColumn {
  std::string name;      // family:qualifier
  std::string sql_name;  // the same, with a suffix if it would clash with another in SQL, which ignores case
  ColumnType type = ColumnType::kText;
  bool is_indexed = false;  // in the order of its type
};

// The columns of a table's wide form, in order.
using Layout = std::vector<SqlColumn>;

// One of the two forms of one of the server's tables.
struct TableForm {
  std::string sql_name;
  std::string table;
  bool as_cells = false;
};

// What is known of the one statement that a catalog is for. The defaults suit any number of unknown ones.
struct StatementNeeds {
  // Typing a column means reading all of it, so only these are shown, unless the statement needs all.
  std::set<std::string> named;
  bool all = true;
  bool has_row_value_in = false;  // see tokens.h
};

// What SQL knows of a server. It asks for each fact when that is first needed, and then keeps it.
class Catalog {
 public:
  Catalog(Client& client, StatementNeeds needed) : client_(client), needed_(std::move(needed)) {}

  Client& client() const { return client_; }
  const StatementNeeds& needs() const { return needed_; }
  // In the order of their names in SQL.
  Result<const std::vector<TableForm>*> forms();
  // Types each column from all its rows.
  Result<const Layout*> layout(const std::string& table);
  // Those found so far, by table.
  const std::map<std::string, Layout>& layouts() const { return layouts_; }
  // Makes a column that has a suffix in one of those layouts have the same in all.
  void share_suffixes();

  // Whether a text column has values that SQL sees as blobs.
  Result<bool> has_blobs(const std::string& table, const std::string& column);
  // Fails, naming a value that makes the column text, if it also has numbers. Comparing the order of such a column with
  // a number would compare text, in which 9 is more than 100.
  Status check_order_with_number(const std::string& table, const std::string& column);

  // WHERE clauses that every row must pass which the catalog's one statement could use, if it reads only one table.
  Words statement_tests;
  // A scan's tests go with every page, so a longer list is left to SQLite.
  static constexpr size_t kMostTestWords = 1000;

 private:
  using Place = std::pair<std::string, std::string>;  // a table and a column

  Result<Layout> discover(const std::string& table);

  Client& client_;
  StatementNeeds needed_;
  std::optional<std::vector<TableForm>> forms_;
  std::map<std::string, Layout> layouts_;
  std::map<Place, bool> has_blobs_;
  std::set<Place> without_numbers_;
};

// A form's columns as CREATE TABLE lists them, with `separator` after each comma.
std::string column_definitions(const TableForm& form, const Layout& layout, std::string_view separator);

}  // namespace cellar::tools
