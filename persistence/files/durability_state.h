#pragma once

#include <array>
#include <atomic>
#include <bit>

#include "base/mutex.h"
#include "base/status.h"

namespace cellar {

// Everything that is wrong with a store's files at present, and what follows from it for reads and writes.
// Thread-safe. While nothing is wrong, each question costs one load.
class DurabilityState {
 public:
  // From the worst to the least. Each has the consequences of those after it.
  enum Trouble : uint8_t {
    // No data is served:
    kOutdatedFiles,  // they still hold what a full sync replaced
    kBrokenLog,      // a write or sync failed, so the engine holds changes that the disk may have lost
    // Changes that have been made cannot be acknowledged:
    kFailedLog,   // a sync failed for lack of room, and only a snapshot can mend that
    kStalledLog,  // a write found no room, and is being tried again
    // No change is admitted:
    kUnsaved,  // only a snapshot can give the files the changes that they lack
    // The last change was refused, but the next is tried:
    kFullDisk,
  };

  // `failure` has the code MISCONF. Each returns whether that changed anything.
  bool set(Trouble trouble, Status failure) {
    const ScopedLock lock(mutex_);
    failures_[trouble] = std::move(failure);
    return (troubles_.fetch_or(bit(trouble)) & bit(trouble)) == 0;
  }
  bool clear(Trouble trouble) { return has(trouble) && (troubles_.fetch_and(~bit(trouble)) & bit(trouble)) != 0; }
  bool has(Trouble trouble) const { return (troubles_ & bit(trouble)) != 0; }

  // Each of these fails with the worst trouble that stands in its way.
  Status can_read() const { return worst_through(kBrokenLog); }
  Status can_acknowledge() const { return worst_through(kStalledLog); }
  Status can_admit() const { return worst_through(kUnsaved); }
  Status takes_writes() const { return worst_through(kFullDisk); }
  // Fails only if the log is broken, failed or stalled.
  Status log_works() const { return worst_of(bit(kBrokenLog) | bit(kFailedLog) | bit(kStalledLog)); }

 private:
  static constexpr uint32_t bit(Trouble trouble) { return uint32_t{1} << trouble; }
  Status worst_through(Trouble last) const { return worst_of(2 * bit(last) - 1); }
  Status worst_of(uint32_t wanted) const {
    const uint32_t found = troubles_ & wanted;
    return found == 0 ? Status() : failure_for(found);
  }
  [[gnu::noinline]] Status failure_for(uint32_t found) const {
    const ScopedLock lock(mutex_);
    return failures_[std::countr_zero(found)];
  }

  std::atomic<uint32_t> troubles_ = 0;
  mutable Mutex mutex_;
  std::array<Status, kFullDisk + 1> failures_ GUARDED_BY(mutex_);
};

}  // namespace cellar
