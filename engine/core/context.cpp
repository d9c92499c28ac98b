#include "engine/core/context.h"

#include "base/limits.h"

namespace cellar {

bool Context::switch_to(GlobalLock::Mode mode, bool unless_stalled) {
  release();
  if (!hold_.enter(mode, unless_stalled)) return false;
  replayed_until_ = 0;
  tick();
  return true;
}

void Context::release() {
  CELLAR_ASSERT(depth_ == 0);
  commit();
  publish_memory();
  scratch.reset(limits::kMiB);
  lookups_.clear();
  hold_.leave();
}

Context::Replay::Replay(Context& context, const RecordHeader& header)
    : context_(context), sink_(context.sink_), flags_(context.record_.flags) {
  CELLAR_ASSERT(context.begin_step());
  const Timestamp time = header.time;
  context.record_.flags = header.defers_expiry ? RecordHeader::kDefersExpiry : 0;
  context.sink_ = nullptr;
  context.is_replaying_ = true;
  if (time > context.replayed_until_) context.engine_.clock().raise(context.replayed_until_ = time);
  context.now_ = time;
}

Context::Replay::~Replay() {
  --context_.depth_;
  context_.saw_expired_ = false;
  context_.is_replaying_ = false;
  context_.sink_ = sink_;
  context_.record_.flags = flags_;
}

Buffer* Context::report(Effect effect) {
  ++changes;
  return sink_ == nullptr ? nullptr : &record_.add(now_, effect);
}

Buffer* Context::report(Effect effect, const Table& table, const RowKey& at) {
  engine_.listeners().notify({effect, table, at.key});
  return report_unheard(effect, table, at);
}

Buffer* Context::report_unheard(Effect effect, const Table& table, const RowKey& at) {
  Bucket& bucket = table.bucket(at);
  ++bucket.writes;
  ++changes;
  if (sink_ == nullptr) return nullptr;
  if (table.move() == nullptr) [[likely]]
    return &record_.add(now_, effect, table.id(), bucket, at);
  const RowKey ending{at.key, at.hash, table.final_bucket(at.key)};
  return &record_.add(now_, effect, table.id(), table.bucket(ending), ending);
}

void Context::raise_event(KeyEvent::Class kind, std::string_view name, const Table& database, const RowKey& at) {
  if (is_replaying_) return;
  engine_.key_events().tell({kind, name, database.database_number(), at.key});
  if (sink_ == nullptr || kind == KeyEvent::kMiss || (engine_.key_events().logged() & KeyEvent::bit(kind)) == 0) return;
  Buffer& out = record_.add(now_, Effect::kKeyEvent, database.id(), database.bucket(at), at);
  out.put_fixed(kind);
  out.put_string(name);
}

void Context::commit_record() {
  saw_expired_ = false;
  if (sink_ == nullptr) return;
  if (!record_.empty()) {
    sink_->append(record_.view());
  } else if (now_ > engine_.reported_time_ && may_remove_expired()) {
    record_.start(now_);
    sink_->append(record_.view());
    engine_.reported_time_ = now_;
  }
  record_.finish();
}

void Context::save_for_snapshot(Table& table, const RowKey& at, Row& row) {
  engine_.snapshot->preserve(table, at.bucket, row);
}

}  // namespace cellar
