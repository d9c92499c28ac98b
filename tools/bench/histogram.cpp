#include "tools/bench/histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace cellar::tools {
namespace {

// A value's slot is its leading kKeptBits bits, under the number of bits that were dropped.
constexpr uint64_t kKeptBits = 8;
constexpr uint64_t kKeptMask = (1 << kKeptBits) - 1;

}  // namespace

Histogram::Histogram() : counts_((64 - kKeptBits + 1) << kKeptBits) {}

void Histogram::add(uint64_t value, uint64_t times) {
  const uint64_t dropped = std::bit_width(value >> kKeptBits);
  counts_[dropped << kKeptBits | value >> dropped] += times;
  total_ += times;
}

uint64_t Histogram::percentile(double fraction) const {
  const auto wanted = std::min(static_cast<uint64_t>(std::ceil(fraction * static_cast<double>(total_))), total_);
  uint64_t slot = 0;
  for (uint64_t seen = counts_[0]; seen < wanted;) seen += counts_[++slot];
  return (((slot & kKeptMask) + 1) << (slot >> kKeptBits)) - 1;
}

}  // namespace cellar::tools
