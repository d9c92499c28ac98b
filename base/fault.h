#pragma once

#include <atomic>

#include "base/mutex.h"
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
    const ScopedLock lock(mutex_);
    failure_ = std::move(failure);
    return !is_set_.exchange(true);
  }
  // Returns whether it was set before.
  bool clear() { return is_set() && is_set_.exchange(false); }

 private:
  [[gnu::noinline]] Status locked_copy() const {
    const ScopedLock lock(mutex_);
    return failure_;
  }

  std::atomic<bool> is_set_ = false;
  mutable Mutex mutex_;
  Status failure_ GUARDED_BY(mutex_);
};

}  // namespace cellar
