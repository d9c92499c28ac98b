#pragma once

#include <set>

#include "tools/transfer/csv/csv_options.h"
#include "tools/transfer/records/records.h"

namespace cellar::tools::transfer {

// The rows that reports add to their records, by their lines.
struct Footer {
  // Reads the whole file. Fails, naming the flags that settle it, for a row that could as well be a record.
  static Result<Footer> find(RecordSource& source, const CsvOptions& options);

  std::set<uint64_t> totals;  // with subtotals, which may be anywhere
  std::set<uint64_t> notes;   // with the titles of sections
};

}  // namespace cellar::tools::transfer
