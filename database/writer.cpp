#include "database/writer.h"

#include "engine/catalog/apply.h"
#include "engine/catalog/background_jobs.h"

namespace cellar {

Writer::Writer(Store& store, Source source)
    : store_(store), storage_(store.storage_), source_(source), context_(store.engine()), buffer_(storage_.wal) {
  storage_.checkpointer.attach(context_, *this);
}

Writer::~Writer() {
  context_.release();
  // What expired or was evicted is no reason for another snapshot.
  if (source_ != kBackground) storage_.changes += context_.changes - counted_changes_;
  storage_.checkpointer.detach(context_);
}

Status Writer::refusal_while_loading() { return {"LOADING", "Cellar is loading the dataset in memory"}; }

Status Writer::refusal_of_replica() { return {"READONLY", "You can't write against a read only replica."}; }

Status Writer::refusal_at_memory_limit() { return {"OOM", "command not allowed when used memory > 'maxmemory'."}; }

Status Writer::run(Access access, GlobalLock::Mode mode, FunctionRef<Status()> operation) {
  for (;; mode = GlobalLock::kExclusive) {
    context_.hold(mode);
    if (access.kind != Access::kRead) {
      for (Backoff backoff; must_wait(); context_.hold(mode)) {
        context_.release();
        backoff.pause();
      }
      if (source_ == kUser) make_room();
    }
    CELLAR_TRY(admit(access));
    if (Status outcome = apply(operation); !outcome.needs_exclusive_lock()) return outcome;
  }
}

Status Writer::apply_replicated(EntryKind kind, std::string_view bytes, FunctionRef<Status()> is_wanted) {
  const bool is_record = kind == EntryKind::kRecord;
  const bool runs_alone =
      kind == EntryKind::kHistory || (is_record && CELLAR_TRY(must_apply_alone(context_.engine(), bytes)));
  if (runs_alone && is_record) sweep_before_applying(context_, bytes);
  // While rows are moving to a new salt, those of a record's one bucket may lie in several.
  const bool is_exclusive = runs_alone || context_.is_exclusive() || context_.engine().may_have_moves;
  const GlobalLock::Mode mode = is_exclusive ? GlobalLock::kExclusive : GlobalLock::kShared;
  return run({Access::kChange, bytes.size()}, mode, [&]() -> Status {
    CELLAR_TRY(is_wanted());
    if (kind == EntryKind::kHistory) {
      store_.role().follow_history(CELLAR_TRY(decode_history(bytes)));
      return {};
    }
    return log_replicated(is_record ? apply_record(context_, bytes) : Status(), kind, {&bytes, 1});
  });
}

Status Writer::apply_replicated(std::span<const std::string_view> records, ParallelApplier& applier,
                                FunctionRef<Status()> is_wanted) {
  size_t bytes = 0;
  for (const std::string_view record : records) bytes += kMaxVarintSize + record.size();
  const auto apply_all = [&]() -> Status {
    CELLAR_TRY(applier.start(records));
    context_.changes += CELLAR_TRY(applier.finish());
    return {};
  };
  return run({Access::kChange, bytes}, GlobalLock::kExclusive, [&]() -> Status {
    CELLAR_TRY(is_wanted());
    return log_replicated(apply_all(), EntryKind::kRecord, records);
  });
}

Status Writer::log_replicated(Status applied, EntryKind kind, std::span<const std::string_view> entries) {
  Role& role = store_.role();
  if (applied) {
    for (const std::string_view entry : entries) buffer_.append(kind, entry);
    role.count_followed(entries.size());
  } else {
    // Part of it may have been applied, so the data is no longer a point in the primary's history.
    context_.hold(GlobalLock::kExclusive);
    role.diverged_.reset();
    role.refuse_local_writes();
    if (role.is_replica()) storage_.checkpointer.begin_history(unshared_after(role.position().history));
  }
  return applied;
}

Status Writer::apply_moved(std::string_view record) {
  Status applied = apply_record(context_, record);
  if (applied && context_.has_sink()) append(record);
  context_.tick();
  return applied;
}

void Writer::log_queued_messages() {
  for (const auto& [kind, message] : messages_) {
    if (has_audience() && reserve(message.size())) buffer_.append(kind, message.view());
  }
  messages_.clear();
}

Result<Sequence> Writer::flush() {
  if (context_.changes != counted_changes_) {
    storage_.changes += context_.changes - std::exchange(counted_changes_, context_.changes);
  }
  const Sequence position = storage_.wal.next();
  CELLAR_TRY(storage_.wal.flush());
  if (store_.safe() < position) storage_.syncer.request();
  return position;
}

Status Writer::wait_until_safe() {
  const Sequence position = CELLAR_TRY(flush());
  if (store_.safe() < position) CELLAR_TRY(storage_.wal.sync());
  return storage_.durability.can_read();
}

}  // namespace cellar
