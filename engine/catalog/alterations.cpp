#include "engine/catalog/alterations.h"

#include "engine/catalog/background_jobs.h"
#include "engine/catalog/row_moves.h"
#include "engine/core/column_index.h"
#include "engine/tables/column_name.h"

namespace cellar {
namespace {

void make_way_for_sweep(Context& context, Table& table) {
  for (Budget budget; !table.can_start_sweep(); budget = {}) sweep_table(context, table, budget);
}

}  // namespace

void alter_table(Context& context, Table& table, Schema schema) {
  const Context::AtomicScope scope(context);
  for (Budget budget; !schema.has_layout_of(table.schema()) && !move_rows(context, table, budget);) budget = {};
  if (table.changes_limits(schema)) make_way_for_sweep(context, table);
  for (const auto& index : std::vector(table.indexes())) {
    if (schema.find(family_of(index->column)) == nullptr) context.engine().drop_index(context, table, index->column);
  }
  context.engine().redefine(context, table, std::move(schema));
}

void return_clock(Context& context, Timestamp time) {
  const Context::AtomicScope scope(context);
  for (const auto& [id, table] : context.engine().everything()) {
    if (BucketStats::of(*table).rows > 0) make_way_for_sweep(context, *table);
  }
  context.engine().rewind(context, time);
}

}  // namespace cellar
