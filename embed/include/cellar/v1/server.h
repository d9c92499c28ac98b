#pragma once

#include <cellar/v1/database.h>

namespace cellar::v1 {

// One of cellar-server's settings, as in its configuration file: {"port", "7400"}.
struct Setting {
  std::string name;
  std::string value;
};

// Serves a database to Redis clients, on threads of its own, until it is stopped or the database is closed.
// It needs the target Cellar::server. A database has at most one at a time.
class Server {
 public:
  // Returns once it is listening: by default on 127.0.0.1:6379, with one thread and at most 128 clients.
  // The settings that concern the process or the folder are the program's business, and are refused.
  explicit Server(Database& database, const std::vector<Setting>& settings = {});
  Server(Server&&) noexcept = default;
  Server& operator=(Server&& other) noexcept;
  ~Server();

  // Disconnects the clients and closes the sockets. The database stays open. Thread-safe, and may be repeated.
  void stop() noexcept;

 private:
  std::shared_ptr<detail::Core> core_;
  std::uint64_t ticket_ = 0;
};

}  // namespace cellar::v1
