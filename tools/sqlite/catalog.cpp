#include "tools/sqlite/catalog.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "tools/tables/row_scanner.h"

namespace cellar::tools {
namespace {

// SQLite allows 2,000. The rest is room for the key, for columns that a query names, and for joins.
constexpr size_t kMostColumns = 1000;

// Gives out names that differ to SQL, which ignores case: a second "id" becomes "id~2".
class SqlNames {
 public:
  std::string claim(const std::string& wanted) {
    const int claims = ++claims_[lower_case(wanted)];
    return claims == 1 ? wanted : claim(fmt::format("{}~{}", wanted, claims));
  }

 private:
  std::map<std::string, int> claims_;
};

using ColumnTypes = std::map<std::string, ColumnType>;

// Adds the first `most` of the selected columns. Returns why any was left out, or nothing if none was.
Result<std::string_view> add_types(Client& client, const std::string& table, const Words& selectors, size_t most,
                                   ColumnTypes& types) {
  Words command = {"CTABLE", "COLUMNS", table, "COUNT", std::to_string(most + 1)};
  command.insert(command.end(), selectors.begin(), selectors.end());
  const Reply columns = CELLAR_TRY(call(client, command));
  std::string_view left_out;
  for (const Reply& column : columns.elements) {
    if (most-- == 0) return "too many columns for SQL";
    const std::string& name = column.elements.at(0).text;
    if (!is_sql_text(name)) left_out = "columns whose names are not text";
    for (const ColumnType type : {ColumnType::kInteger, ColumnType::kReal, ColumnType::kText}) {
      if (name_of(type) == column.elements.at(2).text && is_sql_text(name)) types[name] = type;
    }
  }
  return left_out;
}

}  // namespace

bool is_sql_text(std::string_view bytes) {
  const auto is_plain = [](char byte) { return static_cast<signed char>(byte) > 0; };
  return std::all_of(bytes.begin(), bytes.end(), is_plain) ||
         (is_utf8(bytes) && bytes.find('\0') == std::string_view::npos);
}

std::string quoted_name(std::string_view name) {
  std::string sql = "\"";
  for (const char c : name) sql.append(c == '"' ? 2 : 1, c);
  return sql + '"';
}

std::string column_definitions(const TableForm& form, const Layout& layout, std::string_view separator) {
  if (form.as_cells) {
    return fmt::format(
        "key TEXT,{0}family TEXT,{0}qualifier TEXT,{0}ts INTEGER,{0}value,{0}PRIMARY KEY(key, family, qualifier, ts)",
        separator);
  }
  std::string sql = "key TEXT PRIMARY KEY";
  for (const SqlColumn& column : layout) {
    sql += fmt::format(",{}{} {}", separator, quoted_name(column.sql_name), upper_case(name_of(column.type)));
  }
  return sql;
}

Result<const std::vector<TableForm>*> Catalog::forms() {
  if (forms_) return &*forms_;
  const Reply tables = CELLAR_TRY(client_.call({"CTABLE", "LIST"}));
  forms_.emplace();
  SqlNames names;
  // A table that is really called x_cells has the first claim to that name.
  for (const bool as_cells : {false, true}) {
    for (const Reply& table : tables.elements) {
      forms_->push_back({names.claim(as_cells ? table.text + "_cells" : table.text), table.text, as_cells});
    }
  }
  std::sort(forms_->begin(), forms_->end(), [](const auto& a, const auto& b) { return a.sql_name < b.sql_name; });
  return &*forms_;
}

Result<const Layout*> Catalog::layout(const std::string& table) {
  if (!layouts_.contains(table)) layouts_.emplace(table, CELLAR_TRY(discover(table)));
  return &layouts_.at(table);
}

Result<Layout> Catalog::discover(const std::string& table) {
  const TableDefinition definition = CELLAR_TRY(TableDefinition::fetch(client_, table));
  ColumnTypes types;
  const std::string_view left_out = needed_.all ? CELLAR_TRY(add_types(client_, table, {}, kMostColumns, types)) : "";
  Words named;
  for (const std::string& name : needed_.named) {
    // A name that no write could have made is not an error here: the column is simply not there.
    const size_t colon = name.find(':');
    if (colon == std::string::npos || name.size() - colon - 1 > limits::kQualifier) continue;
    if (definition.family(name.substr(0, colon)) != nullptr && !types.contains(name)) named.push_back(name);
  }
  if (!named.empty() && (!needed_.all || !left_out.empty())) {
    CELLAR_TRY(add_types(client_, table, named, named.size(), types));
  }
  if (!left_out.empty()) {
    fmt::print(stderr, "Note: table '{0}' has {1}, so it shows only {2} of them; \"{0}_cells\" has them all\n", table,
               left_out, types.size());
  }

  std::map<std::string, bool> index_is_numeric;
  for (const IndexDefinition& index : definition.indexes) {
    index_is_numeric[index.column] = index.numeric;
    // Before its first value, a column is known only by its index.
    if (is_sql_text(index.column) && (needed_.all ? left_out.empty() : needed_.named.contains(index.column))) {
      types.try_emplace(index.column, index.numeric ? ColumnType::kInteger : ColumnType::kText);
    }
  }
  Layout found;
  SqlNames names;
  for (const auto& [name, type] : types) {
    const auto index = index_is_numeric.find(name);
    const bool is_indexed = index != index_is_numeric.end() && index->second == (type != ColumnType::kText);
    found.push_back({name, names.claim(name), type, is_indexed});
  }
  return found;
}

void Catalog::share_suffixes() {
  std::set<std::string> clashing;  // in lower case
  std::map<std::string, std::vector<SqlColumn*>> by_name;
  for (auto& [table, columns] : layouts_) {
    for (SqlColumn& column : columns) {
      if (column.sql_name != column.name) clashing.insert(lower_case(column.name));
      by_name[column.name].push_back(&column);
    }
  }
  SqlNames names;
  // The names that stay as they are come first, so that no suffix makes one of them.
  for (const bool clashes : {false, true}) {
    for (const auto& [name, columns] : by_name) {
      if (clashing.contains(lower_case(name)) != clashes) continue;
      const std::string claimed = names.claim(name);
      for (SqlColumn* column : columns) column->sql_name = clashes ? claimed : name;
    }
  }
}

Result<bool> Catalog::has_blobs(const std::string& table, const std::string& column) {
  if (const auto known = has_blobs_.find({table, column}); known != has_blobs_.end()) return known->second;
  RowScanner beyond_ascii(client_,
                          {.table = table, .rows = {"WHERE", column, "MATCH", "*[^\x01-\x7f]*"}, .columns = {column}});
  for (;;) {
    const Row* row = CELLAR_TRY(beyond_ascii.next());
    if (row == nullptr || !is_sql_text(row->value(column))) return has_blobs_[{table, column}] = row != nullptr;
  }
}

Status Catalog::check_order_with_number(const std::string& table, const std::string& column) {
  if (without_numbers_.contains({table, column})) return {};
  RowScanner scanner(client_, {.table = table, .columns = {column}});
  ColumnTyper typer;
  std::string stray;
  for (bool has_number = false; !has_number || stray.empty();) {
    const Row* row = CELLAR_TRY(scanner.next());
    if (row == nullptr) {
      without_numbers_.insert({table, column});
      return {};
    }
    const std::string_view value = row->value(column);
    has_number |= !value.empty() && ColumnTyper::type_of(value) != ColumnType::kText;
    typer.add(value);
    if (stray.empty() && typer.type() == ColumnType::kText) {
      stray = fmt::format("'{}' in row '{}'", printable(value), printable(row->key));
    }
  }
  return error(
      "cannot compare the order of {0} with a number, since {1} makes it text. Correct that value, compare "
      "CAST({0} AS REAL), or quote the number to compare as text",
      quoted_name(column), stray);
}

}  // namespace cellar::tools
