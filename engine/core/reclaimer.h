#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <stop_token>
#include <vector>

#include "base/limits.h"
#include "base/mutex.h"

namespace cellar {

// Keeps track of memory that has left the data but has not been freed: what is too large to free under a lock, and what
// a snapshot has yet to save. Thread-safe.
class Reclaimer {
 public:
  // The most bytes that are freed on the spot: of something made of many allocations, and of a single allocation.
  static constexpr size_t kLargestCollection = 64 * limits::kKiB;
  static constexpr size_t kLargestBlock = 4 * limits::kMiB;

  Reclaimer() = default;
  Reclaimer(const Reclaimer&) = delete;
  Reclaimer& operator=(const Reclaimer&) = delete;
  ~Reclaimer() { free_discarded(); }

  // Takes something that has gone, and whose destructor needs no lock.
  void discard(std::shared_ptr<void> gone);
  // Destroys what has been discarded, and returns how many things that was. The caller should hold no bucket.
  size_t free_discarded();
  // Waits until something has been discarded. Returns false if it was stopped first.
  bool wait(const std::stop_token& stop);

  // Count something that has gone but that a snapshot still needs, and then that it no longer does.
  void lend(size_t bytes);
  void take_back(size_t bytes);
  // The bytes on loan, less the largest loan, so that one huge key does not count as a snapshot falling behind.
  size_t lent_besides_largest() const { return lent_besides_largest_.load(std::memory_order_relaxed); }

 private:
  Mutex mutex_;
  std::condition_variable_any arrival_;
  std::vector<std::shared_ptr<void>> discarded_ GUARDED_BY(mutex_);
  std::atomic<bool> has_discarded_ = false;
  size_t lent_ GUARDED_BY(mutex_) = 0;
  size_t largest_loan_ GUARDED_BY(mutex_) = 0;  // since there were none
  std::atomic<size_t> lent_besides_largest_ = 0;
};

}  // namespace cellar
