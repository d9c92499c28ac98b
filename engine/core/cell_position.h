#pragma once

#include <string>

#include "base/clock.h"
#include "base/limits.h"

namespace cellar {

// Where a walk through a bucket's cells, in order of row and then column and from the newest version down, goes on.
struct CellPosition {
  std::string row;
  std::string column;
  Timestamp until = limits::kTimestamp + 1;  // that column's versions from this timestamp on have been passed
};

}  // namespace cellar
