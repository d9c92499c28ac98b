#pragma once

#include "tools/sqlite/execution.h"
#include "tools/tables/row_scanner.h"

namespace cellar::tools {

// What to ask of the server for one of SQLite's scans. `operands` has one for each of the plan's terms.
Result<ScanRequest> make_fetch(Execution& execution, const Plan& plan, sqlite3_value** operands);

}  // namespace cellar::tools
