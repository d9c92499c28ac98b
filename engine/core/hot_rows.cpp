#include "engine/core/hot_rows.h"

#include <algorithm>

namespace cellar {
namespace {

constexpr int64_t kWindowMicros = 30 * kMicrosPerSecond;
constexpr size_t kMostHotRows = 256;
// The mean gap doubles after each so many samples, up to 2^kMostDoublings uses.
constexpr uint32_t kSamplesAtEachGap = 512;
constexpr uint32_t kMostDoublings = 9;

}  // namespace

void HotRows::sample(Bucket& bucket, std::string_view row, Use use, Timestamp now) {
  const ScopedLock lock(lock_);
  advance_to(now);
  auto found = rows_.find(row);
  if (found == rows_.end()) {
    if (rows_.size() == kMostHotRows) forget_quiet_rows();
    found = rows_.emplace(row, Counts()).first;
  }
  found->second.present[use] += bucket.sample_weight;

  // A fixed gap could fall in step with a client that goes round the same rows.
  const uint32_t mean = 1U << std::min(samples_++ / kSamplesAtEachGap, kMostDoublings);
  random_ = random_ * 6364136223846793005U + 1442695040888963407U;
  bucket.sample_weight = static_cast<uint16_t>(mean);
  const auto gap = static_cast<uint16_t>(1 + (random_ >> 33) % (2 * mean - 1));
  std::atomic_ref(bucket.uses_until_sample).store(gap, std::memory_order_relaxed);
}

void HotRows::advance_to(Timestamp now) {
  // Threads' readings of the clock differ a little, so the window before this one is no step back.
  const int64_t step = now / kWindowMicros - window_;
  if (step == 0 || step == -1) return;
  window_ += step;
  samples_ = 0;
  for (auto& [row, counts] : rows_) counts = {.past = step == 1 ? counts.present : Counts().past};
  std::erase_if(rows_, [](const auto& entry) { return entry.second.total() == 0; });
}

void HotRows::forget_quiet_rows() {
  std::vector<uint64_t> totals;
  totals.reserve(rows_.size());
  for (const auto& [row, counts] : rows_) totals.push_back(counts.total());
  const auto median = totals.begin() + kMostHotRows / 2;
  std::nth_element(totals.begin(), median, totals.end());
  std::erase_if(rows_, [&](const auto& entry) { return entry.second.total() <= *median; });
}

std::vector<HotRows::Estimate> HotRows::busiest(size_t most, Timestamp now) {
  std::vector<Estimate> estimates;
  {
    const ScopedLock lock(lock_);
    advance_to(now);
    for (const auto& [row, counts] : rows_) {
      estimates.push_back(
          {row, counts.present[kRead] + counts.past[kRead], counts.present[kWrite] + counts.past[kWrite]});
    }
  }
  std::stable_sort(estimates.begin(), estimates.end(),
                   [](const Estimate& a, const Estimate& b) { return a.reads + a.writes > b.reads + b.writes; });
  estimates.resize(std::min(most, estimates.size()));
  return estimates;
}

}  // namespace cellar
