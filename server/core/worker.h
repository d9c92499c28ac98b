#pragma once

#include <atomic>
#include <functional>
#include <unordered_map>

#include "base/mutex.h"
#include "database/writer.h"
#include "server/core/node.h"

struct uv_loop_s;

namespace cellar {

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
  Counter forwarded;  // to the owner of their slot, in a cluster
  Counter input_bytes;
  Counter output_bytes;
  Counter keyspace_hits;
  Counter keyspace_misses;
};

// What one serving thread owns. Only post(), the visits to its sessions, and `stats` are for other threads.
class Worker {
 public:
  Worker(Node& node, size_t number, Writer::Source source = Writer::kUser);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  Node& node() const { return node_; }
  // Its place in Node::workers().
  size_t number() const { return number_; }
  Writer& writer() const { return *current_writer_; }
  Context& context() const { return writer().context(); }
  // Runs `work` with a writer that holds nothing, in the middle of a script whose own holds the global lock.
  void with_spare_writer(FunctionRef<void()> work);
  // Destroys the writers, which must happen before the store is destroyed. Only post() may be called afterwards.
  void leave_store();

  // The settings as of the last refresh_config(), which comes between commands.
  const Config& config() const { return *config_; }
  void refresh_config();

  // Queues a task for this thread. Any lock may be held.
  void post(std::function<void()> task);
  void run_posted();
  // Sets the callback with which post() wakes the worker's event loop, so that it calls run_posted(). It is empty while
  // no loop is running.
  void set_doorbell(std::function<void()> ring);

  // The session with that id, or null when it has gone.
  Session* find(uint64_t id) const;
  // From another thread, a session's command state may be read only under the exclusive lock.
  void for_each_session(FunctionRef<void(Session&)> visit) const;
  // The same for one session. Returns false if it has gone.
  bool visit_session(uint64_t id, FunctionRef<void(Session&)> visit) const;
  // Holds those two off, for changing a session without the global lock.
  std::unique_lock<Mutex> lock_sessions() const { return std::unique_lock(sessions_mutex_); }

  uv_loop_s* loop = nullptr;  // while it serves clients
  WorkerStats stats;
  Slots<WorkerSlot> locals;

 private:
  friend class Session;

  Node& node_;
  size_t number_;
  std::unique_ptr<Writer> writer_;
  std::unique_ptr<Writer> spare_writer_;
  Writer* current_writer_;
  std::shared_ptr<const Config> config_;
  uint64_t config_version_ = 0;

  Mutex mailbox_mutex_;
  std::vector<std::function<void()>> mailbox_ GUARDED_BY(mailbox_mutex_);
  std::function<void()> doorbell_ GUARDED_BY(mailbox_mutex_);

  mutable Mutex sessions_mutex_;  // held to change the map; only the worker's own thread may read it without
  std::unordered_map<uint64_t, Session*> sessions_;
};

}  // namespace cellar
