#pragma once

#include <cstdint>

#include "base/status.h"

namespace cellar::tools {

// The unit of an epoch number, as the digits of a second that it has: 0 for "s", 3 for "ms", 6 for "us", 9 for "ns".
Result<int> parse_time_unit(std::string_view name);

// Microseconds since 1970, from an ISO 8601 date (UTC unless it says otherwise) or an epoch number. With no unit, a
// number's size decides: up to 11 digits are seconds, 14 milliseconds, 17 microseconds, and more are nanoseconds.
Result<int64_t> parse_timestamp(std::string_view text, std::optional<int> unit);

}  // namespace cellar::tools
