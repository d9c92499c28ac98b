#pragma once

#include <memory>
#include <vector>

#include "base/mutex.h"
#include "tools/client/client.h"

namespace cellar::tools::console {

// How long the console waits for one reply, and lets a SQL query run.
constexpr int kPatienceSeconds = 60;

// Connections to one server, kept between requests. Any thread may use it.
class ClientPool {
 public:
  explicit ClientPool(Endpoint server) : server_(std::move(server)) {}

  const Endpoint& server() const { return server_; }
  Result<std::unique_ptr<Client>> connect() const;
  // An idle connection that is still open, or else a new one.
  Result<std::unique_ptr<Client>> take();
  // No reply may be due on it.
  void give_back(std::unique_ptr<Client> client);

 private:
  const Endpoint server_;
  Mutex mutex_;
  std::vector<std::unique_ptr<Client>> idle_ GUARDED_BY(mutex_);
};

}  // namespace cellar::tools::console
