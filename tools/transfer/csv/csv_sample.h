#pragma once

#include "tools/transfer/csv/csv_options.h"
#include "tools/transfer/csv/csv_rows.h"

namespace cellar::tools::transfer {

struct SampleRow {
  uint64_t line = 0;
  std::vector<std::string> cells;  // trimmed; none if the row is malformed
  size_t filled = 0;               // up to the last cell that is not blank
  size_t blanks = 0;               // among those
  Dialect::Padding padding = Dialect::Padding::kNone;
  bool is_marked = false;
  bool is_like_comment = false;
  bool follows_blank = false;
};

// The first rows of a file, as one dialect splits them.
struct CsvSample {
  // With the separator that makes the rows agree best, from the line `first_line` on.
  static Result<CsvSample> take(LineReader& lines, const CsvOptions& options, uint64_t first_line);

  // Whether a row has about as many cells as the records do, which a title has not.
  bool is_wide(const SampleRow& row) const { return row.filled >= usual_filled && 2 * row.blanks <= row.filled; }

  Dialect dialect;
  std::vector<SampleRow> rows;
  size_t width = 1;  // the commonest number of fields
  size_t usual_filled = 1;
  double agreement = 0;         // the share of the rows that have that many
  bool is_table = false;        // whether that is more than chance
  std::optional<size_t> named;  // the row that has every wanted name
};

}  // namespace cellar::tools::transfer
