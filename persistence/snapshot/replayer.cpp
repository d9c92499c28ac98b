#include "persistence/snapshot/replayer.h"

#include "base/limits.h"
#include "engine/catalog/apply.h"

namespace cellar {
namespace {

// The bytes in a batch, for each thread. A log's small records gain from being sorted by bucket in large batches. A
// snapshot's are large and sorted already, so a large batch of them would only take memory.
constexpr size_t kLogBatch = 4 * limits::kMiB;
constexpr size_t kSnapshotBatch = 512 * limits::kKiB;

}  // namespace

Replayer::Replayer(Engine& engine, unsigned threads)
    : engine_(engine), context_(engine), applier_(engine, threads, ParallelApplier::kLoading) {}

Status Replayer::apply_in_order(std::string_view record) {
  if (!CELLAR_TRY(must_apply_alone(engine_, record))) return queue(record, kLogBatch);
  CELLAR_TRY(finish());
  context_.hold(GlobalLock::kExclusive);
  Status applied = apply_record(context_, record);
  context_.release();
  engine_.reclaimer().free_discarded();
  return applied;
}

Status Replayer::apply_saved_rows(std::string_view record) {
  CELLAR_TRY(RecordHeader::of(record));
  return queue(record, kSnapshotBatch);
}

Status Replayer::queue(std::string_view record, size_t bytes_for_each_thread) {
  waiting_.put_string(record);
  // With this scope, an effect on more than a row is refused rather than run beside other threads.
  waiting_.data()[waiting_.size() - record.size() + sizeof(Timestamp)] &= ~RecordHeader::kScopeBit;
  return waiting_.size() < bytes_for_each_thread * applier_.threads() ? Status() : launch();
}

Status Replayer::launch() {
  CELLAR_TRY(applier_.finish());
  running_.swap(waiting_);
  waiting_.reset(2 * kLogBatch * applier_.threads());
  records_.clear();
  for (ByteReader in(running_.view()); !in.done();) records_.push_back(in.string());
  return applier_.start(records_);
}

Status Replayer::finish() {
  if (!waiting_.empty()) CELLAR_TRY(launch());
  CELLAR_TRY(applier_.finish());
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
