#include "base/spin_lock.h"

#include <chrono>
#include <thread>

#include "base/ticks.h"

namespace cellar {
namespace {

std::atomic<uint64_t> ticks_waited = 0;

}  // namespace

void Backoff::pause() {
  constexpr unsigned kSpins = 128;
  constexpr unsigned kYields = 256;
  if (rounds_ >= kSpins + kYields) {
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  } else if (++rounds_ > kSpins) {
    std::this_thread::yield();
  } else {
    relax();
  }
}

LockWait::~LockWait() {
  if (started_ != 0) ticks_waited.fetch_add(read_ticks() - started_, std::memory_order_relaxed);
}

void LockWait::pause() {
  if (started_ == 0) started_ = read_ticks();
  backoff_.pause();
}

uint64_t LockWait::total_microseconds() {
  return static_cast<uint64_t>(static_cast<double>(ticks_waited.load()) / ticks_per_microsecond());
}

void SpinLock::wait_for_writers() {
  waiters_.fetch_add(1, std::memory_order_relaxed);
  LockWait wait;
  while (held_.load(std::memory_order_relaxed) || held_.exchange(true)) wait.pause();
  waiters_.fetch_sub(1, std::memory_order_relaxed);
}

void SpinLock::wait_for_readers() const {
  for (LockWait wait; readers_ > 0;) wait.pause();
}

void SpinLock::wait_to_share() {
  waiters_.fetch_add(1, std::memory_order_relaxed);
  LockWait wait;
  while (held_.load(std::memory_order_relaxed) || !try_lock_shared()) wait.pause();
  waiters_.fetch_sub(1, std::memory_order_relaxed);
}

void SpinLock::let_waiters_pass() const {
  Backoff backoff;
  while (waiters_.load(std::memory_order_relaxed) > 0 && !held_.load(std::memory_order_relaxed)) backoff.pause();
}

}  // namespace cellar
