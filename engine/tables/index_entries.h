#pragma once

#include "engine/core/column_index.h"
#include "engine/tables/query.h"

// How a cell's value becomes an entry of an index, whose bytes sort as the values do.
namespace cellar {

// Makes `entry` the key for this value and row; empty if the value is left out of the index.
void make_index_entry(const ColumnIndex& index, std::string_view value, std::string_view row_key, std::string& entry);
// Fails for a value too long to be written to the indexed column.
Status check_indexed_value(const ColumnIndex& index, std::string_view value);
// Narrows `entries` to where rows that pass the query's predicates on the indexed column can be.
void narrow_index_scan(const ColumnIndex& index, const Query& query, RangeSet& entries, Arena& arena);

}  // namespace cellar
