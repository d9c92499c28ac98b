#pragma once

#include <atomic>
#include <cstdint>
#include <limits>

namespace cellar {

// Microseconds since 1970.
using Timestamp = int64_t;
// Milliseconds since 1970. Data is there up to and including that millisecond, as in Redis.
using Deadline = int64_t;

constexpr int64_t kMicrosPerMilli = 1000;
constexpr int64_t kMicrosPerSecond = 1000 * kMicrosPerMilli;
constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

constexpr bool has_passed(Deadline deadline, Timestamp now) { return now / kMicrosPerMilli > deadline; }

// The first time at which `deadline` has passed.
constexpr Timestamp passes_at(Deadline deadline) {
  return deadline >= kNever / kMicrosPerMilli - 1 ? kNever : (deadline + 1) * kMicrosPerMilli;
}

// Where time comes from; tests supply their own. Any thread may call it.
class TimeSource {
 public:
  virtual ~TimeSource() = default;
  // The system clock, which may step either way.
  virtual Timestamp wall() = 0;
  // Microseconds from an arbitrary start, which never step.
  virtual int64_t elapsed() = 0;

  static TimeSource& system();
};

// The server's clock. It follows the system clock forward, and while ahead of it advances by elapsed time. It goes back
// only when it is set. Thread-safe.
class Clock {
 public:
  // How far it may be from the system clock before one of them is taken to be wrong.
  static constexpr int64_t kTolerance = 60 * kMicrosPerSecond;

  explicit Clock(TimeSource& source);

  Timestamp now();
  Timestamp system() const { return source_.wall(); }
  // Makes every later reading at least `time`.
  void raise(Timestamp time);
  // Goes on from `time`, even if that is earlier.
  void set(Timestamp time);

  // A replica's clock is raised and set by its primary's records. It ignores a system clock that is more than
  // kTolerance ahead, since no record would ever bring it back from a mistake that only its own machine made.
  void set_replica(bool is_replica) { is_replica_ = is_replica; }
  bool is_replica() const { return is_replica_; }

 private:
  int64_t raise_offset(int64_t offset);

  TimeSource& source_;
  std::atomic<int64_t> offset_ = 0;  // now() - elapsed()
  std::atomic<bool> is_replica_ = false;
};

}  // namespace cellar
