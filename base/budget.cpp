#include "base/budget.h"

#include "base/ticks.h"

namespace cellar {

void Budget::look_at_clock() {
  constexpr double kSliceMicros = 250;
  static const auto slice_ticks = static_cast<uint64_t>(kSliceMicros * ticks_per_microsecond());
  const uint64_t now = read_ticks();
  if (end_ == 0) end_ = now + slice_ticks;
  is_spent_ = is_spent_ || now >= end_ || spent_ >= kMostBytes;
  next_look_ = spent_ + kUnknown;
}

}  // namespace cellar
