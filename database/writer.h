#pragma once

#include <vector>

#include "database/store.h"
#include "engine/catalog/evictor.h"
#include "engine/catalog/parallel_applier.h"

namespace cellar {

// What an operation is about to do with the data.
struct Access {
  enum Kind : uint8_t {
    kRead,
    kChange,
    kAdd,  // a change that is refused at the memory limit
  };
  // About the most that one slice of a long job logs.
  static constexpr size_t kSliceBytes = 256 * limits::kKiB;

  Kind kind = kRead;
  size_t logged_bytes = 0;  // roughly
};

// One thread's way to a store's data, and the one path that every write takes, be it a client's, the library's, a
// primary's or a background job's:
//
//   1. admit():  under the global lock, everything that could refuse it is asked, since no change can be undone.
//   2. apply():  the operation runs, and its record is committed to this thread's WAL buffer.
//   3. flush():  with no lock held, the buffers go to the log and the backlog.
//   4. Its outcome is released once Store::safe() has reached the position that flush() gave.
//
// run() does the first two for a caller that may wait, and wait_until_safe() the last two. Reads take the same steps,
// since they remove expired keys and may show what has just been written. A Writer must be destroyed before its Store.
class Writer final : private EffectSink {
 public:
  enum Source : uint8_t {
    kUser,
    kPrimary,     // what a replica applies from its primary's log
    kRedis,       // commands that a Redis has run already, which only a failing disk may refuse
    kBackground,  // what follows from earlier writes, such as expiry
  };

  // This takes the exclusive lock, so no thread that holds the global lock may be waiting for the caller.
  Writer(Store& store, Source source);
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() override;

  Context& context() { return context_; }
  Source source() const { return source_; }

  // These need the global lock.

  // Whether a write should wait a moment, with no lock held, for a snapshot to catch up.
  bool must_wait() const { return storage_.checkpointer.is_congested(); }
  // Evicts some of what maxmemory requires. It comes before each request; a transaction or a script is one request.
  Evictor::Outcome make_room() {
    const Evictor::Outcome outcome = evictor_.make_room(context_);
    full_at_ = outcome == Evictor::kFull ? context_.changes : UINT64_MAX;
    return outcome;
  }
  // Fails with LOADING, READONLY, MISCONF or OOM. An operation that finds that it will log more than it said asks
  // again, before it changes anything.
  Status admit(Access access) {
    access_ = access;
    // Sweeps log nothing, and a job that does log asks Context::may_remove_expired() first.
    if (source_ == kBackground) return {};
    if (storage_.is_loading() && source_ != kRedis) return refusal_while_loading();
    if (access.kind == Access::kRead) return storage_.durability.can_read();
    if (source_ == kUser && store_.role().refuses_writes()) return refusal_of_replica();
    CELLAR_TRY(reserve(access.logged_bytes));
    // A request that has already changed something is allowed to finish.
    return access.kind == Access::kAdd && full_at_ == context_.changes ? refusal_at_memory_limit() : Status();
  }
  // Runs the operation that was last admitted, which returns a Status, and commits what it changed. One that needs the
  // exclusive lock is admitted and run again under it. If a script has stalled the lock, the operation's
  // Status::retry_exclusively() is returned instead.
  template <typename Operation>
  CELLAR_INLINE Status apply(const Operation& operation) {
    for (;;) {
      Status outcome = operation();
      context_.commit();
      if (!outcome.needs_exclusive_lock() || !context_.hold(GlobalLock::kExclusive, true)) [[likely]] {
        return outcome;
      }
      CELLAR_TRY(admit(access_));
    }
  }

  // Takes the global lock in that mode, waiting for whatever holds it up, and admits and applies the operation.
  // It leaves the lock held, perhaps exclusively.
  Status run(Access access, GlobalLock::Mode mode, FunctionRef<Status()> operation);
  // run() for the next entry of the primary's log, which is logged as it is. Nothing happens unless `is_wanted`, which
  // is asked under the lock.
  Status apply_replicated(EntryKind kind, std::string_view bytes, FunctionRef<Status()> is_wanted);
  // The same for its next records, as ParallelApplier::start() wants them, under one hold of the exclusive lock.
  Status apply_replicated(std::span<const std::string_view> records, ParallelApplier& applier,
                          FunctionRef<Status()> is_wanted);

  // Applies a record that takes rows to or from a cluster's shard, at its own time, and logs it as it is. It has been
  // admitted, and the caller holds the exclusive lock unless no other thread may change those rows. After a failure,
  // nothing has been logged and part of it may have been applied.
  Status apply_moved(std::string_view record);
  // Under the global lock: whether replicas may be following the entries that this makes.
  bool has_audience() const {
    return storage_.checkpointer.is_streaming() && (source_ == kRedis || !store_.role().is_replica());
  }
  // Under the global lock. A message for replicas is logged in two steps, so that it can follow the record of the
  // transaction that sent it. It is dropped if the log has no room.
  void queue_message(EntryKind kind, Buffer message) { messages_.emplace_back(kind, std::move(message)); }
  void log_messages() {
    if (!messages_.empty()) log_queued_messages();
  }

  // Call these with no lock held.

  // Writes every thread's changes so far to the log, without syncing it. After a failure no write may be acknowledged,
  // and DurabilityState::can_read() says whether what was read may be shown.
  Result<Sequence> flush();
  Status wait_until_safe();

 private:
  Status reserve(size_t bytes) override {
    CELLAR_TRY(storage_.durability.can_admit());
    return buffer_.reserve(bytes);
  }
  void append(std::string_view record) override { buffer_.append(EntryKind::kRecord, record); }

  Status log_replicated(Status applied, EntryKind kind, std::span<const std::string_view> entries);
  void log_queued_messages();
  static Status refusal_while_loading();
  static Status refusal_of_replica();
  static Status refusal_at_memory_limit();

  Store& store_;
  Storage& storage_;
  const Source source_;
  Access access_;
  uint64_t full_at_ = UINT64_MAX;  // Context::changes when make_room() last failed
  Context context_;
  Wal::WalBuffer buffer_;
  Evictor evictor_;
  uint64_t counted_changes_ = 0;
  std::vector<std::pair<EntryKind, Buffer>> messages_;
};

}  // namespace cellar
