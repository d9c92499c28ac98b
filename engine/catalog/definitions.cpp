#include "engine/catalog/definitions.h"

#include "base/text.h"
#include "engine/catalog/alterations.h"
#include "engine/catalog/background_jobs.h"
#include "engine/catalog/row_moves.h"
#include "engine/tables/column_name.h"
#include "engine/tables/index_builder.h"
#include "engine/tables/index_entries.h"
#include "engine/tables/row_operations.h"

namespace cellar {
namespace {

// Adds the column's family, as a write would, if the table lacks it.
Status add_family(Context& context, Table& table, std::string_view family) {
  if (table.schema().find(family) != nullptr) return {};
  Schema schema = table.schema();
  schema.set(schema.default_family(family));
  CELLAR_TRY(schema.check());
  alter_table(context, table, std::move(schema));
  return {};
}

// A job's reservation may have taken memory past the limit. It then evicts before it takes any, except in the middle of
// a transaction or a script.
bool has_room_to_go_on(Context& context, Evictor& evictor) {
  return context.is_exclusive() || evictor.make_room(context) != Evictor::kMoreToDo;
}

Status check_history(const Engine& engine, const Schema& schema, int64_t former_seconds) {
  if (schema.history_seconds == 0 || former_seconds > 0 || engine.can_keep_history) return {};
  return history_needs_log();
}

// Rows move as they are, but the old buckets' hash indexes and lists shrink later than the new ones grow.
Status check_room_to_move(Context& context, const Table& table) {
  constexpr size_t kBytesForEachRow = 16;
  return check_room(context, kBytesForEachRow * BucketStats::of(table).rows, "a change of SALT or BUCKETS");
}

Result<bool> help_move(Context& context, Table& table, Budget& budget) {
  if (table.move() == nullptr) return true;
  return context.is_exclusive() ? Result<bool>(move_rows(context, table, budget)) : Status::retry_exclusively();
}

// The columns whose values `schema` would decompress.
Status select_decompressed(const Table& table, const Schema& schema, Query& query) {
  query.columns.select({"", ""});
  for (const Family& old : table.schema().families) {
    const Family* family = schema.find(old.name);
    if (old.compress && family != nullptr && !family->compress) CELLAR_TRY(query.select_family(old.name));
  }
  query.columns.normalize();
  return {};
}

}  // namespace

Status history_needs_log() { return error("HISTORY needs the log, which is off; see appendonly"); }

Status value_too_long_to_index(std::string_view column) {
  return error("column '{}' has a value longer than {} bytes, the most that a bytes index takes", printable(column),
               limits::kIndexedValue);
}

Result<Table*> named_table(const Engine& engine, std::string_view name) {
  CELLAR_TRY(check_table_name(name));
  return engine.find(name);
}

Result<Table*> existing_table(const Engine& engine, std::string_view name) {
  Table* table = CELLAR_TRY(named_table(engine, name));
  if (table == nullptr) return error("no such table '{}'", name);
  return table;
}

Result<bool> create_table(Context& context, std::string_view name, const SchemaChange& change) {
  Engine& engine = context.engine();
  Schema schema = CELLAR_TRY(change.applied_to({}));
  if (CELLAR_TRY(named_table(engine, name)) != nullptr) return false;
  CELLAR_TRY(check_history(engine, schema, 0));
  engine.add(context, CELLAR_TRY(engine.draft(name, std::move(schema))));
  return true;
}

Result<Table*> rename_table(Context& context, std::string_view from, std::string_view to, bool replaces) {
  Engine& engine = context.engine();
  Table& table = *CELLAR_TRY(existing_table(engine, from));
  Table* replaced = CELLAR_TRY(named_table(engine, to));
  if (replaced == &table) return error("the new name must differ from the old one");
  if (replaced != nullptr && !replaces) return error("table '{}' already exists; say REPLACE to drop it", to);
  const int64_t handed_on = replaced != nullptr ? replaced->schema().history_seconds : 0;
  const int64_t history = handed_on > 0 ? handed_on : table.schema().history_seconds;
  const Context::AtomicScope scope(context);
  if (replaced != nullptr) engine.drop(context, *replaced);
  engine.rename(context, table, to);
  if (history > 0) engine.set_history(context, table, history, HistoryStart::kRenamed);
  return &table;
}

Result<bool> AlterJob::run_slice(Context& context) {
  Engine& engine = context.engine();
  Budget budget;
  if (!altered_) {
    Table& table = *CELLAR_TRY(existing_table(engine, table_));
    Schema schema = CELLAR_TRY(change_.applied_to(table.schema()));
    CELLAR_TRY(check_history(engine, schema, table.schema().history_seconds));
    const bool moves = !schema.has_layout_of(table.schema());
    if (moves && !CELLAR_TRY(help_move(context, table, budget))) return false;
    if (table.changes_limits(schema) && !sweep_table(context, table, budget)) return false;
    if (!CELLAR_TRY(survey(context, table, schema, budget))) return false;
    if (!CELLAR_TRY(ttl_check_.run_slice(context, table, schema, budget))) return false;
    if (!context.is_exclusive()) return Status::retry_exclusively();
    CELLAR_TRY(check_room(context, growth_, "COMPRESS none"));
    if (moves) CELLAR_TRY(check_room_to_move(context, table));
    if (mode_ == JobMode::kOnlyCheck) return true;
    alter_table(context, table, std::move(schema));
    table.sweep_room.add(engine, growth_);
    altered_ = table.handle();
    alterations_ = table.alterations();
  }
  Table* table = engine.table(*altered_);
  if (table == nullptr) return true;
  // A later ALTER would have waited for this one's sweep.
  if (table->alterations() == alterations_) {
    if ((growth_ > 0 && !has_room_to_go_on(context, evictor_)) || !sweep_table(context, *table, budget)) return false;
  }
  return change_.buckets || change_.salt ? help_move(context, *table, budget) : true;
}

// Returns whether it has finished.
Result<bool> AlterJob::survey(Context& context, const Table& table, const Schema& schema, Budget& budget) {
  if (!survey_ || !survey_->is_of(table) || table.alterations() != alterations_) {
    survey_.emplace(table);
    alterations_ = table.alterations();
    growth_ = 0;
  }
  if (context.engine().max_memory == 0) return true;
  Query decompressed;
  CELLAR_TRY(select_decompressed(table, schema, decompressed));
  const auto add_growth = [&](const Row& /*row*/, const Column& column, Timestamp& until) {
    const Timestamp floor = family_floor(schema.find(family_of(column.name)), column, context.now());
    column.for_each({floor, until}, false, [&](const Version& version) {
      if (const LoneVersion* lone = version.lone()) growth_ += lone->bytes_saved();
      until = version.timestamp;
      budget.spend(Budget::kVisit);
      return !budget.is_spent();
    });
    return !budget.is_spent();
  };
  return survey_->run_slice(context, table, decompressed.columns, budget, add_growth);
}

Result<bool> IndexJob::run_slice(Context& context) {
  Budget budget;
  if (!interest_ && !CELLAR_TRY(start(context, budget))) return false;
  if (mode_ == JobMode::kOnlyCheck) return true;
  Table* table = context.engine().find(table_);
  ColumnIndex* index = table != nullptr ? table->index_on(name_) : nullptr;
  if (index == nullptr || index->numeric != numeric_) {
    return error("the index, or its table, was dropped before it was built");
  }
  if (!has_room_to_go_on(context, evictor_) || !build_index(context, *table, *index, budget)) return false;
  if (index->state == ColumnIndex::kFailed) return value_too_long_to_index(column_);
  return true;
}

Result<bool> IndexJob::start(Context& context, Budget& budget) {
  Query query;
  name_ = CELLAR_TRY(query.use(column_));
  Table* table = CELLAR_TRY(open_table(context, table_, query));
  if (table == nullptr) return error("no such table '{}'", table_);

  const ColumnIndex* index = table->index_on(name_);
  const bool is_new = index == nullptr || index->state == ColumnIndex::kFailed;
  if (!is_new && index->numeric != numeric_) {
    return error("column '{}' already has a {} index; CINDEX DROP it first", printable(column_),
                 index->numeric ? "NUM" : "bytes");
  }
  if (is_new && table->indexes().size() >= limits::kIndexes) {
    return error("a table has at most {} indexes", limits::kIndexes);
  }
  if (is_new && !survey(context, *table, budget)) return false;
  if (!context.is_exclusive()) return Status::retry_exclusively();
  if (is_new) CELLAR_TRY(check_room(context, growth_, "the index"));
  if (mode_ == JobMode::kOnlyCheck) return true;
  if (is_new) {
    CELLAR_TRY(add_family(context, *table, family_of(name_)));
    context.engine().start_index(context, *table, name_, numeric_).room.add(context.engine(), growth_);
  }
  interest_ = std::make_shared<bool>();
  table->index_on(name_)->awaited = interest_;
  return true;
}

// Returns whether it has finished.
bool IndexJob::survey(Context& context, const Table& table, Budget& budget) {
  if (!survey_ || !survey_->is_of(table)) {
    survey_.emplace(table);
    growth_ = 0;
  }
  if (context.engine().max_memory == 0) return true;
  Arena arena;
  RangeSet indexed;
  indexed.select({name_, just_after(name_, arena)});
  const ColumnIndex planned(name_, numeric_, 0);
  std::string entry;
  return survey_->run_slice(context, table, indexed, budget,
                            [&](const Row& row, const Column& column, Timestamp& /*until*/) {
                              const std::string_view value = column.at(0).value();
                              budget.spend(value.size());
                              if (!check_indexed_value(planned, value))
                                return true;  // the build fails on it, unless it has gone by then
                              make_index_entry(planned, value, row.key(), entry);
                              growth_ += ColumnIndex::memory_for(entry);
                              return true;
                            });
}

Result<bool> drop_index(Context& context, std::string_view table, std::string_view column) {
  Query query;
  const std::string_view name = CELLAR_TRY(query.name_of(column));
  Table* found = CELLAR_TRY(open_table(context, table, query));
  return found != nullptr && context.engine().drop_index(context, *found, name);
}

}  // namespace cellar
