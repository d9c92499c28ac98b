#include "base/clock.h"

#include "tests/support/manual_time.h"
#include "tests/support/test.h"

namespace cellar::test {

TEST_CASE("the clock follows the system clock forward, and advances by elapsed time while ahead of it") {
  ManualTime time;
  Clock clock(time);
  CHECK(clock.now() == ManualTime::kStart);
  time.step_wall(500);
  CHECK(clock.now() == ManualTime::kStart + 500);
  time.step_wall(-10'000);
  time.advance(7);
  CHECK(clock.now() == ManualTime::kStart + 507);
  clock.raise(ManualTime::kStart + 900);
  clock.raise(5);
  time.advance(1);
  CHECK(clock.now() == ManualTime::kStart + 901);
}

TEST_CASE("a replica's clock follows the system clock forward by a minute, and no further") {
  ManualTime time;
  Clock clock(time);
  clock.set_replica(true);
  time.step_wall(60 * kMicrosPerSecond);
  CHECK(clock.now() == ManualTime::kStart + 60 * kMicrosPerSecond);
  time.step_wall(61 * kMicrosPerSecond);
  CHECK(clock.now() == ManualTime::kStart + 60 * kMicrosPerSecond);
  clock.set_replica(false);
  CHECK(clock.now() == ManualTime::kStart + 121 * kMicrosPerSecond);
}

TEST_CASE("a deadline passes when its millisecond ends") {
  CHECK_FALSE(has_passed(5, 5999));
  CHECK(has_passed(5, 6000));
  CHECK(passes_at(5) == 6000);
  CHECK(passes_at(kNever) == kNever);
}

}  // namespace cellar::test
