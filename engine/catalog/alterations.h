#pragma once

#include "engine/core/context.h"

// The changes that start a sweep. A table can be only so many of them behind, so these may first have to finish the
// sweep that is under way. They need the exclusive lock.
namespace cellar {

// Gives a table a new definition, and drops the indexes on the families that it loses.
void alter_table(Context& context, Table& table, Schema schema);

// Takes the engine's clock back to `time`. What has expired stays expired.
void return_clock(Context& context, Timestamp time);

}  // namespace cellar
