#pragma once

#include "tools/tables/row_scanner.h"
#include "tools/transfer/input/json.h"

// A dump is JSON Lines: a header with the table's definition, the rows, and a trailer that counts their cells, so that
// a dump which was cut short is noticed. docs/export.md describes it; every release must read what earlier ones wrote.
namespace cellar::tools::transfer {

bool is_dump_header(std::string_view line);

void append_dump_header(const std::string& name, const TableDefinition& table, std::string& out);
Result<TableDefinition> read_dump_header(const Json& header);

// Writes a line with the first of `cells`, so that no line is needlessly long, and returns the rest.
std::span<const Cell> append_dump_row(std::string_view key, std::span<const Cell> cells, std::string& out);
Result<Row> read_dump_row(const Json& line);

void append_dump_trailer(uint64_t rows, uint64_t cells, std::string& out);
// The number of cells, if the line is a trailer.
std::optional<int64_t> read_dump_trailer(const Json& line);

}  // namespace cellar::tools::transfer
