#pragma once

#include "base/budget.h"
#include "engine/cells/column_index.h"
#include "engine/context.h"

namespace cellar {

// Indexes a slice of a table's existing rows, under the gate, and returns whether the build has ended: the index is
// then ready and logged, or has failed. Any number of threads may help.
bool build_index(Context& context, Table& table, ColumnIndex& index, Budget& budget);

// The fields of Effect::kCreateIndex.
void encode_index(const Table& table, const ColumnIndex& index, Buffer& out);

}  // namespace cellar
