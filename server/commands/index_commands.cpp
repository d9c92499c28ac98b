#include "engine/cells/index_builder.h"
#include "engine/cells/row_operations.h"
#include "server/commands/groups.h"
#include "server/session/session.h"

namespace cellar {
namespace {

// Adds the column's family, as a write would, if the table lacks it.
Status add_family(Session& session, Table& table, std::string_view family) {
  if (table.schema().find(family) != nullptr) return {};
  Schema schema = table.schema();
  schema.set(schema.default_family(family));
  CELLAR_TRY(schema.check());
  session.engine().alter(session.context(), table, std::move(schema));
  return {};
}

// The table is looked up afresh for each slice, since TRUNCATE replaces it.
Result<bool> build_slice(Session& session, const std::string& name, const std::string& column, Reply& reply) {
  Table* table = session.engine().find(name);
  ColumnIndex* index = table != nullptr ? table->index_on(column) : nullptr;
  if (index == nullptr) return error("the index, or its table, was dropped before it was built");
  if (!build_index(session.context(), *table, *index)) return false;
  if (index->state == ColumnIndex::kFailed) {
    return error("column '{}' has a value longer than {} bytes, the most that a bytes index takes",
                 printable(written_name(column)), limits::kIndexedValue);
  }
  reply.ok();
  return true;
}

Status create_index(Session& session, Arguments& args, Reply& reply) {
  const std::string name(args.next());
  Query query;
  const std::string column(CELLAR_TRY(query.use(args.next())));
  const bool numeric = args.take("NUM");
  if (numeric && args.take("NUM")) return given_twice("NUM");
  if (!args.done()) return error("unknown word '{}'; only NUM may follow the column", printable(args.next()));
  Table* table = CELLAR_TRY(open_table(session.context(), name, query));
  if (table == nullptr) return error("no such table '{}'", name);

  ColumnIndex* index = table->index_on(column);
  if (index == nullptr || index->state == ColumnIndex::kFailed) {
    if (table->indexes().size() >= limits::kIndexes) return error("a table has at most {} indexes", limits::kIndexes);
    CELLAR_TRY(add_family(session, *table, family_of(column)));
    session.engine().start_index(session.context(), *table, column, numeric);
  } else if (index->numeric != numeric) {
    return error("column '{}' already has a {} index; CINDEX DROP it first", printable(written_name(column)),
                 index->numeric ? "NUM" : "bytes");
  }
  return session.run_in_slices(reply,
                               [name, column](Session& own, Reply& to) { return build_slice(own, name, column, to); });
}

Status drop(Session& session, Arguments& args, Reply& reply) {
  const std::string_view name = args.next();
  Query query;
  const std::string_view column = CELLAR_TRY(query.name_of(args.next()));
  Table* table = CELLAR_TRY(open_table(session.context(), name, query));
  reply.integer(table != nullptr && session.engine().drop_index(session.context(), *table, column));
  return {};
}

constexpr KeyPositions kIndexedTable = {2, 2, 1};

constexpr CommandSpec kIndexCommands[] = {
    {"cindex|create", -4, kWrite | kDenyOom | kExclusive, acl::kTable, kIndexedTable, create_index,
     "table column [NUM]", "Indexes a column's newest values, by bytes or as numbers, for CSCAN BY."},
    {"cindex|drop", 4, kWrite | kExclusive, acl::kTable, kIndexedTable, drop, "table column",
     "Removes a column's index."},
};

}  // namespace

CommandSpecs index_commands() { return kIndexCommands; }

}  // namespace cellar
