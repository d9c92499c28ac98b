#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/mutex.h"
#include "base/spin_lock.h"
#include "engine/core/bucket.h"

namespace cellar {

// Estimates which of a table's rows were used most in the last half minute to minute. Thread-safe.
//
// It takes a sample at random gaps, which widen as the traffic grows, and lets each sample stand for a whole gap. When
// it knows too many rows it forgets the less used half, so a row that stays was used more than most.
class HotRows {
 public:
  static constexpr int64_t kUsualCount = 10;  // of the rows that are asked for

  enum Use : uint8_t { kRead, kWrite };
  struct Estimate {
    std::string row;
    uint64_t reads;
    uint64_t writes;
  };

  // The row's bucket is locked. Of two readers that share it, one may go uncounted.
  void note(Bucket& bucket, std::string_view row, Use use, Timestamp now) {
    const std::atomic_ref countdown(bucket.uses_until_sample);
    const uint16_t left = countdown.load(std::memory_order_relaxed);
    left > 1 ? countdown.store(left - 1, std::memory_order_relaxed) : sample(bucket, row, use, now);
  }
  // The busiest first.
  std::vector<Estimate> busiest(size_t most, Timestamp now);

 private:
  struct Counts {
    uint64_t total() const { return present[kRead] + present[kWrite] + past[kRead] + past[kWrite]; }

    std::array<uint64_t, 2> present = {};  // by Use, in this window
    std::array<uint64_t, 2> past = {};     // and in the one before
  };

  [[gnu::noinline]] void sample(Bucket& bucket, std::string_view row, Use use, Timestamp now);
  void advance_to(Timestamp now) REQUIRES(lock_);
  void forget_quiet_rows() REQUIRES(lock_);

  SpinLock lock_;
  uint32_t samples_ GUARDED_BY(lock_) = 0;  // in this window
  uint64_t random_ GUARDED_BY(lock_) = 0;
  int64_t window_ GUARDED_BY(lock_) = 0;
  std::map<std::string, Counts, std::less<>> rows_ GUARDED_BY(lock_);
};

}  // namespace cellar
