#pragma once

#include <string_view>

namespace cellar {

// Whether `text` matches a Redis glob: * ? [a-z] [^a] and \ to escape. At worst it takes the product of the lengths.
bool glob_match(std::string_view pattern, std::string_view text, bool ignore_case = false);

}  // namespace cellar
