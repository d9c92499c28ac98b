#include "engine/core/reclaimer.h"

#include <algorithm>
#include <utility>

namespace cellar {

void Reclaimer::discard(std::shared_ptr<void> gone) {
  {
    const ScopedLock lock(mutex_);
    discarded_.push_back(std::move(gone));
    has_discarded_ = true;
  }
  arrival_.notify_one();
}

size_t Reclaimer::free_discarded() {
  size_t count = 0;
  // Destroying one thing may discard another.
  while (has_discarded_) {
    ScopedLock lock(mutex_);
    const std::vector<std::shared_ptr<void>> taken = std::exchange(discarded_, {});
    has_discarded_ = false;
    lock.unlock();
    count += taken.size();
  }
  return count;
}

bool Reclaimer::wait(const std::stop_token& stop) {
  const ScopedLock lock(mutex_);
  return arrival_.wait(mutex_, stop, [&]() REQUIRES(mutex_) { return !discarded_.empty(); }) && !stop.stop_requested();
}

void Reclaimer::lend(size_t bytes) {
  const ScopedLock lock(mutex_);
  lent_ += bytes;
  largest_loan_ = std::max(largest_loan_, bytes);
  lent_besides_largest_ = lent_ - largest_loan_;
}

void Reclaimer::take_back(size_t bytes) {
  const ScopedLock lock(mutex_);
  lent_ -= bytes;
  largest_loan_ = std::min(largest_loan_, lent_);
  lent_besides_largest_ = lent_ - largest_loan_;
}

}  // namespace cellar
