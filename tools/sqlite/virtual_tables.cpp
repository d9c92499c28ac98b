#include "tools/sqlite/virtual_tables.h"

#include <algorithm>

#include "tools/sqlite/api.h"
#include "tools/sqlite/plan.h"

namespace cellar::tools {
namespace {

// What a module was registered with. Each SQL table is a module, so that none needs CREATE VIRTUAL TABLE.
struct Source {
  std::shared_ptr<Catalog> catalog;
  std::string table;
  bool as_cells = false;
};

struct VirtualTable : sqlite3_vtab {
  std::shared_ptr<Catalog> catalog;
  SqlTable table;
  std::vector<Plan> plans;  // by idxNum
};

void give_text(sqlite3_context* result, std::string_view text) {
  sqlite3_result_text64(result, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

void give_value(sqlite3_context* result, std::string_view bytes) {
  const SqlValue value = SqlValue::of(bytes);
  if (value.kind == kTextKind) return give_text(result, bytes);
  if (value.kind == kBlobKind) return sqlite3_result_blob64(result, bytes.data(), bytes.size(), SQLITE_TRANSIENT);
  value.is_integer ? sqlite3_result_int64(result, value.integer) : sqlite3_result_double(result, value.real);
}

class Cursor : public sqlite3_vtab_cursor {
 public:
  explicit Cursor(VirtualTable& owner) : sqlite3_vtab_cursor{}, owner_(owner) {}

  Status start(const Plan& plan, sqlite3_value** operands) {
    Fetch fetch = make_fetch(owner_.table, plan, operands);
    row_ = nullptr;
    keys_.reset();
    take_key_ = true;
    if (fetch.has_numeric_key) {
      owner_.catalog->remark(
          "a key is text, and a column's number never equals text; join on key = CAST(column AS TEXT)");
    }
    if (fetch.matches_nothing) return {};
    reversed_ = plan.reversed;
    if (fetch.needs_other_keys) {
      ScanRequest keys = fetch.scan;
      keys.columns.clear();
      keys.keys_only = true;
      keys_.emplace(owner_.catalog->client(), std::move(keys));
    }
    values_.emplace(owner_.catalog->client(), std::move(fetch.scan));
    with_values_ = CELLAR_TRY(values_->next());
    return next_row();
  }

  Status next() {
    if (owner_.table.as_cells && ++cell_ < row_->cells.size()) return {};
    if (row_ == with_values_) with_values_ = CELLAR_TRY(values_->next());
    return next_row();
  }

  bool at_end() const { return row_ == nullptr; }

  void give(sqlite3_context* result, int column) const {
    if (column == kKeyColumn) return give_text(result, row_->key);
    if (!owner_.table.as_cells) {
      const std::string& name = owner_.table.column(column).name;
      for (const Cell& cell : row_->cells) {
        if (cell.column == name) return give_value(result, cell.value);
      }
      return;
    }
    const Cell& cell = row_->cells[cell_];
    const std::string_view name = cell.column;
    switch (column) {
      case kFamilyColumn: return give_text(result, name.substr(0, name.find(':')));
      case kQualifierColumn: return give_text(result, name.substr(name.find(':') + 1));
      case kTimeColumn: return sqlite3_result_int64(result, cell.timestamp);
      default: return give_value(result, cell.value);
    }
  }

 private:
  // Merges the rows that have values with the keys of all rows.
  Status next_row() {
    cell_ = 0;
    row_ = with_values_;
    if (!keys_) return {};
    if (take_key_) bare_ = CELLAR_TRY(keys_->next());
    const int order = bare_ == nullptr ? 1
                      : with_values_ == nullptr
                          ? -1
                          : (reversed_ ? with_values_->key.compare(bare_->key) : bare_->key.compare(with_values_->key));
    take_key_ = order <= 0;
    if (order < 0) row_ = bare_;
    return {};
  }

  VirtualTable& owner_;
  std::optional<RowScanner> values_;
  std::optional<RowScanner> keys_;
  bool reversed_ = false;
  bool take_key_ = true;
  const Row* with_values_ = nullptr;
  const Row* bare_ = nullptr;
  const Row* row_ = nullptr;  // one of those two
  size_t cell_ = 0;
};

int report(const Status& status, char*& message) {
  if (status) return SQLITE_OK;
  sqlite3_free(message);
  message = sqlite3_mprintf("%s", std::string(status.message()).c_str());
  return SQLITE_ERROR;
}

// Value columns have no type: a numeric one would make SQLite read '007' as 7 when it compares.
std::string declaration(const SqlTable& table) {
  if (table.as_cells) {
    return "CREATE TABLE x(key TEXT, family TEXT, qualifier TEXT, ts INTEGER, value,"
           " PRIMARY KEY(key, family, qualifier, ts)) WITHOUT ROWID";
  }
  std::string sql = "CREATE TABLE x(key TEXT PRIMARY KEY";
  for (const SqlColumn& column : table.layout.columns) {
    sql += ", \"";
    for (const char c : column.sql_name) sql.append(c == '"' ? 2 : 1, c);
    sql += '"';
  }
  return sql + ") WITHOUT ROWID";
}

Status open_table(sqlite3* database, const Source& source, sqlite3_vtab*& opened) {
  SqlTable table{source.table, source.as_cells};
  if (source.as_cells) {
    for (FamilyDefinition& family :
         CELLAR_TRY(TableDefinition::fetch(source.catalog->client(), source.table)).families) {
      table.families.push_back(std::move(family.name));
    }
  } else {
    table.layout = CELLAR_TRY(source.catalog->layout(source.table));
  }
  if (sqlite3_declare_vtab(database, declaration(table).c_str()) != SQLITE_OK) {
    return error("cannot show table '{}': {}", source.table, sqlite3_errmsg(database));
  }
  opened = new VirtualTable{{}, source.catalog, std::move(table)};
  return {};
}

int choose_plan(sqlite3_vtab* base, sqlite3_index_info* query) {
  auto& self = *static_cast<VirtualTable*>(base);
  Plan plan = make_plan(self.table, *query);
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
          static_cast<Cursor*>(cursor)->give(result, column);
          return SQLITE_OK;
        },
};

}  // namespace

Result<Words> add_virtual_tables(sqlite3* database, const std::shared_ptr<Catalog>& catalog) {
  const Words tables = CELLAR_TRY(catalog->table_names());
  SqlNames names;
  Words added;
  // A table that is really called x_cells has the first claim to that name.
  for (const bool as_cells : {false, true}) {
    for (const std::string& table : tables) {
      added.push_back(names.claim(as_cells ? table + "_cells" : table));
      sqlite3_create_module_v2(database, added.back().c_str(), &kModule, new Source{catalog, table, as_cells},
                               [](void* source) { destroy<Source>(source); });
    }
  }
  std::sort(added.begin(), added.end());
  return added;
}

}  // namespace cellar::tools
