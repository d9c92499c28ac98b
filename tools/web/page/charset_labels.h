#pragma once

#include <string_view>

namespace cellar::tools::web {

// The character set that a lower-case label stands for in WHATWG's Encoding Standard; empty if it is no label.
std::string_view charset_of_label(std::string_view label);

}  // namespace cellar::tools::web
