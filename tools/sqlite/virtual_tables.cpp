#include "tools/sqlite/virtual_tables.h"

#include <algorithm>

#include "tools/sqlite/fetch.h"
#include "tools/sqlite/grouped_rows.h"

namespace cellar::tools {
namespace {

// What a module was registered with. Each SQL table is a module, so that none needs CREATE VIRTUAL TABLE.
struct Source {
  std::shared_ptr<Catalog> catalog;
  TableForm form;
};

struct VirtualTable : sqlite3_vtab {
  // A subquery opens its next cursor before it closes the last, so the cursors keep this for the whole statement.
  std::shared_ptr<Execution> join_execution() {
    std::shared_ptr<Execution> current = execution.lock();
    if (!current || !current->is_current())
      execution = current = std::make_shared<Execution>(database, *catalog, table);
    return current;
  }

  sqlite3* database;
  std::shared_ptr<Catalog> catalog;
  SqlTable table;
  std::vector<Plan> plans;  // by idxNum
  std::weak_ptr<Execution> execution;
};

class Cursor : public sqlite3_vtab_cursor {
 public:
  explicit Cursor(VirtualTable& owner)
      : sqlite3_vtab_cursor{}, table_(owner.table), execution_(owner.join_execution()) {}

  Status start(const Plan& plan, sqlite3_value** operands) {
    row_ = nullptr;
    rows_.emplace(execution_->catalog().client(), CELLAR_TRY(make_fetch(*execution_, plan, operands)));
    grouped_.reset();
    if (!plan.grouping.empty()) grouped_ = CELLAR_TRY(GroupedRows::read(*rows_, table_, plan, execution_->numbers()));
    return next();
  }

  Status next() {
    if (table_.as_cells && row_ != nullptr && ++cell_ < row_->cells.size()) return {};
    cell_ = 0;
    row_ = grouped_ ? grouped_->next() : CELLAR_TRY(rows_->next());
    return {};
  }

  bool at_end() const { return row_ == nullptr; }

  Status give(sqlite3_context* result, int column) {
    if (column == kKeyColumn) {
      give_text(result, row_->key);
      return {};
    }
    if (!table_.as_cells) return give_newest(result, table_.column(column));
    const Cell& cell = row_->cells[cell_];
    const std::string_view name = cell.column;
    switch (column) {
      case kFamilyColumn: give_text(result, name.substr(0, name.find(':'))); break;
      case kQualifierColumn: give_text(result, name.substr(name.find(':') + 1)); break;
      case kTimeColumn: sqlite3_result_int64(result, cell.timestamp); break;
      default: return give_untyped(result, cell.value, execution_->numbers());
    }
    return {};
  }

 private:
  // Columns are mostly asked for in order, so the search starts where the last one ended.
  std::string_view newest(const std::string& column) {
    for (size_t left = row_->cells.size(); left > 0; --left) {
      if (cell_ == row_->cells.size()) cell_ = 0;
      const Cell& cell = row_->cells[cell_++];
      if (same_bytes(cell.column, column)) return cell.value;
    }
    return {};
  }

  Status give_newest(sqlite3_context* result, const SqlColumn& column) {
    const std::string_view value = newest(column.name);
    if (column.type == ColumnType::kText) {
      give_bytes(result, value);
    } else if (!CELLAR_TRY(give_number(result, value, column.type, execution_->numbers()))) {
      return changed_type(column.name, row_->key, value);
    }
    return {};
  }

  const SqlTable& table_;
  std::shared_ptr<Execution> execution_;
  std::optional<RowScanner> rows_;
  std::optional<GroupedRows> grouped_;
  const Row* row_ = nullptr;
  size_t cell_ = 0;
};

int report(const Status& status, char*& message) {
  if (status) return SQLITE_OK;
  sqlite3_free(message);
  message = sqlite3_mprintf("%s", std::string(status.message()).c_str());
  return SQLITE_ERROR;
}

Status open_table(sqlite3* database, const Source& source, sqlite3_vtab*& opened) {
  const TableForm& form = source.form;
  const TableDefinition definition = CELLAR_TRY(TableDefinition::fetch(source.catalog->client(), form.table));
  SqlTable table{.name = form.table, .as_cells = form.as_cells, .bytes = definition.bytes};
  for (const FamilyDefinition& family : definition.families) table.families.push_back(family.name);
  if (!form.as_cells) table.layout = *CELLAR_TRY(source.catalog->layout(form.table));
  const std::string sql = fmt::format("CREATE TABLE x({}) WITHOUT ROWID", column_definitions(form, table.layout, " "));
  if (sqlite3_declare_vtab(database, sql.c_str()) != SQLITE_OK) {
    return error("cannot show table '{}': {}", form.table, sqlite3_errmsg(database));
  }
  opened = new VirtualTable{{}, database, source.catalog, std::move(table)};
  return {};
}

int choose_plan(sqlite3_vtab* base, sqlite3_index_info* query) {
  auto& self = *static_cast<VirtualTable*>(base);
  Plan plan = make_plan(self.table, self.catalog->needs(), *query);
  const auto known = std::find(self.plans.begin(), self.plans.end(), plan);
  query->idxNum = static_cast<int>(known - self.plans.begin());
  if (known == self.plans.end()) self.plans.push_back(std::move(plan));
  return SQLITE_OK;
}

template <typename Owned, typename Base>
int destroy(Base* base) {
  delete static_cast<Owned*>(base);
  return SQLITE_OK;
}

// With no xCreate a module is a table by itself, and with no xUpdate it is read-only.
const sqlite3_module kModule = {
    .xConnect =
        [](sqlite3* database, void* source, int /*count*/, const char* const* /*arguments*/, sqlite3_vtab** opened,
           char** failure) { return report(open_table(database, *static_cast<Source*>(source), *opened), *failure); },
    .xBestIndex = choose_plan,
    .xDisconnect = destroy<VirtualTable>,
    .xOpen =
        [](sqlite3_vtab* table, sqlite3_vtab_cursor** opened) {
          *opened = new Cursor(*static_cast<VirtualTable*>(table));
          return SQLITE_OK;
        },
    .xClose = destroy<Cursor>,
    .xFilter =
        [](sqlite3_vtab_cursor* cursor, int plan, const char* /*description*/, int /*count*/,
           sqlite3_value** operands) {
          auto& table = *static_cast<VirtualTable*>(cursor->pVtab);
          return report(static_cast<Cursor*>(cursor)->start(table.plans[static_cast<size_t>(plan)], operands),
                        table.zErrMsg);
        },
    .xNext =
        [](sqlite3_vtab_cursor* cursor) {
          return report(static_cast<Cursor*>(cursor)->next(), cursor->pVtab->zErrMsg);
        },
    .xEof = [](sqlite3_vtab_cursor* cursor) { return static_cast<Cursor*>(cursor)->at_end() ? 1 : 0; },
    .xColumn =
        [](sqlite3_vtab_cursor* cursor, sqlite3_context* result, int column) {
          return report(static_cast<Cursor*>(cursor)->give(result, column), cursor->pVtab->zErrMsg);
        },
};

}  // namespace

Status add_virtual_tables(sqlite3* database, const std::shared_ptr<Catalog>& catalog) {
  for (const TableForm& form : *CELLAR_TRY(catalog->forms())) {
    sqlite3_create_module_v2(database, form.sql_name.c_str(), &kModule, new Source{catalog, form},
                             [](void* source) { destroy<Source>(source); });
  }
  return {};
}

}  // namespace cellar::tools
