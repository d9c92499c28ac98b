#pragma once

#include "tools/transfer/csv/csv_options.h"
#include "tools/transfer/records/records.h"

namespace cellar::tools::transfer {

// Finds how a CSV or TSV file is laid out, which takes a pass over it. The source keeps using `lines`.
Result<std::unique_ptr<RecordSource>> read_csv(LineReader& lines, const CsvOptions& options);

}  // namespace cellar::tools::transfer
