#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <unordered_map>

#include "engine/catalog/evictor.h"
#include "engine/core/context.h"
#include "server/app/server.h"

namespace cellar {

class CommandMetrics;
struct Command;
struct TableRequest;
class StoreWriter;

// A count that one thread adds to and any may read, without the cost of an atomic addition.
class Counter {
 public:
  void add(uint64_t amount = 1) { set(value_.load(std::memory_order_relaxed) + amount); }
  void set(uint64_t value) { value_.store(value, std::memory_order_relaxed); }
  uint64_t get() const {
    const uint64_t start = start_.load(std::memory_order_acquire);
    return value_.load(std::memory_order_relaxed) - start;
  }
  // From any thread, for a counter that is never set().
  void reset() { start_.store(value_.load(std::memory_order_relaxed), std::memory_order_release); }

 private:
  std::atomic<uint64_t> value_ = 0;
  std::atomic<uint64_t> start_ = 0;
};

struct WorkerStats {
  Counter connections;
  Counter commands;
  Counter errors;
  Counter input_bytes;
  Counter output_bytes;
  Counter keyspace_hits;
  Counter keyspace_misses;
};

// What one serving thread owns. Only post(), for_each_session(), `stats` and `awaits_replicas` are for other threads.
class Worker {
 public:
  explicit Worker(Server& server);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  Server& server() const { return server_; }
  Context& context() { return *current_context_; }
  // Runs `work` with a context that holds nothing, in the middle of a script whose own holds the global lock.
  void with_spare_context(FunctionRef<void()> work);
  CommandMetrics& metrics() const { return *metrics_; }
  // Null while the server has no store.
  StoreWriter* writer() const { return writer_.get(); }
  void set_store(Store* store);
  // Reused by every table command, so that parsing one allocates nothing.
  TableRequest& table_request() { return *table_request_; }

  // Evicts what maxmemory requires. It comes before each request, and a transaction or a script is one request.
  void make_room() { full_at_ = evictor_.make_room(context_) == Evictor::kFull ? context_.changes : UINT64_MAX; }
  // Whether that failed. A request that has already changed something is let finish.
  bool is_out_of_memory() const { return full_at_ == context_.changes; }

  // The settings as of the last refresh_config(), which comes between commands.
  const Config& config() const { return *config_; }
  void refresh_config();

  // Queues a task for this thread. Any lock may be held.
  void post(std::function<void()> task);
  void run_posted();
  // What post() calls to get run_posted() called soon. Empty while nothing serves.
  void set_doorbell(std::function<void()> ring);

  // Null when it has gone.
  Session* find(uint64_t id) const;
  // From another thread, a session's command state may be read only under the exclusive lock.
  void for_each_session(FunctionRef<void(Session&)> visit) const;
  // Holds for_each_session() off, for a command that runs without the global lock.
  std::unique_lock<std::mutex> lock_sessions() const { return std::unique_lock(sessions_mutex_); }

  WorkerStats stats;
  // Whether replies are waiting for replicas to confirm a write, so that the thread must be woken when they do.
  std::atomic<bool> awaits_replicas = false;
  // The databases and keys whose waiters are to be served after the current command (session/blocking.h).
  std::vector<std::pair<size_t, std::string>> offered_keys;

 private:
  friend class Session;

  Server& server_;
  Context context_;
  Context* current_context_ = &context_;
  std::unique_ptr<CommandMetrics> metrics_;
  std::unique_ptr<StoreWriter> writer_;
  Evictor evictor_;
  uint64_t full_at_ = UINT64_MAX;
  std::unique_ptr<TableRequest> table_request_;
  std::shared_ptr<const Config> config_;
  uint64_t config_version_ = 0;

  std::mutex mailbox_mutex_;
  std::vector<std::function<void()>> mailbox_;
  std::function<void()> doorbell_;

  mutable std::mutex sessions_mutex_;  // taken to change the map, and by other threads to read it
  std::unordered_map<uint64_t, Session*> sessions_;
};

}  // namespace cellar
