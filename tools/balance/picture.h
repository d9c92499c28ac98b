#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cellar::tools {

// One quantity, with a value for each bucket.
struct Series {
  // Far above the other buckets' mean, by more than chance explains.
  bool is_hot(size_t bucket) const;
  // The value as a multiple of an even share.
  double times_even(size_t bucket) const;
  size_t largest() const;
  uint64_t total() const;

  std::string name;
  std::vector<uint64_t> values;
  bool in_bytes = false;
};

// Bar charts side by side, with a line for each bucket. Its texts are safe to print.
struct Chart {
  std::string title;
  std::vector<Series> series;
  std::vector<std::string> findings;
};

std::string draw_text(const std::vector<Chart>& charts);
std::string draw_svg(const std::vector<Chart>& charts);

}  // namespace cellar::tools
