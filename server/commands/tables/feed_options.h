#pragma once

#include <cstdint>
#include <optional>

#include "server/core/arguments.h"

namespace cellar {

// What follows the position in CCHANGES.
struct FeedOptions {
  static Result<FeedOptions> parse(Arguments& args);

  size_t count;
  std::optional<int64_t> wait_micros;  // 0 is for ever
};

}  // namespace cellar
