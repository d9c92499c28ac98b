#include "tools/sqlite/catalog.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "tools/tables/row_scanner.h"

namespace cellar::tools {
namespace {

// SQLite allows 2,000. The rest is room for the key, for columns that a query names, and for joins.
constexpr size_t kMostColumns = 1000;
constexpr size_t kSampleBytes = 64 * limits::kMiB;

bool can_be_named(std::string_view column) { return is_utf8(column) && column.find('\0') == std::string_view::npos; }

void name_columns(Layout& layout) {
  std::sort(layout.columns.begin(), layout.columns.end(),
            [](const SqlColumn& a, const SqlColumn& b) { return a.name < b.name; });
  SqlNames names;
  for (SqlColumn& column : layout.columns) column.sql_name = names.claim(column.name);
}

}  // namespace

std::string SqlNames::claim(const std::string& wanted) {
  const int claims = ++claims_[lower_case(wanted)];
  return claims == 1 ? wanted : claim(fmt::format("{}~{}", wanted, claims));
}

Result<Words> Catalog::table_names() const {
  Words names;
  for (Reply& name : CELLAR_TRY(client_.call({"CTABLE", "LIST"})).elements) names.push_back(std::move(name.text));
  return names;
}

Result<Layout> Catalog::layout(const std::string& table) {
  if (!layouts_.contains(table)) layouts_.emplace(table, CELLAR_TRY(discover(table)));
  return layouts_.at(table);
}

Result<Layout> Catalog::discover(const std::string& table) {
  Layout layout;
  std::map<std::string, SqlColumn> found;
  for (const IndexDefinition& index : CELLAR_TRY(TableDefinition::fetch(client_, table)).indexes) {
    if (can_be_named(index.column)) found[index.column].index = index.numeric ? kNumberKind : kTextKind;
  }
  RowScanner scanner(client_, {.table = table});
  for (uint64_t rows = 0, bytes = 0;; ++rows) {
    const Row* row = CELLAR_TRY(scanner.next());
    if (row == nullptr) break;
    layout.saw_all_rows = sample_rows_ == 0 || (rows < sample_rows_ && bytes < kSampleBytes);
    if (!layout.saw_all_rows) break;
    for (const Cell& cell : row->cells) {
      bytes += cell.value.size();
      auto column = found.find(cell.column);
      if (column == found.end() && found.size() < kMostColumns && can_be_named(cell.column)) {
        column = found.try_emplace(cell.column).first;
      }
      if (column != found.end()) column->second.kinds |= SqlValue::of(cell.value).kind;
      layout.left_columns_out |= column == found.end();
    }
  }
  if (layout.left_columns_out) {
    remark(fmt::format("table '{0}' has {1}, so it shows only {2} of them; \"{0}_cells\" has them all", table,
                       found.size() < kMostColumns ? "columns whose names are not text" : "too many columns for SQL",
                       found.size()));
  }
  for (auto& [name, column] : found) {
    column.name = name;
    layout.columns.push_back(std::move(column));
  }
  name_columns(layout);
  return layout;
}

Result<bool> Catalog::look_for(const std::string& column) {
  bool added = false;
  for (auto& [table, layout] : layouts_) {
    const auto is_it = [&](const SqlColumn& known) { return known.name == column; };
    if (layout.saw_all_rows && !layout.left_columns_out) continue;
    if (std::any_of(layout.columns.begin(), layout.columns.end(), is_it)) continue;
    // A family that no write could have made is not an error here: the column is simply not there.
    if (CELLAR_TRY(TableDefinition::fetch(client_, table)).family(column.substr(0, column.find(':'))) == nullptr)
      continue;
    RowScanner scanner(client_, {.table = table, .columns = {column}, .keys_only = true, .first_page = 1});
    if (CELLAR_TRY(scanner.next()) == nullptr) continue;
    layout.columns.push_back({.name = column});
    name_columns(layout);
    added = true;
  }
  return added;
}

Words Catalog::sampled_tables() const {
  Words tables;
  for (const auto& [table, layout] : layouts_) {
    if (!layout.saw_all_rows) tables.push_back(table);
  }
  return tables;
}

void Catalog::remark(const std::string& text) {
  if (std::find(remarks_.begin(), remarks_.end(), text) != remarks_.end()) return;
  remarks_.push_back(text);
  fmt::print(stderr, "Note: {}\n", text);
}

}  // namespace cellar::tools
