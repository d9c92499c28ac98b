#pragma once

#include <optional>

#include "base/value_types.h"
#include "tools/sqlite/api.h"

// Stored values as SQL sees them.
namespace cellar::tools {

// Holds any of SQLite's integers and reals exactly, so that they compare as they do there.
using SqlNumber = long double;

// Text that can be read as a number starts with a byte from the first of these up to, but not including, the second.
constexpr std::string_view kNumbersFrom = "\t";
constexpr std::string_view kNumbersBefore = ":";

// Reads numbers exactly as the running SQLite does. That is not always to the nearest double, and a stored 0.002877
// must equal the same digits in a query.
class NumberReader {
 public:
  explicit NumberReader(sqlite3* database) : database_(database) {}

  // What `text` becomes when it is compared with a number; nothing if it stays text.
  Result<std::optional<SqlNumber>> read(std::string_view text);
  // The same for a value of any type.
  Result<std::optional<SqlNumber>> read(sqlite3_value* value);

 private:
  sqlite3* database_;
  OwnStatement echo_;
};

// Each makes a stored value the result, and an empty one NULL.
void give_bytes(sqlite3_context* result, std::string_view bytes);
// Returns false, and gives nothing, if the value is no number.
Result<bool> give_number(sqlite3_context* result, std::string_view bytes, ColumnType type, NumberReader& numbers);
// The failure for such a value, which must have been written since its column was typed.
Status changed_type(std::string_view column, std::string_view key, std::string_view value);
// For a column with no type: a number if SQLite would print it back the same.
Status give_untyped(sqlite3_context* result, std::string_view bytes, NumberReader& numbers);

}  // namespace cellar::tools
