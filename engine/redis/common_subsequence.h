#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

// The longest common subsequence of two strings. It takes a step for each byte of the first and each 64 of the second.
namespace cellar {

size_t common_subsequence_length(std::string_view first, std::string_view second);

// Bytes that are next to each other in both strings.
struct CommonRun {
  size_t in_first;
  size_t in_second;
  size_t length;
};

// The runs that make it up, last first. Of several that are equally long, it is the one that Redis finds. It needs a
// bit of memory for each pair of bytes.
std::vector<CommonRun> common_subsequence(std::string_view first, std::string_view second);

}  // namespace cellar
