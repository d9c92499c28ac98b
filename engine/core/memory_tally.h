#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace cellar {

// One thread's changes to a count of bytes that all threads share. It adds them to that a few KiB at a time, so that
// the threads do not contend for its cache line on every write.
class MemoryTally {
 public:
  explicit MemoryTally(std::atomic<int64_t>& total) : total_(total) {}

  void add(int64_t bytes) {
    unpublished_ += bytes;
    if (unpublished_ > kSlack || unpublished_ < -kSlack) publish();
  }
  void publish() {
    if (unpublished_ != 0) total_.fetch_add(std::exchange(unpublished_, 0), std::memory_order_relaxed);
  }

 private:
  static constexpr int64_t kSlack = 4096;

  std::atomic<int64_t>& total_;
  int64_t unpublished_ = 0;
};

}  // namespace cellar
