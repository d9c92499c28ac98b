#pragma once

#include <algorithm>
#include <span>

#include "base/buffer.h"
#include "engine/core/engine.h"
#include "engine/core/lookup_cache.h"
#include "engine/core/memory_tally.h"
#include "engine/core/record_builder.h"

namespace cellar {

// One thread's way into the engine. It divides the thread's work into steps, each of which happens at one time and
// makes one record. Its parts do the rest: a GlobalLockHold, a RecordBuilder, a MemoryTally and a LookupCache.
class Context {
 public:
  // Changes are reported to `sink`, if there is one.
  explicit Context(Engine& engine, EffectSink* sink = nullptr)
      : engine_(engine), sink_(sink), hold_(engine.global_lock()), memory_(engine.memory_) {}
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { release(); }

  Engine& engine() const { return engine_; }
  void set_sink(EffectSink* sink) { sink_ = sink; }
  bool has_sink() const { return sink_ != nullptr; }
  // Whether the step that is under way has something for the sink.
  bool has_record() const { return !record_.empty(); }

  // Takes the global lock in `mode`, first letting go if it is held in another, and then reads the clock. After letting
  // go, everything must be looked up again. It returns false, holding nothing, only if GlobalLock::enter() gives up.
  bool hold(GlobalLock::Mode mode, bool unless_stalled = false) {
    return hold_.mode() == mode || switch_to(mode, unless_stalled);
  }
  void release();
  bool is_exclusive() const { return hold_.mode() == GlobalLock::kExclusive; }
  // Whether a BucketClaim holds buckets. The step may then wait neither for another bucket nor for a thread that does.
  bool has_claim() const { return !claimed_.empty(); }
  bool has_claimed(const Bucket& bucket) const {
    return std::find(claimed_.begin(), claimed_.end(), &bucket) != claimed_.end();
  }
  // The time of the current step. Locking a bucket may move it on, to what that bucket has already seen.
  Timestamp now() const { return now_; }
  // The time with which the deadlines of Redis's keys and fields are compared: now(), or 0 while expiry is deferred.
  Timestamp expiry_time() const { return record_.flags == 0 ? now_ : 0; }
  // For repeating the commands of another server, which says itself when a key or a field expires. Its commands may
  // arrive after a deadline that had not passed when it ran them. The records made meanwhile carry this with them.
  void defer_expiry() { record_.flags = RecordHeader::kDefersExpiry; }
  bool repeats_another_server() const { return record_.flags != 0; }
  // Reads the clock again, unless a step is under way.
  void tick() {
    if (depth_ == 0 && record_.empty()) now_ = engine_.clock().now();
  }

  // Gives the finished step's record to the sink, and only then unlocks the buckets that the step changed, so that
  // records are in the order of events. It does nothing in the middle of a step. Writer::apply() calls it after each
  // operation; starting another step and release() do too, so only code that goes on to take other locks need call it.
  void commit() {
    if (depth_ == 0 && (saw_expired_ || !record_.empty())) commit_record();
  }
  // For a job that is about to lock this bucket again: others who wait for it go first.
  void let_waiters_pass(Bucket& bucket) {
    commit();
    bucket.lock.let_waiters_pass();
  }

  // Everything changed while one of these exists is one record, made at one time. They nest, and BucketLock holds one.
  // One that outlasts a BucketLock (a transaction) needs the exclusive lock, or a BucketClaim around it.
  class AtomicScope {
   public:
    explicit AtomicScope(Context& context) : context_(context) { context_.begin_step(); }
    AtomicScope(const AtomicScope&) = delete;
    AtomicScope& operator=(const AtomicScope&) = delete;
    ~AtomicScope() { --context_.depth_; }

   private:
    Context& context_;
  };

  // A step at a recorded time, whose changes are not reported again.
  class Replay {
   public:
    Replay(Context& context, const RecordHeader& header);
    Replay(const Replay&) = delete;
    Replay& operator=(const Replay&) = delete;
    ~Replay();

