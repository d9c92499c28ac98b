#include "base/ticks.h"

#include <chrono>

namespace cellar {
namespace {

struct Reading {
  uint64_t ticks = 0;
  uint64_t nanoseconds = 0;
};

// The closest of a few pairs, since the thread may be interrupted in the middle of one.
Reading read_both() {
  Reading best;
  uint64_t least_gap = UINT64_MAX;
  for (int i = 0; i < 5; ++i) {
    const Reading reading{read_ticks(), steady_nanoseconds()};
    if (const uint64_t gap = read_ticks() - reading.ticks; gap < least_gap) {
      least_gap = gap;
      best = reading;
    }
  }
  return best;
}

}  // namespace

uint64_t steady_nanoseconds() {
  return static_cast<uint64_t>(std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count());
}

double ticks_per_microsecond() {
  static const double rate = [] {
    constexpr uint64_t kNanoseconds = 200'000;
    const Reading first = read_both();
    Reading last = first;
    while (last.nanoseconds - first.nanoseconds < kNanoseconds) last = read_both();
    return 1000 * static_cast<double>(last.ticks - first.ticks) /
           static_cast<double>(last.nanoseconds - first.nanoseconds);
  }();
  return rate;
}

}  // namespace cellar
