#pragma once

#include <cstdint>
#include <vector>

namespace cellar::tools {

// Counts durations in fixed memory, keeping each to within 1%.
class Histogram {
 public:
  Histogram();

  void add(uint64_t value, uint64_t times);
  // The least value that this fraction of those added do not exceed; 0 when there are none.
  uint64_t percentile(double fraction) const;

 private:
  std::vector<uint64_t> counts_;
  uint64_t total_ = 0;
};

}  // namespace cellar::tools
