#pragma once

#include <string_view>

namespace cellar {

// This release's number, such as "0.1.0".
std::string_view version();

}  // namespace cellar
