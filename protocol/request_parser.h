#pragma once

#include <string_view>
#include <vector>

#include "base/arena.h"
#include "base/limits.h"
#include "base/status.h"

namespace cellar {

// Reads one connection's requests, RESP arrays and inline commands alike, with Redis's limits and errors.
// It copies no argument of an array, allocates nothing for a length that is only declared, and looks at each byte a
// bounded number of times however a request is split.
class RequestParser {
 public:
  struct Limits {
    size_t bulk = limits::kValue;
    bool authenticated = true;  // if not, a request must be small
  };

  // Parses the request at the start of `input`, appends its arguments (there may be none) and returns its size.
  // Returns 0, appending nothing, if it is not all there: the next call must then be given the same bytes, and more.
  // The arguments point into `input` or `arena`. After a failure the connection cannot go on.
  Result<size_t> parse(std::string_view input, const Limits& limits, Arena& arena,
                       std::vector<std::string_view>& arguments) {
    const size_t size = parse_usual(input, limits, arguments);
    return size > 0 ? size : parse_any(input, limits, arena, arguments);
  }

 private:
  // Takes a whole array of short arguments, and otherwise returns 0.
  size_t parse_usual(std::string_view input, const Limits& limits, std::vector<std::string_view>& arguments) const;
  Result<size_t> parse_any(std::string_view input, const Limits& limits, Arena& arena,
                           std::vector<std::string_view>& arguments);
  Result<size_t> parse_array(std::string_view input, const Limits& limits, std::vector<std::string_view>& arguments);

  // How far an unfinished array has been checked, and how many of its arguments remain.
  size_t checked_ = 0;
  size_t remaining_ = 0;
};

}  // namespace cellar
