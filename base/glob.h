#pragma once

#include <string_view>

namespace cellar {

// Whether `text` matches a Redis glob: * ? [a-z] [^a] and \ to escape. It takes time in proportion to the sum of the
// lengths; only a part that stands between two stars and has ? or [ in it costs a step for each 64 of its elements at
// each byte of the text.
bool glob_match(std::string_view pattern, std::string_view text, bool ignore_case = false);

}  // namespace cellar
