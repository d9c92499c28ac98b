#include "engine/core/global_lock.h"

#include <iterator>

#include "base/spin_lock.h"

namespace cellar {

std::atomic<uint32_t>& GlobalLock::own_readers() {
  static std::atomic<unsigned> threads = 0;
  thread_local const unsigned number = threads++;
  return readers_[number % std::size(readers_)].count;
}

bool GlobalLock::enter(Mode mode, bool unless_stalled) {
  return mode == kShared ? enter_shared(unless_stalled) : enter_exclusive(unless_stalled);
}

bool GlobalLock::enter_shared(bool unless_stalled) {
  std::atomic<uint32_t>& readers = own_readers();
  const auto try_enter = [&] {
    if (writers_ > 0) return false;
    ++readers;
    if (writers_ == 0) return true;
    --readers;
    return false;
  };
  if (try_enter()) return true;
  ++stopped_readers_;
  LockWait wait;
  bool entered = false;
  while (!(entered = try_enter()) && !(unless_stalled && stalled_)) wait.pause();
  --stopped_readers_;
  return entered;
}

bool GlobalLock::enter_exclusive(bool unless_stalled) {
  LockWait wait;
  for (; stopped_readers_ > 0; wait.pause()) {
    if (unless_stalled && stalled_) return false;
  }
  ++writers_;
  for (; held_.exchange(true); wait.pause()) {
    if (unless_stalled && stalled_) {
      --writers_;
      return false;
    }
  }
  for (const Readers& readers : readers_) {
    while (readers.count > 0) wait.pause();
  }
  return true;
}

void GlobalLock::leave(Mode mode) {
  if (mode == kShared) {
    --own_readers();
  } else if (mode == kExclusive) {
    stalled_.store(false, std::memory_order_relaxed);
    held_ = false;
    --writers_;
  }
}

}  // namespace cellar
