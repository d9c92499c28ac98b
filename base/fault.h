#pragma once

#include <atomic>
#include <mutex>

#include "base/status.h"

namespace cellar {

// A failure that stands until it is cleared, such as a full disk. Thread-safe, and cheap to ask about while it is
// clear.
class Fault {
 public:
  bool is_set() const { return is_set_.load(); }
  // Success while it is clear.
  Status get() const { return is_set() ? locked_copy() : Status(); }

  // Returns whether it was clear before.
  bool set(Status failure) {
    const std::lock_guard lock(mutex_);
    failure_ = std::move(failure);
    return !is_set_.exchange(true);
  }
  // Returns whether it was set before.
  bool clear() { return is_set() && is_set_.exchange(false); }

 private:
  [[gnu::noinline]] Status locked_copy() const {
    const std::lock_guard lock(mutex_);
    return failure_;
  }

  std::atomic<bool> is_set_ = false;
  mutable std::mutex mutex_;
  Status failure_;
};

}  // namespace cellar
