#pragma once

#include <atomic>
#include <cstdint>

#include "base/thread_annotations.h"

namespace cellar {

// Tells the processor that this thread is spinning.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

// Waits a little longer on each call: spins at first, then yields, then sleeps.
class Backoff {
 public:
  void pause();

 private:
  unsigned rounds_ = 0;
};

// A Backoff for a lock that another thread holds. It counts the time from its first pause to its end.
class LockWait {
 public:
  LockWait() = default;
  LockWait(const LockWait&) = delete;
  LockWait& operator=(const LockWait&) = delete;
  ~LockWait();

  void pause();
  // Of all the waits that have ended in this process.
  static uint64_t total_microseconds();

 private:
  Backoff backoff_;
  uint64_t started_ = 0;  // in ticks
};

// For sections of well under a millisecond that do no I/O. Not re-entrant. Readers may share it; a writer that comes
// stops further ones and waits for those that are there.
//
// The thread-safety analysis sees it held only through a ScopedLock. lock() and unlock() are not annotated, because
// their callers choose locks at run time, as a command does its buckets.
class CAPABILITY("spin lock") SpinLock {
 public:
  void lock() {
    if (held_.exchange(true)) wait_for_writers();
    if (readers_ > 0) wait_for_readers();
  }
  bool try_lock() {
    if (held_.exchange(true)) return false;
    if (readers_ == 0) return true;
    unlock();
    return false;
  }
  void unlock() { held_.store(false, std::memory_order_release); }

  void lock_shared() {
    if (!try_lock_shared()) wait_to_share();
  }
  bool try_lock_shared() {
    ++readers_;
    if (!held_) return true;
    unlock_shared();
    return false;
  }
  void unlock_shared() { readers_.fetch_sub(1, std::memory_order_release); }
  // Makes the writer that holds it a reader, with no other writer in between.
  void downgrade() {
    ++readers_;
    unlock();
  }

  bool is_awaited() const { return waiters_.load(std::memory_order_relaxed) > 0; }
  // Lets threads that are waiting take the lock first. A job that runs in slices calls this between them.
  void let_waiters_pass() const;

 private:
  void wait_for_writers();
  void wait_for_readers() const;
  void wait_to_share();

  // Each side announces itself and then looks for the other, which needs the default memory order.
  std::atomic<bool> held_ = false;
  std::atomic<uint8_t> waiters_ = 0;  // only a hint, so it may wrap
  std::atomic<uint16_t> readers_ = 0;
};

}  // namespace cellar
