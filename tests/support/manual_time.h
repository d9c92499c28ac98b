#pragma once

#include <atomic>

#include "base/clock.h"

namespace cellar::test {

// Time that moves only when the test says so.
class ManualTime final : public TimeSource {
 public:
  static constexpr Timestamp kStart = 1'700'000'000 * kMicrosPerSecond;

  Timestamp wall() override { return wall_; }
  int64_t elapsed() override { return elapsed_; }

  void advance(int64_t micros) {
    elapsed_ += micros;
    wall_ += micros;
  }
  // Sets the system clock forward or back, as an administrator might.
  void step_wall(int64_t micros) { wall_ += micros; }

 private:
  std::atomic<Timestamp> wall_ = kStart;
  std::atomic<int64_t> elapsed_ = 0;
};

}  // namespace cellar::test
