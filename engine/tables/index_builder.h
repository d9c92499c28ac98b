#pragma once

#include "base/budget.h"
#include "engine/core/column_index.h"
#include "engine/core/context.h"

namespace cellar {

// Indexes a slice of a table's existing rows, under the global lock, and returns whether the build has ended: the index
// is then ready and logged, or has failed. Any number of threads may help.
bool build_index(Context& context, Table& table, ColumnIndex& index, Budget& budget);

}  // namespace cellar
