#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

#include "base/memory.h"

namespace cellar {

// The engine-wide lock, taken before any bucket's. Commands hold it shared; scripts, schema changes, a snapshot's cut
// and some transactions hold it exclusively. A waiting writer stops new readers, and lets those it stopped go before
// the next writer, so neither kind starves. It is never upgraded or re-entered.
class GlobalLock {
 public:
  enum Mode : uint8_t { kNone, kShared, kExclusive };

  // Waits for the global lock. With `unless_stalled`, gives up and returns false once its holder has called
  // set_stalled().
  bool enter(Mode mode, bool unless_stalled = false);
  void leave(Mode mode);

  // For an exclusive holder that may stay for long, such as a runaway script. Leaving clears it.
  void set_stalled() { stalled_ = true; }

 private:
  bool enter_shared(bool unless_stalled);
  bool enter_exclusive(bool unless_stalled);

  // Each thread counts itself on a cache line of its own, so it must leave where it entered.
  struct alignas(kApart) Readers {
    std::atomic<uint32_t> count = 0;
  };
  std::atomic<uint32_t>& own_readers();

  Readers readers_[16];
  std::atomic<uint32_t> stopped_readers_ = 0;
  std::atomic<uint32_t> writers_ = 0;  // holding or waiting
  std::atomic<bool> held_ = false;
  std::atomic<bool> stalled_ = false;
};

// One thread's hold on the global lock, which may be none. Its owner calls leave() before it goes.
class GlobalLockHold {
 public:
  explicit GlobalLockHold(GlobalLock& lock) : lock_(lock) {}

  GlobalLock::Mode mode() const { return mode_; }
  // As GlobalLock::enter(). Nothing may be held yet.
  bool enter(GlobalLock::Mode mode, bool unless_stalled) {
    if (!lock_.enter(mode, unless_stalled)) return false;
    mode_ = mode;
    return true;
  }
  void leave() { lock_.leave(std::exchange(mode_, GlobalLock::kNone)); }

 private:
  GlobalLock& lock_;
  GlobalLock::Mode mode_ = GlobalLock::kNone;
};

}  // namespace cellar
