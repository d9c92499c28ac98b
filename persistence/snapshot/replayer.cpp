#include "persistence/snapshot/replayer.h"

#include <algorithm>

#include "base/limits.h"
#include "engine/catalog/apply.h"

namespace cellar {
namespace {

// The bytes that a thread is given at once. A log's small records gain from being sorted by bucket in large batches. A
// snapshot's are large and sorted already, so a large batch of them would only take memory.
constexpr size_t kLogBatch = 4 * limits::kMiB;
constexpr size_t kSnapshotBatch = 512 * limits::kKiB;
// Less than this takes no longer to apply than to hand to a thread.
constexpr size_t kWorthAThread = 32 * limits::kKiB;

Status wait_for(std::future<Status>& outcome) { return outcome.valid() ? outcome.get() : Status(); }

}  // namespace

Replayer::Replayer(Engine& engine, unsigned threads)
    : engine_(engine), context_(engine), in_parallel_(threads > 1), shares_(std::max(threads, 1U)) {}

Status Replayer::apply_in_order(std::string_view record) {
  const RecordHeader header = CELLAR_TRY(RecordHeader::of(record));
  if (!CELLAR_TRY(must_apply_alone(engine_, record))) return queue(header.bucket, record, kLogBatch);
  CELLAR_TRY(finish());
  context_.hold(GlobalLock::kExclusive);
  Status applied = apply_record(context_, record);
  context_.release();
  engine_.reclaimer().free_discarded();
  return applied;
}

Status Replayer::apply_saved_rows(std::string_view record) {
  return queue(CELLAR_TRY(RecordHeader::of(record)).bucket, record, kSnapshotBatch);
}

Status Replayer::queue(uint8_t bucket, std::string_view record, size_t batch) {
  Share& share = shares_[bucket % shares_.size()];
  share.waiting.put_byte(bucket);
  share.waiting.put_string(record);
  // With this scope, an effect on more than a row is refused rather than run beside other threads.
  share.waiting.data()[share.waiting.size() - record.size() + sizeof(Timestamp)] &= ~RecordHeader::kScopeBit;
  return share.waiting.size() < batch ? Status() : launch(share);
}

Status Replayer::launch(Share& share) {
  CELLAR_TRY(wait_for(share.outcome));
  share.running.swap(share.waiting);
  share.waiting.reset(2 * kLogBatch);
  if (!in_parallel_ || share.running.size() < kWorthAThread) return apply_all(share.running);
  share.outcome = std::async(std::launch::async, [this, &share] { return apply_all(share.running); });
  return {};
}

Status Replayer::apply_all(const Buffer& records) {
  std::vector<std::pair<uint8_t, std::string_view>> sorted;
  for (ByteReader in(records.view()); !in.done();) {
    const uint8_t bucket = in.byte();
    sorted.emplace_back(bucket, in.string());
  }
  // One bucket at a time, so that its order and its index stay in the cache.
  std::stable_sort(sorted.begin(), sorted.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  Context context(engine_);
  context.hold(GlobalLock::kShared);
  for (const auto& [bucket, record] : sorted) {
    CELLAR_TRY(apply_record(context, record));
    engine_.reclaimer().free_discarded();
  }
  return {};
}

Status Replayer::finish() {
  for (Share& share : shares_) {
    if (!share.waiting.empty()) CELLAR_TRY(launch(share));
  }
  for (Share& share : shares_) CELLAR_TRY(wait_for(share.outcome));
  return {};
}

Status Replayer::break_off() {
  CELLAR_TRY(finish());
  context_.hold(GlobalLock::kExclusive);
  erase_unfinished_rows(context_);
  context_.release();
  return {};
}

}  // namespace cellar
