#pragma once

#include "base/budget.h"
#include "engine/core/context.h"

// After a change of SALT or BUCKETS, takes a table's rows to their new buckets, in key order and without copying what
// they own. Each copy of the data does this at its own pace and logs none of it; see Table::Move.
// Each call does a slice under the exclusive lock, and returns whether none is left.
namespace cellar {

bool move_rows(Context& context, Table& table, Budget& budget);
// In any table. Under the shared lock it only says whether none is left.
bool move_rows(Context& context);

}  // namespace cellar
