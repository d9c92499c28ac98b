#pragma once

#include <semaphore.h>

#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "engine/core/engine.h"
#include "server/config/config.h"

namespace cellar {

class ClientMemory;
class Diagnostics;
class PubSub;
class Replication;
class Scripts;
class Session;
class Users;
class Waiters;
class Store;
class Watches;
class Worker;

// What all connections share: the data, the settings, and a Worker for each serving thread. It has no sockets
// (net/network.h adds them). Thread-safe.
class Server {
 public:
  explicit Server(Config config, TimeSource& time = TimeSource::system());
  // Serves the data of a host program, which has loaded it and will close it. It needs no start() or stop().
  Server(Config config, Engine& engine, Store& store);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  // Reads the ACL file and TLS's files. It comes before anything serves, also for a host's data.
  Status load_access();
  // Takes the data folder and loads it: a small one at once, a large one in the background. Without this, the server
  // has no files and no background work.
  Status start();
  // False if loading failed or was interrupted by request_stop(); stop() then says which.
  bool wait_until_loaded();
  // Makes the data safe, once nothing serves any more.
  Status stop();

  bool is_embedded() const { return own_engine_ == nullptr; }
  // For StoreOptions::wake.
  void wake_workers() const;

  Engine& engine() { return engine_; }
  Users& users() const { return *users_; }
  Waiters& waiters() const { return *waiters_; }
  // Null until start().
  Store* store() const { return store_; }
  Watches& watches() const { return *watches_; }
  PubSub& pubsub() const { return *pubsub_; }
  Replication& replication() const { return *replication_; }
  Scripts& scripts() const { return *scripts_; }
  Diagnostics& diagnostics() const { return *diagnostics_; }
  ClientMemory& client_memory() const { return *client_memory_; }
  TimeSource& time() const { return time_; }
  const std::vector<std::unique_ptr<Worker>>& workers() const { return workers_; }

  // On a serving thread, Worker::config() is cheaper.
  std::shared_ptr<const Config> config() const;
  uint64_t config_version() const { return config_version_.load(std::memory_order_acquire); }
  // Puts new settings into effect.
  Status reconfigure(Config config);

  // A session's id also says which worker it belongs to.
  uint64_t new_session_id() { return ++last_session_id_; }
  Worker& worker_of(uint64_t session_id) const { return *workers_[session_id % workers_.size()]; }
  // Runs `task` on the session's own thread, holding no lock, and then wakes it. Nothing happens if it has gone.
  void post(uint64_t session_id, std::function<void(Session&)> task) const;
  void wake(uint64_t session_id) const;

  // May be called from a signal handler.
  void request_stop(FinalSave final_save = FinalSave::kIfNeeded) {
    final_save_ = final_save;
    stopping_ = true;
    sem_post(&stop_requests_);
  }
  // The request that is being carried out, if any.
  std::optional<FinalSave> stop_request() const { return stopping_ ? std::optional(final_save_.load()) : std::nullopt; }
  // Returns after a request, and the snapshot that it needs. If that fails, the request is refused and this waits on.
  void wait_for_stop_request();
  std::atomic<uint64_t> refused_stops = 0;
  // The last step before the connections close: it starts no more writes, finishes those that run in slices, and lets
  // the replicas catch up.
  void wind_down();
  bool is_winding_down() const { return winding_down_.load(std::memory_order_relaxed); }
  std::atomic<size_t> sliced_writes = 0;

  const std::string& run_id() const { return run_id_; }
  int64_t uptime_seconds() const { return (time_.elapsed() - started_) / kMicrosPerSecond; }

  std::atomic<size_t> clients = 0;
  std::atomic<uint64_t> rejected_connections = 0;

 private:
  Server(Config config, TimeSource& time, Engine* host_engine);

  TimeSource& time_;
  std::unique_ptr<Engine> own_engine_;
  Engine& engine_;
  std::unique_ptr<Waiters> waiters_;
  std::unique_ptr<Watches> watches_;
  std::unique_ptr<PubSub> pubsub_;
  std::unique_ptr<Scripts> scripts_;
  std::unique_ptr<Diagnostics> diagnostics_;
  std::unique_ptr<ClientMemory> client_memory_;
  std::unique_ptr<Replication> replication_;
  mutable std::mutex config_mutex_;
  std::shared_ptr<const Config> config_;
  std::atomic<uint64_t> config_version_ = 1;
  std::unique_ptr<Users> users_;
  std::atomic<uint64_t> last_session_id_ = 0;
  std::string run_id_;
  int64_t started_;
  sem_t stop_requests_ = {};
  std::atomic<FinalSave> final_save_ = FinalSave::kIfNeeded;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> winding_down_ = false;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::unique_ptr<Store> own_store_;
  Store* store_ = nullptr;
  std::future<Status> loaded_;
};

}  // namespace cellar
