#pragma once

#include <semaphore.h>

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "base/mutex.h"
#include "database/store.h"
#include "server/config/config.h"
#include "server/core/client_memory.h"
#include "server/core/client_pause.h"
#include "server/core/routing.h"
#include "server/core/slots.h"

namespace cellar {

class Session;
class Worker;

// What all connections of one server share: the data, the settings, a Worker for each serving thread, and each
// feature's service. Features depend on this; app/server.h puts them together and starts and stops them. Thread-safe.
class Node {
 public:
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  virtual ~Node();

  Store& store() const { return store_; }
  Engine& engine() const { return store_.engine(); }
  TimeSource& time() const { return time_; }
  template <typename Service>
  Service& service() const {
    return *services_.find<Service>();
  }
  // Null unless the server is a node of a cluster.
  Routing* routing() const { return services_.find<Routing>(); }
  // Whether the data is that of a host program.
  bool is_embedded() const { return own_store_ == nullptr; }

  // On a serving thread, Worker::config() is cheaper.
  std::shared_ptr<const Config> config() const;
  uint64_t config_version() const { return config_version_.load(std::memory_order_acquire); }
  // Puts new settings into effect.
  void reconfigure(Config config);

  const std::vector<std::unique_ptr<Worker>>& workers() const { return workers_; }
  // Gives a worker what the features keep in each. It is there for one that serves no clients, and is none of those.
  void equip(Worker& worker) const { equip_(worker); }
  // A session's id also says which worker it belongs to.
  uint64_t new_session_id() { return ++last_session_id_; }
  Worker& worker_of(uint64_t session_id) const { return *workers_[session_id % workers_.size()]; }
  // Runs `task` on the session's own thread, holding no lock, and then wakes it. Nothing happens if it has gone.
  void post(uint64_t session_id, std::function<void(Session&)> task) const;
  void wake(uint64_t session_id) const;
  // Has every thread look again at the replies that it holds back.
  void wake_workers() const;

  // May be called from a signal handler.
  void request_stop(StopOptions options) {
    stop_options_ = options;
    request_stop(options.saves ? FinalSave::kSave : options.never_saves ? FinalSave::kNoSave : FinalSave::kIfNeeded);
  }
  void request_stop(FinalSave final_save = FinalSave::kIfNeeded) {
    final_save_ = final_save;
    stopping_ = true;
    sem_post(&stop_requests_);
  }
  // The request that is being carried out, if any.
  std::optional<FinalSave> stop_request() const { return stopping_ ? std::optional(final_save_.load()) : std::nullopt; }
  // Whether the stop is certain, so that no more writes may start.
  bool is_winding_down() const { return winding_down_.load(std::memory_order_relaxed); }

  const std::string& run_id() const { return run_id_; }
  int64_t uptime_seconds() const { return (time_.elapsed() - started_) / kMicrosPerSecond; }

  ClientMemory client_memory;
  std::atomic<size_t> clients = 0;
  std::atomic<uint64_t> rejected_connections = 0;
  std::atomic<uint64_t> refused_stops = 0;
  std::atomic<size_t> sliced_writes = 0;  // that have begun and not finished

 protected:
  // With no host's store, it makes one of its own, which has yet to be loaded.
  Node(Config config, TimeSource& time, Store* host_store);

  // Tells the features of new settings, just before config() shows them.
  virtual void on_reconfigure(const Config& before, const Config& after) = 0;

 private:
  TimeSource& time_;
  std::unique_ptr<Engine> own_engine_;
  std::unique_ptr<Store> own_store_;
  Store& store_;

 public:
  ClientPause pause{store_.engine()};

 private:
  mutable Mutex config_mutex_;
  std::shared_ptr<const Config> config_ GUARDED_BY(config_mutex_);
  std::atomic<uint64_t> config_version_ = 1;

  std::atomic<uint64_t> last_session_id_ = 0;
  std::string run_id_;
  int64_t started_;
  std::vector<std::unique_ptr<Worker>> workers_;

 protected:
  Slots<NodeSlot> services_;
  void (*equip_)(Worker&) = nullptr;
  sem_t stop_requests_ = {};
  std::atomic<FinalSave> final_save_ = FinalSave::kIfNeeded;
  std::atomic<StopOptions> stop_options_;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> winding_down_ = false;
};

}  // namespace cellar
