#include "engine/core/context.h"

#include "base/limits.h"
#include "engine/catalog/snapshot_iterator.h"

namespace cellar {

bool Context::switch_to(GlobalLock::Mode mode, bool unless_stalled) {
  release();
  if (!engine_.global_lock().enter(mode, unless_stalled)) return false;
  mode_ = mode;
  replayed_until_ = 0;
  tick();
  return true;
}

void Context::release() {
  CELLAR_ASSERT(depth_ == 0);
  commit();
  publish_memory();
  scratch.reset(limits::kMiB);
  found_ = nullptr;
  engine_.global_lock().leave(std::exchange(mode_, GlobalLock::kNone));
}

void Context::publish_memory() {
  if (uncounted_ != 0) engine_.memory_.fetch_add(std::exchange(uncounted_, 0), std::memory_order_relaxed);
}

Context::Replay::Replay(Context& context, Timestamp time) : context_(context), sink_(context.sink_) {
  CELLAR_ASSERT(context.begin_step());
  context.sink_ = nullptr;
  if (time > context.replayed_until_) context.engine_.clock().raise(context.replayed_until_ = time);
  context.now_ = time;
}

Context::Replay::~Replay() {
  --context_.depth_;
  context_.saw_expired_ = false;
  context_.sink_ = sink_;
}

void Context::start_record(Scope scope) {
  record_.put_fixed(now_);
  record_.put_fixed(scope);
}

Buffer* Context::report(Effect effect) {
  ++changes;
  if (sink_ == nullptr) return nullptr;
  if (record_.empty()) start_record(Scope::kEngine);
  store(record_.data() + sizeof(Timestamp), Scope::kEngine);
  record_.put_fixed(effect);
  return &record_;
}

Buffer* Context::report(Effect effect, const Table& table, const RowKey& at) {
  Bucket& bucket = table.bucket(at);
  ++bucket.writes;
  ++changes;
  engine_.listeners().notify({effect, table, at.key});
  if (sink_ == nullptr) return nullptr;
  if (record_.empty()) {
    start_record(Scope::kBucket);
    record_bucket_ = &bucket;
  } else if (record_bucket_ != &bucket) {
    store(record_.data() + sizeof(Timestamp), Scope::kEngine);
  }
  put_row_effect(record_, effect, table.id(), at.bucket, at.key);
  return &record_;
}

void Context::commit_record() {
  saw_expired_ = false;
  if (sink_ == nullptr) return;
  if (!record_.empty()) {
    sink_->append(record_.view());
  } else if (now_ > engine_.reported_time_ && may_remove_expired()) {
    start_record(Scope::kBucket);
    sink_->append(record_.view());
    engine_.reported_time_ = now_;
  }
  for (Bucket* bucket : uncommitted_) bucket->lock.unlock();
  uncommitted_.clear();
  record_.reset(limits::kMiB);
}

void Context::save_for_snapshot(Table& table, const RowKey& at, Row& row) {
  engine_.snapshot->preserve(table, at.bucket, row);
}

}  // namespace cellar
