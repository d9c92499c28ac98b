#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "base/inline.h"
#include "server/core/worker.h"

namespace cellar {

// How often something took each length of time, in ticks, to within an eighth. One thread adds, and any may read.
class TickHistogram {
 public:
  static constexpr size_t kBuckets = 320;  // up to 2^42 ticks, which is about twenty minutes
  using Counts = std::array<uint64_t, kBuckets>;

  CELLAR_INLINE void add(uint64_t ticks) {
    const auto shift = static_cast<size_t>(std::bit_width(ticks | kSteps)) - 1 - kStepBits;
    counts_[std::min<size_t>(shift * kSteps + (ticks >> shift), kBuckets - 1)].add();
  }
  void add_to(Counts& totals) const {
    for (size_t i = 0; i < kBuckets; ++i) totals[i] += counts_[i].get();
  }
  void reset() {
    for (Counter& count : counts_) count.reset();
  }

  // The most ticks that a bucket stands for.
  static constexpr uint64_t top_of(size_t bucket) {
    const size_t shift = std::max<size_t>(bucket / kSteps, 1) - 1;
    return ((bucket - shift * kSteps + 1) << shift) - 1;
  }

 private:
  // Each doubling of the time has this many buckets.
  static constexpr size_t kStepBits = 3;
  static constexpr size_t kSteps = 1 << kStepBits;

  std::array<Counter, kBuckets> counts_;
};

}  // namespace cellar
