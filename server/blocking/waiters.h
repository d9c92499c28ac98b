#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "base/mutex.h"
#include "engine/core/change_events.h"
#include "engine/core/row.h"
#include "engine/redis/object.h"
#include "protocol/reply.h"
#include "server/acl/login.h"
#include "server/core/arguments.h"
#include "server/core/worker.h"

// Blocked clients. One registers while it still holds the locks under which it found nothing, so no push is missed.
// Whoever then fills a key serves its waiters, oldest first, after their own command or transaction: they run the
// waiter's attempt on their own thread, and hand it the reply.
//
// Lock order: the global lock, one waiter, buckets, one shard of the registry.
namespace cellar {

class KeyLock;

// What a command that may block wants.
struct BlockedRequest {
  // The type that makes a key worth another attempt.
  Type type;
  Arguments::List keys;
  // Replies and returns true, or returns false having changed nothing. It must not refer to the command's arguments
  // after its first call.
  std::function<Result<bool>(const KeyLock& keys, Reply& reply)> attempt;
  // Milliseconds, of which 0 is for ever; nothing for a command that does not block.
  std::optional<int64_t> timeout;
  // The last key is a destination, which is locked but not waited for. Finding nothing is then a plain null.
  bool moves = false;
  // The keys exist, and the attempt is also made when one goes or changes its type, so that it can fail.
  bool needs_keys = false;
};

// A blocking command's timeout, with Redis's errors.
Result<int64_t> parse_timeout_seconds(const Session& session, std::string_view text);
Result<int64_t> parse_timeout_millis(const Session& session, std::string_view text);

// The reply of a blocked client whose server has become a replica.
Status unblocked_by_demotion();

// The databases and keys whose waiters a thread is to serve after its current command.
struct OfferedKeys : std::vector<std::pair<size_t, std::string>> {
  static constexpr auto kSlot = WorkerSlot::kOfferedKeys;
  static OfferedKeys& of(const Worker& worker) { return *worker.locals.find<OfferedKeys>(); }
};

// The registry of a server's blocked clients. Thread-safe.
class Waiters final : ChangeListener {
 public:
  static constexpr auto kSlot = NodeSlot::kWaiters;

  explicit Waiters(const Node& node);
  ~Waiters() override;

  // Makes the attempt, and if it finds nothing suspends the session, or replies with null if the command may not block.
  Status take_or_wait(Session& session, BlockedRequest request, Reply& reply);

  // Notes that a key, whose bucket is locked, may now have something for those who wait.
  void offer(Worker& worker, size_t database, const RowKey& at) {
    if (is_awaited(database, at)) note(worker, database, at);
  }
  // The same for all keys of a database, under the exclusive lock.
  void offer_all(Worker& worker, size_t database);
  // Serves what this session's worker has offered. The global lock must be held, and no bucket.
  void serve(Session& session);
  // Has every blocked client look again, after changes that no session made.
  void wake_all(const Node& node);

  size_t size() const { return size_.load(std::memory_order_relaxed); }

 private:
  struct Waiter {
    Waiter(const Session& session, BlockedRequest blocked);

    // These do not change once it is in a queue.
    uint64_t ticket = 0;
    uint64_t session_id;
    size_t database;
    const Command& command;
    bool needs_keys;
    std::vector<std::string> names;
    std::vector<std::string_view> keys;  // into `names`
    std::vector<uint32_t> buckets;       // of the keys that it waits for

    // A push, the timeout and a disconnection can race to end the wait. The first to take this wins.
    Mutex mutex;
    Login login GUARDED_BY(mutex);
    BlockedRequest request GUARDED_BY(mutex);
    bool dismissed GUARDED_BY(mutex) = false;
    Reply reply GUARDED_BY(mutex);
  };
  class Wait;
  using Queue = std::map<uint64_t, std::shared_ptr<Waiter>>;  // by order of arrival
  struct Shard {
    Mutex mutex;
    std::map<std::pair<size_t, std::string>, Queue> queues GUARDED_BY(mutex);  // by database and key
    std::atomic<size_t> keys = 0;
  };

  void on_change(const ChangeEvent& event) override;
  void wake_if_in_need(const Queue& queue) const;
  Shard& shard_of(uint32_t bucket) { return shards_[bucket % shards_.size()]; }
  bool is_awaited(size_t database, const RowKey& at) {
    return shard_of(at.bucket).keys.load(std::memory_order_relaxed) > 0 && next_waiter(database, at, 0) != nullptr;
  }
  static void note(Worker& worker, size_t database, const RowKey& at);
  std::shared_ptr<Waiter> next_waiter(size_t database, const RowKey& at, uint64_t after);
  bool is_promised(Session& session, const BlockedRequest& request, const KeyLock& keys);
  void enlist(Session& session, BlockedRequest request, const KeyLock& keys);
  void dismiss(Waiter& waiter) REQUIRES(waiter.mutex);
  bool serve_one(Session& session, Waiter& waiter, std::optional<std::string_view> key);
  bool attempt_for(Session& session, Waiter& waiter, std::optional<std::string_view> key) REQUIRES(waiter.mutex);

  const Node& node_;
  Engine& engine_;  // outlasts the node's store
  std::array<Shard, 16> shards_;
  std::atomic<uint64_t> last_ticket_ = 0;
  std::atomic<size_t> size_ = 0;
};

}  // namespace cellar
