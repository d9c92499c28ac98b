#include "cluster/catalog.h"

#include <vector>

#include "engine/catalog/alterations.h"
#include "engine/catalog/definitions.h"
#include "engine/tables/index_builder.h"

namespace cellar::cluster {
namespace {

void add_index(Context& context, Table& table, std::string_view column, bool is_numeric) {
  ColumnIndex& index = context.engine().start_index(context, table, column, is_numeric);
  for (Budget budget; BucketStats::of(table).rows == 0 && !build_index(context, table, index, budget);) budget = {};
}

class CatalogApplier {
 public:
  CatalogApplier(Context& context, const View& view, FunctionRef<Status()> admit)
      : context_(context), engine_(context.engine()), view_(view), admit_(admit) {
    for (const auto& [name, record] : view.tables) names_[record->schema.identity] = name;
  }

  Status run() {
    // A rename may have to wait for another to free its name. Changes come one at a time, so there is no cycle.
    for (bool has_renamed = true; std::exchange(has_renamed, false);) {
      for (const std::shared_ptr<Table>& table : tables()) has_renamed |= CELLAR_TRY(rename(*table));
    }
    for (const std::shared_ptr<Table>& table : tables()) {
      if (!is_doomed(*table)) continue;
      CELLAR_TRY(admit_());
      engine_.drop(context_, *table);
    }
    for (const auto& [name, record] : view_.tables) {
      CELLAR_TRY(define(name, record->schema));
      CELLAR_TRY(index(*engine_.find_any(name), *record));
    }
    return {};
  }

 private:
  std::vector<std::shared_ptr<Table>> tables() const {
    std::vector<std::shared_ptr<Table>> all;
    for (const auto& [id, table] : engine_.everything()) {
      if (!table->is_database()) all.push_back(table);
    }
    return all;
  }

  // A table with no identity came with a server's own data, and is known by its name.
  bool is_doomed(const Table& table) const {
    return table.schema().identity != 0 && !names_.contains(table.schema().identity);
  }

  Result<bool> rename(Table& table) {
    const auto found = names_.find(table.schema().identity);
    if (found == names_.end() || found->second == table.name()) return false;
    const Table* holder = engine_.find_any(found->second);
    if (holder != nullptr && !is_doomed(*holder)) return false;
    CELLAR_TRY(admit_());
    if (table.is_unpublished()) {
      if (holder != nullptr) engine_.drop(context_, *engine_.find_any(found->second));
      engine_.rename(context_, table, found->second);
    } else {
      CELLAR_TRY(rename_table(context_, std::string(table.name()), found->second, true));
    }
    return true;
  }

  Status define(const std::string& name, const Schema& schema) {
    Table* table = engine_.find_any(name);
    if (table != nullptr && table->schema() == schema) return {};
    CELLAR_TRY(admit_());
    if (table == nullptr) {
      engine_.add(context_, engine_.draft_agreed(name, schema));
      return {};
    }
    const Schema& own = table->schema();
    if (own.identity != 0 && own.identity != schema.identity)
      return error("table '{}' is not the one that etcd has", name);
    const Context::AtomicScope scope(context_);
    if (own.identity != 0 && own.contents != schema.contents) engine_.truncate(context_, *table);
    alter_table(context_, *engine_.find_any(name), schema);
    return {};
  }

  Status index(Table& table, const TableRecord& record) {
    for (const auto& built : std::vector(table.indexes())) {
      const auto wanted = record.indexes.find(built->column);
      if (wanted != record.indexes.end() && wanted->second == built->numeric) continue;
      CELLAR_TRY(admit_());
      engine_.drop_index(context_, table, built->column);
    }
    for (const auto& [column, is_numeric] : record.indexes) {
      if (table.index_on(column) != nullptr) continue;
      CELLAR_TRY(admit_());
      add_index(context_, table, column, is_numeric);
    }
    return {};
  }

  Context& context_;
  Engine& engine_;
  const View& view_;
  FunctionRef<Status()> admit_;
  std::map<uint64_t, std::string> names_;  // by identity
};

}  // namespace

Catalog catalog_of(const Engine& engine) {
  Catalog catalog;
  for (const auto& [name, table] : engine.tables()) {
    TableRecord& record = catalog[name] = {table->schema()};
    for (const auto& index : table->indexes()) {
      if (index->is_logged) record.indexes[index->column] = index->numeric;
    }
  }
  return catalog;
}

Status apply_catalog(Context& context, const View& view, FunctionRef<Status()> admit) {
  return CatalogApplier(context, view, admit).run();
}

Buffer snapshot_header(const Catalog& catalog, const std::map<std::string, std::string>& libraries, Timestamp time) {
  Engine engine;
  Context context(engine);
  context.hold(GlobalLock::kExclusive);
  for (const auto& [name, record] : catalog) {
    engine.add(context, engine.draft_with_id(record.schema.contents, name, record.schema));
    for (const auto& [column, is_numeric] : record.indexes) add_index(context, *engine.find(name), column, is_numeric);
  }
  for (const auto& [name, source] : libraries) engine.set_library(context, name, source);
  Buffer header;
  header.put_fixed(time);
  header.put_fixed(Scope::kEngine);
  engine.describe(header, [](const Table& /*any*/) { return true; });
  return header;
}

}  // namespace cellar::cluster
