#pragma once

#include <deque>

#include "engine/core/reclaimer.h"
#include "engine/redis/packed.h"

namespace cellar {

// The whole chunks or nodes that one change removes from a collection. The first few are freed on the spot, and the
// rest go to the reclaimer together, if there is one.
class RemovedBlocks {
 public:
  explicit RemovedBlocks(Reclaimer* reclaimer) : reclaimer_(reclaimer) {}
  RemovedBlocks(const RemovedBlocks&) = delete;
  RemovedBlocks& operator=(const RemovedBlocks&) = delete;
  ~RemovedBlocks() {
    if (kept_) reclaimer_->discard(std::move(kept_));
  }

  void add(Packed block) {
    if (reclaimer_ == nullptr || block.size() == 0) return;
    if (++count_ <= kMostFreed && block.size() <= Reclaimer::kLargestBlock) return;
    if (!kept_) kept_ = std::make_shared<std::deque<Packed>>();
    kept_->push_back(std::move(block));
  }

 private:
  static constexpr size_t kMostFreed = 16;

  Reclaimer* reclaimer_;
  size_t count_ = 0;
  std::shared_ptr<std::deque<Packed>> kept_;
};

}  // namespace cellar
