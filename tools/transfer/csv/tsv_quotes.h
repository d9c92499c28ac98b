#pragma once

#include "tools/transfer/csv/csv_layout.h"

namespace cellar::tools::transfer {

// Spreadsheets quote the fields of TSV as they do those of CSV, and most other programs take a quote for text. This
// reads the whole file to say whether it has quoting. It fails if one line needs that and another cannot have it.
// A record has `width` fields, or 0 for as many as the header.
Result<bool> tsv_has_quoting(LineReader& lines, const CsvLayout& layout, size_t width);

}  // namespace cellar::tools::transfer
