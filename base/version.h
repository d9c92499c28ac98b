#pragma once

#include <string_view>

namespace cellar {

// This release's number, such as "0.1.0".
std::string_view version();

// The Redis whose commands Cellar answers to; clients choose features by it.
constexpr std::string_view kRedisVersion = "8.0.0";

}  // namespace cellar
