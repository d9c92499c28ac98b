#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "tools/cli/text_table.h"
#include "tools/tables/row_scanner.h"

namespace cellar::tools {

// Writes rows to standard output as aligned tables. It holds a block of them, which gets headings and a layout of its
// own: a grid, with a line for each row and timestamp, or if that would be too wide, a line for each cell.
class RowPrinter {
 public:
  struct Options {
    size_t field_width = 60;
    size_t line_width = SIZE_MAX;  // the most that a grid may take
    bool lists_cells = false;      // never makes a grid
  };

  explicit RowPrinter(Options options) : options_(options) {}

  Status start_row(std::string_view key);
  // Cells come in the order of the server's reply. `deadline` is as in Cell, and absent if it was not asked for.
  Status add_cell(std::string_view column, int64_t timestamp, std::string_view value, std::optional<int64_t> deadline);
  // Writes the block. Not in the middle of a row.
  Status flush();

 private:
  std::optional<Words> grid_columns() const;
  TextTable as_grid(const Words& columns) const;
  TextTable as_list() const;
  TextTable as_keys() const;
  bool is_full(size_t times) const;

  const Options options_;
  std::vector<Row> rows_;  // keys and values are as they will be shown, and columns as they are stored
  size_t cells_ = 0;
  size_t bytes_ = 0;
  bool has_deadlines_ = false;
  // What the cells have shown of the order that was asked for.
  bool is_oldest_first_ = false;
  bool is_last_column_first_ = false;
  bool has_printed_ = false;
};

}  // namespace cellar::tools
