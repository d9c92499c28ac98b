#pragma once

#include <memory>

#include "tests/support/process.h"
#include "tests/support/reply_value.h"

namespace cellar::test {

// A connection over a real socket. Failures throw, so it may be used on any thread.
class Client final : public Commander {
 public:
  explicit Client(int port, const std::string& host = "127.0.0.1");
  explicit Client(const std::string& unix_socket);
  Client(Client&& other) noexcept : socket_(std::exchange(other.socket_, -1)), input_(std::move(other.input_)) {}
  ~Client() override;

  Value call(const Request& request) override;
  void send(std::string_view bytes) const;
  // The next reply.
  Value read();
  // Everything until the server closes the connection.
  std::string read_to_end();
  int descriptor() const { return socket_; }

 private:
  void connect_to(int family, const void* address, size_t size);
  bool receive();

  int socket_ = -1;
  std::string input_;
  size_t taken_ = 0;
};

// A loopback port that nothing listens on.
int free_port();

// A real server on a free loopback port, with a data folder of its own. If it is still running at the end, it must
// stop cleanly, which is when sanitizers report.
class TestServer {
 public:
  // Two threads, unless the flags say otherwise. `binary` may be a redis-server.
  explicit TestServer(std::vector<std::string> flags = {}, std::string binary = {});
  TestServer(const TestServer&) = delete;
  TestServer& operator=(const TestServer&) = delete;
  ~TestServer();

  int port() const { return port_; }
  const std::string& dir() const { return dir_.path(); }
  Process& process() { return *process_; }
  Client connect() const { return Client(port_); }

  // Sends the signal, and returns the exit status.
  int stop(int signal);
  // Starts again on the same folder and port, with these flags added, and waits until the data is loaded.
  void start(const std::vector<std::string>& more_flags = {});

 private:
  bool try_start(const std::vector<std::string>& more_flags);

  TempDir dir_;
  std::vector<std::string> command_;
  int port_ = 0;
  std::unique_ptr<Process> process_;
};

// One of Redis's programs: from the folder in CELLAR_REDIS8 if that is set, else from PATH.
std::string redis_program(std::string_view name);

// Whether the Redis on PATH is in use and older than this version. Cellar follows Redis 8, so a comparison leaves out
// what has changed since. With CELLAR_REDIS8 set the answer is always no, and nothing is left out.
bool redis_is_before(int major, int minor = 0);

}  // namespace cellar::test
