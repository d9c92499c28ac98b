#pragma once

#include <string_view>

// zstd, for the values of COMPRESS families. Each result is in this thread's own buffer until the same function's next
// call.
namespace cellar {

std::string_view compress(std::string_view value);
std::string_view decompress(std::string_view compressed, size_t size);

}  // namespace cellar
