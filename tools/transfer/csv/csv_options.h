#pragma once

#include <cstdint>
#include <vector>

#include "base/status.h"

namespace cellar::tools::transfer {

// What --keep and --drop say of a kind of row that may not be a record.
enum class Treatment : uint8_t { kJudge, kKeep, kDrop };

// What the user has said of a CSV or TSV file. All the rest is found from the file.
struct CsvOptions {
  std::optional<char> separator;
  std::optional<bool> has_quoting;
  uint64_t skip = 0;
  uint64_t header_line = 0;         // 0 if not given
  std::vector<std::string> header;  // names to use; unless there is a header_line, the file has none of its own
  std::vector<std::string> wanted;  // the fields that the key and the time need, which point out the header
  bool is_asked_by_name = false;    // some flag names a field, so a record that is taken for the header would show
  Treatment comments = Treatment::kJudge;
  Treatment units = Treatment::kJudge;
  Treatment totals = Treatment::kJudge;
  bool any_bytes = false;  // otherwise the file must be UTF-8
};

// The failure for a row that could be a record or not. `kind` is its word in --keep and --drop.
inline Status record_or_not(uint64_t line, std::string_view what, std::string_view kind) {
  return error("line {0} could be a record or {1}; say --keep {2} or --drop {2}", line, what, kind);
}

}  // namespace cellar::tools::transfer
