#pragma once

#include "engine/cells/column_index.h"
#include "engine/context.h"

namespace cellar {

// Indexes about a quarter of a millisecond's worth of a table's existing rows, under the gate, and returns whether the
// build has ended: the index is then ready, and reported, or has failed. Any number of threads may help.
bool build_index(Context& context, Table& table, ColumnIndex& index);

// Indexes them all and makes the index ready, for one that is known to have been built before.
void rebuild_index(Context& context, Table& table, ColumnIndex& index);

// The fields of Effect::kCreateIndex.
void encode_index(const Table& table, const ColumnIndex& index, Buffer& out);

}  // namespace cellar
