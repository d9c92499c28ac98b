#pragma once

#include <atomic>

#include "base/clock.h"

namespace cellar {

// When expiry should next look at a bucket, a table or the whole engine. Each is no later than those under it, so idle
// expiry reads one of them however many tables there are. Thread-safe.
class Alarm {
 public:
  // Call before other threads can reach it.
  void set_parent(Alarm& parent) { parent_ = &parent; }

  Timestamp time() const { return time_; }
  // Makes it, and those above it, no later than `time`.
  void lower(Timestamp time) {
    for (Alarm* alarm = this; alarm != nullptr; alarm = alarm->parent_) {
      Timestamp old = alarm->time_;
      while (time < old && !alarm->time_.compare_exchange_weak(old, time)) {
      }
      if (time >= old) return;
    }
  }
  // For expiry, which then lowers it again to the time of each thing under it.
  void clear() { time_ = kNever; }

 private:
  std::atomic<Timestamp> time_ = kNever;
  Alarm* parent_ = nullptr;
};

}  // namespace cellar
