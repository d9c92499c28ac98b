#pragma once

#include "tools/tables/row_scanner.h"
#include "tools/transfer/input/json.h"
#include "tools/transfer/saved_cell.h"

// A dump is JSON Lines: a header with the table's definition, the rows, and a trailer that counts their cells, so that
// a dump which was cut short is noticed. docs/export.md describes it; every release must read what earlier ones wrote.
namespace cellar::tools::transfer {

bool is_dump_header(std::string_view line);

void append_dump_header(const std::string& name, const TableDefinition& table, std::string& out);
Result<TableDefinition> read_dump_header(const Json& header);

// Makes the lines that follow the header, from cells in a table's order. What it appends may end within a line.
class DumpWriter {
 public:
  void add(const SavedCell& cell, std::string& out);
  // Ends with the trailer.
  void finish(std::string& out);

  uint64_t rows() const { return rows_; }

 private:
  void end_line(std::string& out);

  std::string key_;
  uint64_t rows_ = 0;
  uint64_t cells_ = 0;
  // Of the line that is open.
  size_t line_cells_ = 0;
  size_t line_bytes_ = 0;
  std::vector<size_t> not_temporary_;
};

Result<Row> read_dump_row(const Json& line);
// The number of cells, if the line is a trailer.
std::optional<int64_t> read_dump_trailer(const Json& line);

}  // namespace cellar::tools::transfer
