#pragma once

#include <cellar/v1/cells.h>

#include "embed/core.h"
#include "engine/tables/long_read.h"

// Copying what a query selects from a row.
namespace cellar::v1::detail {

// Empty if the row is too large to read in one slice.
std::optional<std::vector<Cell>> copy_briefly(const RowView& row, const Query& query);
// For such a row.
std::vector<Cell> copy_in_slices(Call& call, RowAddress row, const Query& query);
// Runs a LongRead to its end.
void read_in_slices(Call& call, RowAddress row, const Query& query, LongRead::Consumer& consumer);

}  // namespace cellar::v1::detail
