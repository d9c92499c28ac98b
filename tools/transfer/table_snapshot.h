#pragma once

#include "tools/tables/definition.h"
#include "tools/transfer/saved_cell.h"

namespace cellar::tools::transfer {

// Reads a table as it is at one instant, through CDUMP, and returns the definition that it had then. `rows` are row
// clauses. Each live cell is visited once, in no certain order.
Result<TableDefinition> read_table_snapshot(Client& client, const std::string& table, const Words& rows,
                                            SavedCellVisitor visit);

}  // namespace cellar::tools::transfer
