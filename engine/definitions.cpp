#include "engine/definitions.h"

#include "base/text.h"
#include "engine/cells/column_name.h"
#include "engine/cells/index_builder.h"
#include "engine/cells/row_operations.h"
#include "engine/upkeep.h"

namespace cellar {
namespace {

// Adds the column's family, as a write would, if the table lacks it.
Status add_family(Context& context, Table& table, std::string_view family) {
  if (table.schema().find(family) != nullptr) return {};
  Schema schema = table.schema();
  schema.set(schema.default_family(family));
  CELLAR_TRY(schema.check());
  context.engine().alter(context, table, std::move(schema));
  return {};
}

}  // namespace

Result<Table*> named_table(const Engine& engine, std::string_view name) {
  CELLAR_TRY(check_table_name(name));
  return engine.find(name);
}

Result<Table*> existing_table(const Engine& engine, std::string_view name) {
  Table* table = CELLAR_TRY(named_table(engine, name));
  if (table == nullptr) return error("no such table '{}'", name);
  return table;
}

Result<bool> create_table(Context& context, std::string_view name, const Schema& base, const SchemaChange& change) {
  Engine& engine = context.engine();
  Schema schema = CELLAR_TRY(change.applied_to(base));
  if (CELLAR_TRY(named_table(engine, name)) != nullptr) return false;
  engine.add(context, CELLAR_TRY(engine.draft(name, std::move(schema))));
  return true;
}

Result<TableId> start_alter(Context& context, std::string_view name, const SchemaChange& change) {
  Table& table = *CELLAR_TRY(existing_table(context.engine(), name));
  context.engine().alter(context, table, CELLAR_TRY(change.applied_to(table.schema())));
  return table.id();
}

bool continue_alter(Context& context, TableId id) {
  Table* table = context.engine().table_by_id(id);
  return table == nullptr || sweep_table(context, *table);
}

Result<IndexBuild> IndexBuild::start(Context& context, std::string_view table, std::string_view column, bool numeric) {
  Query query;
  const std::string_view name = CELLAR_TRY(query.use(column));
  Table* found = CELLAR_TRY(open_table(context, table, query));
  if (found == nullptr) return error("no such table '{}'", table);

  const ColumnIndex* index = found->index_on(name);
  if (index == nullptr || index->state == ColumnIndex::kFailed) {
    if (found->indexes().size() >= limits::kIndexes) return error("a table has at most {} indexes", limits::kIndexes);
    CELLAR_TRY(add_family(context, *found, family_of(name)));
    context.engine().start_index(context, *found, name, numeric);
  } else if (index->numeric != numeric) {
    return error("column '{}' already has a {} index; CINDEX DROP it first", printable(column),
                 index->numeric ? "NUM" : "bytes");
  }
  const auto interest = std::make_shared<bool>();
  found->index_on(name)->awaited = interest;
  return IndexBuild{std::string(table), std::string(name), interest};
}

Result<bool> IndexBuild::step(Context& context) const {
  Table* found = context.engine().find(table);
  ColumnIndex* index = found != nullptr ? found->index_on(column) : nullptr;
  if (index == nullptr) return error("the index, or its table, was dropped before it was built");
  if (!build_index(context, *found, *index)) return false;
  if (index->state == ColumnIndex::kFailed) {
    return error("column '{}' has a value longer than {} bytes, the most that a bytes index takes",
                 printable(written_name(column)), limits::kIndexedValue);
  }
  return true;
}

Result<bool> drop_index(Context& context, std::string_view table, std::string_view column) {
  Query query;
  const std::string_view name = CELLAR_TRY(query.name_of(column));
  Table* found = CELLAR_TRY(open_table(context, table, query));
  return found != nullptr && context.engine().drop_index(context, *found, name);
}

}  // namespace cellar
