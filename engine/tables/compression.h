#pragma once

#include <string_view>

// zstd, for the values of COMPRESS families. Each result is in this thread's own buffer until the same function's next
// call.
namespace cellar {

std::string_view compress(std::string_view value);
std::string_view decompress(std::string_view compressed, size_t size);
// Whether decompress() may be given these, which may be any bytes. It takes little memory, whatever the size.
bool decompresses_to(std::string_view compressed, size_t size);

}  // namespace cellar
