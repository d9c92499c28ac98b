#pragma once

#include <string_view>
#include <vector>

namespace cellar {

// Redis 8 passes some commands on with options that Cellar lacks, but that make no difference once the command is known
// to have succeeded. This rewrites those. It returns false for a command that changes nothing that Cellar keeps.
bool translate_dialect(std::vector<std::string_view>& words);

}  // namespace cellar
