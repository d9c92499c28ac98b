#include "base/spin_lock.h"

#include <chrono>
#include <thread>

namespace cellar {

void Backoff::pause() {
  constexpr unsigned kSpins = 128;
  constexpr unsigned kYields = 256;
  if (rounds_ >= kSpins + kYields) {
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  } else if (++rounds_ > kSpins) {
    std::this_thread::yield();
  } else {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
  }
}

void SpinLock::wait() {
  waiters_.fetch_add(1, std::memory_order_relaxed);
  Backoff backoff;
  while (held_.load(std::memory_order_relaxed) || held_.exchange(true, std::memory_order_acquire)) backoff.pause();
  waiters_.fetch_sub(1, std::memory_order_relaxed);
}

void SpinLock::let_waiters_pass() const {
  Backoff backoff;
  while (waiters_.load(std::memory_order_relaxed) > 0 && !held_.load(std::memory_order_relaxed)) backoff.pause();
}

}  // namespace cellar
