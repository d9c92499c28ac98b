#pragma once

#include <cstdint>
#include <string_view>

#include "base/function_ref.h"
#include "base/status.h"

namespace cellar::tools::transfer {

// One version, as a snapshot holds it. It borrows its bytes.
struct SavedCell {
  std::string_view key;
  std::string_view column;  // with a zero byte for its colon, so that names sort as bytes
  std::string_view value;
  int64_t timestamp = 0;
  int64_t deadline = -1;      // in Unix milliseconds; -1 for none
  bool is_temporary = false;  // a CPUT that clears the deadline would remove it
};

using SavedCellVisitor = FunctionRef<Status(const SavedCell&)>;

}  // namespace cellar::tools::transfer
