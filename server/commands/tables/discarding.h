#pragma once

#include "engine/core/engine.h"
#include "server/core/arguments.h"

// CTABLE ALTER can discard as much as CTABLE TRUNCATE, and then needs the right to that too.
namespace cellar {

// Whether the change would discard data, now or later, from the table as it is. `table` is null if it is missing.
bool discards(const SchemaChange& change, const Table* table);
// For CommandSpec::discards. A malformed request discards nothing, and its handler says what is wrong with it.
bool alter_discards(const Engine& engine, Arguments::List request);

}  // namespace cellar
