#include "engine/catalog/table_copy.h"

#include "engine/catalog/definitions.h"
#include "engine/core/bucket_lock.h"
#include "engine/core/column_index.h"
#include "engine/tables/index_builder.h"
#include "engine/tables/row_writer.h"

namespace cellar {
namespace {

Status check_name_is_free(const Engine& engine, std::string_view name) {
  if (CELLAR_TRY(named_table(engine, name)) != nullptr) {
    return error("table '{}' already exists; copy to another name, and then CTABLE RENAME with REPLACE", name);
  }
  return engine.check_room_for_table();
}

// Hands on a row's live cells, a column at a time.
Status copy_live_cells(Context& context, const Table& table, const Bucket& bucket, const Row& row, TableCopy& copy) {
  Retention retention(table, row, context.now());
  Status outcome;
  for_each_column(bucket, row, all_columns(), false, [&](const Column& column) {
    Arena values;
    std::vector<SavedColumn::Version> versions;
    column.for_each({retention.floor(column)}, false, [&](const Version& version) {
      versions.push_back({version.timestamp, values.copy(version.value())});
      return true;
    });
    const SavedColumn saved{column.name, column.deadline, column.temporary_since, versions};
    if (!versions.empty()) outcome = copy.add(context, row.key(), {&saved, 1});
    return static_cast<bool>(outcome);
  });
  return outcome;
}

}  // namespace

Status CopyRequest::check(Context& context) const {
  Engine& engine = context.engine();
  CELLAR_TRY(check_table_name(from));
  const Table* table = as_of ? nullptr : CELLAR_TRY(existing_table(engine, from));
  CELLAR_TRY(check_name_is_free(engine, to));
  CELLAR_TRY(Schema{.buckets = buckets.value_or(1), .salt = salt.value_or(Salt())}.check());
  if (table != nullptr) return check_room(context, BucketStats::of(*table).bytes, "the copy");
  if (*as_of <= engine.clock().now()) return {};
  return error("ASOF {} is in the future; it takes a past time, in microseconds since 1970", *as_of);
}

Blueprint Blueprint::of(const Table& table) {
  Blueprint blueprint{table.schema(), {}, BucketStats::of(table).bytes};
  for (const auto& index : table.indexes()) {
    if (index->is_logged) blueprint.indexes.emplace_back(index->column, index->numeric);
  }
  return blueprint;
}

Status TableCopy::start(Context& context, Blueprint blueprint) {
  Engine& engine = context.engine();
  Schema& schema = blueprint.schema;
  schema.buckets = request_.buckets.value_or(schema.buckets);
  schema.salt = request_.salt.value_or(schema.salt);
  schema.history_seconds = 0;
  schema.identity = schema.contents = 0;
  CELLAR_TRY(check_name_is_free(engine, request_.to));
  CELLAR_TRY(check_room(context, blueprint.bytes, "the copy"));
  room_.add(engine, blueprint.bytes);

  const Context::AtomicScope scope(context);
  const std::shared_ptr<Table> table = engine.draft_unpublished(std::move(schema));
  table->maker = interest_;
  target_ = table->handle();
  engine.add(context, table);
  for (const auto& [column, numeric] : blueprint.indexes) {
    ColumnIndex& index = engine.start_index(context, *table, column, numeric);
    for (Budget budget; !build_index(context, *table, index, budget);) budget = {};
  }
  return {};
}

Result<Table*> TableCopy::target(const Context& context) const {
  Table* table = context.engine().table(target_);
  if (table == nullptr) return error("the data was replaced before the copy was whole");
  return table;
}

Status TableCopy::add(Context& context, std::string_view row, std::span<const SavedColumn> columns) {
  Table& table = *CELLAR_TRY(target(context));
  const RowKey at = table.locate(row);
  Bucket& bucket = table.bucket(at);
  const BucketLock lock(context, bucket);
  const size_t before = bucket.bytes();
  RowWriter(context, table, at).restore_saved(columns);
  room_.take(std::max(bucket.bytes(), before) - before);
  return {};
}

Status TableCopy::publish(Context& context) {
  Table& table = *CELLAR_TRY(target(context));
  CELLAR_TRY(check_name_is_free(context.engine(), request_.to));
  context.engine().rename(context, table, request_.to);
  room_.release();
  return {};
}

Status copy_table_at_once(Context& context, const CopyRequest& request) {
  const Table& table = *CELLAR_TRY(existing_table(context.engine(), request.from));
  const Context::AtomicScope scope(context);
  TableCopy copy(request);
  CELLAR_TRY(copy.start(context, Blueprint::of(table)));
  // Only a snapshot's thread may want these buckets meanwhile, and it never holds two tables' at once.
  for (Bucket& bucket : table.buckets()) {
    const BucketLock lock(context, bucket);
    bucket.update_order();
    for (auto row = bucket.order.first(); row; row.next()) {
      CELLAR_TRY(copy_live_cells(context, table, bucket, *row.get(), copy));
    }
  }
  return copy.publish(context);
}

Status drop_abandoned_copies(Context& context) {
  for (const auto& [name, table] : Engine::Tables(context.engine().unpublished())) {
    // A cluster keeps track of its own.
    if (table->schema().identity != 0 || !table->maker.expired() || !context.may_remove_expired()) continue;
    if (!context.is_exclusive()) return Status::retry_exclusively();
    context.engine().drop(context, *table);
  }
  return {};
}

}  // namespace cellar
