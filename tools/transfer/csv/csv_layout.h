#pragma once

#include "tools/transfer/csv/csv_options.h"
#include "tools/transfer/csv/csv_rows.h"

namespace cellar::tools::transfer {

// How a file begins: what separates its fields, and which of its first rows are titles, the header and units.
struct CsvLayout {
  // Fails, naming the flag that settles it, if the file could begin in more than one way.
  static Result<CsvLayout> find(LineReader& lines, const CsvOptions& options);

  Dialect dialect;
  uint64_t first_line = 1;  // of the header, or of the first record if there is none
  bool has_header = true;
  std::vector<uint64_t> preamble;  // the rows above, by their lines
  std::vector<uint64_t> units;
};

// Whether the names are `key` and then columns with their families.
bool is_export_header(const std::vector<std::string>& names);

}  // namespace cellar::tools::transfer
