#pragma once

#include <atomic>

#include "base/thread_annotations.h"

namespace cellar {

// Waits a little longer on each call: spins at first, then yields, then sleeps.
class Backoff {
 public:
  void pause();

 private:
  unsigned rounds_ = 0;
};

// For sections of well under a millisecond that do no I/O. Not re-entrant.
//
// The thread-safety analysis sees it held only through a ScopedLock. lock() and unlock() are not annotated, because
// their callers choose locks at run time, as a command does its buckets.
class CAPABILITY("spin lock") SpinLock {
 public:
  void lock() {
    if (held_.exchange(true, std::memory_order_acquire)) wait();
  }
  bool try_lock() { return !held_.exchange(true, std::memory_order_acquire); }
  void unlock() { held_.store(false, std::memory_order_release); }
  // Lets threads that are waiting take the lock first. A job that runs in slices calls this between them.
  void let_waiters_pass() const;

 private:
  void wait();

  std::atomic<bool> held_ = false;
  std::atomic<unsigned short> waiters_ = 0;
};

}  // namespace cellar