   private:
    Context& context_;
    EffectSink* sink_;
    uint8_t flags_;
  };

  // As Engine::find(). No table comes or goes under the shared global lock, so the answer is cached while that is held.
  Table* find(std::string_view name) {
    return hold_.mode() == GlobalLock::kShared ? lookups_.find(engine_, name) : engine_.find(name);
  }

  // As Table::locate(), but it takes the answer from `hint` if that has it.
  RowKey locate(const Table& table, std::string_view key) const {
    return hint != nullptr && hint->is_for(table, key) ? hint->at : table.locate(key);
  }
  using Hint = LocationHint;
  const Hint* hint = nullptr;

  // The rest is for the engine's own operations, inside a step.

  // Call before changing or removing a row, so that a snapshot under way keeps it as it was.
  void preserve(Table& table, const RowKey& at, Row* row) {
    const Bucket& bucket = table.bucket(at);
    if (row != nullptr && row->snapshot_mark != bucket.snapshot_mark) save_for_snapshot(table, at, *row);
  }
  // These start an effect and return where its other fields go, or null if there is no sink. The second also counts a
  // write and tells the listeners.
  Buffer* report(Effect effect);
  Buffer* report(Effect effect, const Table& table, const RowKey& at);
  // As the second, but the listeners are not told.
  Buffer* report_unheard(Effect effect, const Table& table, const RowKey& at);
  // Call after starting an effect that names a row of this bucket as its source.
  void depend_on(const Bucket& bucket) { record_.depend_on(bucket); }
  // Raises a keyspace event for a key whose bucket is locked. A replay raises only those that its record has.
  void notify(KeyEvent::Class kind, std::string_view name, const Table& database, const RowKey& at) {
    if (engine_.key_events().is_wanted(kind)) [[unlikely]] {
      raise_event(kind, name, database, at);
    }
  }
  // Call on treating something as expired without removing it. The time is then recorded, so that it stays expired
  // after a restart with the clock set back.
  void saw_expired() { saw_expired_ = true; }
  // Whether expired data may be removed now, by an operation that is not itself a write.
  bool may_remove_expired() const {
    return engine_.removes_expired && !engine_.is_paused(now_) && (sink_ == nullptr || sink_->reserve(0));
  }

  // Brings Engine::memory() up to date with this context's changes.
  void publish_memory() { memory_.publish(); }

  // A buffer that any operation may use until it returns.
  Buffer scratch;
  // Whether reading or writing a key or a row counts as a use of it, which eviction goes by.
  bool counts_uses = true;
  // In a cluster: the definition for want of which a write has just failed.
  struct Definition {
    std::string table;
    Schema schema;
  };
  std::unique_ptr<Definition> wanted_definition;
  // The number of changes made through this context.
  uint64_t changes = 0;

 private:
  friend class BucketClaim;
  friend class BucketLock;
  friend class BucketReadLock;
  friend class Engine;

  bool switch_to(GlobalLock::Mode mode, bool unless_stalled);
  // Returns whether it is the outermost.
  bool begin_step() {
    commit();
    return depth_++ == 0;
  }
  [[gnu::noinline]] void commit_record();
  [[gnu::noinline]] void raise_event(KeyEvent::Class kind, std::string_view name, const Table& database,
                                     const RowKey& at);
  [[gnu::noinline]] void save_for_snapshot(Table& table, const RowKey& at, Row& row);

  Engine& engine_;
  EffectSink* sink_;
  GlobalLockHold hold_;
  RecordBuilder record_;
  MemoryTally memory_;
  LookupCache lookups_;
  std::span<Bucket* const> claimed_;
  Timestamp now_ = 0;
  Timestamp replayed_until_ = 0;  // the clock has been raised to this, and cannot go back while the global lock is held
  int depth_ = 0;                 // how many AtomicScopes, Replays and holds on buckets are open
  bool saw_expired_ = false;
  bool is_replaying_ = false;
};

}  // namespace cellar
