#include "engine/catalog/parallel_applier.h"

#include <algorithm>

#include "engine/catalog/apply.h"
#include "engine/core/locate_ahead.h"

namespace cellar {
namespace {

// Less than this takes no longer to apply than to hand to a thread.
constexpr size_t kWorthAThread = 16 * limits::kKiB;
constexpr std::chrono::seconds kLongIdle(1);

}  // namespace

ParallelApplier::ParallelApplier(Engine& engine, unsigned threads, Use use)
    : engine_(engine), threads_(std::clamp(threads, 1U, kMostThreads)), use_(use) {}

ParallelApplier::~ParallelApplier() {
  taken_ = filled_.size();
  {
    const ScopedLock lock(mutex_);
    is_stopping_ = true;
  }
  has_work_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

Status ParallelApplier::start(std::span<const std::string_view> records) {
  size_t bytes = 0;
  for (const std::string_view record : records) {
    const uint8_t bucket = CELLAR_TRY(RecordHeader::of(record)).bucket;
    if (groups_[bucket].empty()) filled_.push_back(bucket);
    groups_[bucket].push_back(record);
    bytes += record.size();
  }
  const auto helpers = static_cast<unsigned>(std::min<size_t>({threads_ - 1, filled_.size(), bytes / kWorthAThread}));
  if (helpers == 0) return {};
  while (helpers_.size() < helpers) helpers_.emplace_back([this] { help(); });
  {
    const ScopedLock lock(mutex_);
    wanted_ = helpers;
  }
  has_work_.notify_all();
  return {};
}

Result<uint64_t> ParallelApplier::finish() {
  if (filled_.empty()) return uint64_t{0};
  work();
  const ScopedLock lock(mutex_);
  wanted_ = 0;
  is_idle_.wait(mutex_, [&]() REQUIRES(mutex_) { return busy_ == 0; });
  for (const uint8_t bucket : filled_) groups_[bucket].clear();
  filled_.clear();
  taken_ = 0;
  CELLAR_TRY(std::exchange(outcome_, {}));
  return std::exchange(changes_, 0);
}

void ParallelApplier::help() {
  const auto is_called = [&]() REQUIRES(mutex_) { return wanted_ > 0 || is_stopping_; };
  for (;;) {
    {
      const ScopedLock lock(mutex_);
      if (!has_work_.wait_for(mutex_, kLongIdle, is_called)) release_thread_cache();
      has_work_.wait(mutex_, is_called);
      if (is_stopping_) return;
      --wanted_;
      ++busy_;
    }
    work();
    const ScopedLock lock(mutex_);
    if (--busy_ == 0) is_idle_.notify_one();
  }
}

void ParallelApplier::work() {
  Context context(engine_);
  if (use_ == kLoading) context.hold(GlobalLock::kShared);
  Status outcome;
  for (size_t place = 0; outcome && (place = taken_++) < filled_.size();) {
    outcome = apply_group(context, groups_[filled_[place]]);
  }
  context.release();
  const ScopedLock lock(mutex_);
  changes_ += context.changes;
  if (outcome_) outcome_ = std::move(outcome);
}

Status ParallelApplier::apply_group(Context& context, std::span<const std::string_view> records) {
  for (size_t first = 0; first < records.size(); first += kMostUpcoming) {
    const auto batch = records.subspan(first, std::min(kMostUpcoming, records.size() - first));
    const RowsAhead rows = prefetch_records(engine_, batch);
    for (size_t i = 0; i < batch.size(); ++i) {
      rows.prefetch_for(i);
      CELLAR_TRY(apply_record(context, batch[i]));
      if (use_ == kLoading) engine_.reclaimer().free_discarded();
    }
  }
  return {};
}

}  // namespace cellar
