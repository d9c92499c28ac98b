#include "base/clock.h"

#include <algorithm>
#include <chrono>

namespace cellar {
namespace {

class SystemTime final : public TimeSource {
 public:
  Timestamp wall() override { return read<std::chrono::system_clock>(); }
  int64_t elapsed() override { return read<std::chrono::steady_clock>(); }

 private:
  template <typename ChronoClock>
  static int64_t read() {
    return std::chrono::duration_cast<std::chrono::microseconds>(ChronoClock::now().time_since_epoch()).count();
  }
};

}  // namespace

TimeSource& TimeSource::system() {
  // Never destroyed, like every static that a database uses: a host may close one while it exits.
  static auto& time = *new SystemTime;
  return time;
}

Clock::Clock(TimeSource& source) : source_(source) { set(source.wall()); }

Timestamp Clock::now() {
  // In this order, a pause between the two readings lowers the offset, which is ignored, and cannot raise it.
  const Timestamp wall = source_.wall();
  const int64_t elapsed = source_.elapsed();
  const Timestamp own = elapsed + offset_.load();
  if (wall <= own || (is_replica_ && wall > own + kTolerance)) return own;
  return elapsed + raise_offset(wall - elapsed);
}

void Clock::raise(Timestamp time) { raise_offset(time - source_.elapsed()); }

void Clock::set(Timestamp time) { offset_ = time - source_.elapsed(); }

int64_t Clock::raise_offset(int64_t offset) {
  int64_t known = offset_.load();
  while (known < offset && !offset_.compare_exchange_weak(known, offset)) {
  }
  return std::max(known, offset);
}

}  // namespace cellar
