#pragma once

#include <future>

#include "server/core/node.h"

namespace cellar {

// A node with all of Cellar's features and commands, and the steps that start and stop it. It has no sockets;
// network.h adds them.
class Server final : public Node {
 public:
  explicit Server(Config config, TimeSource& time = TimeSource::system());
  // Serves the data of a host program, which has loaded it and will close it. It needs no start() or stop().
  Server(Config config, Store& store);
  ~Server() override;

  // Reads the ACL file and TLS's files. It comes before anything serves, also for a host's data.
  Status load_access();
  // Takes the data folder and loads it: a small one at once, a large one in the background. Without this, the server
  // has no files and no background work.
  Status start();
  // False if loading failed or was interrupted by request_stop(); stop() then says which.
  bool wait_until_loaded();
  // As the settings say for SIGTERM or SIGINT. It may be called from a signal handler.
  void request_stop_for(int signal);
  // Returns after a request, the snapshot that it needs and wind_down(). If the snapshot fails, the request is refused
  // and this waits on.
  void wait_for_stop_request();
  // The last step before the connections close: it starts no more writes, finishes those that run in slices, and lets
  // the replicas catch up.
  void wind_down();
  // Makes the data safe, once nothing serves any more.
  Status stop();

 private:
  Server(Config config, TimeSource& time, Store* host_store);
  Status load();
  Status check_databases() const;
  void note_signal_options(const Config& config);
  void on_reconfigure(const Config& before, const Config& after) override;

  std::future<Status> loaded_;
  std::atomic<StopOptions> on_sigterm_;
  std::atomic<StopOptions> on_sigint_;
};

}  // namespace cellar
