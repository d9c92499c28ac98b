#include "tests/support/server.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

namespace cellar::test {
namespace {

[[noreturn]] void fail(const char* what) { throw std::system_error(errno, std::generic_category(), what); }

}  // namespace

Client::Client(int port, const std::string& host) {
  sockaddr_in four = {AF_INET, htons(static_cast<uint16_t>(port))};
  sockaddr_in6 six = {AF_INET6, four.sin_port};
  if (inet_pton(AF_INET6, host.c_str(), &six.sin6_addr) == 1) {
    connect_to(AF_INET6, &six, sizeof six);
  } else {
    inet_pton(AF_INET, host.c_str(), &four.sin_addr);
    connect_to(AF_INET, &four, sizeof four);
  }
  const int on = 1;
  setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

Client::Client(const std::string& unix_socket) {
  sockaddr_un address = {AF_UNIX, {}};
  unix_socket.copy(address.sun_path, sizeof address.sun_path - 1);
  connect_to(AF_UNIX, &address, sizeof address);
}

Client::~Client() {
  if (socket_ >= 0) close(socket_);
}

void Client::connect_to(int family, const void* address, size_t size) {
  socket_ = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const timeval patience = {120, 0};
  setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  if (connect(socket_, static_cast<const sockaddr*>(address), static_cast<socklen_t>(size)) == 0) return;
  close(socket_);
  fail("connect");
}

Value Client::call(const Request& request) {
  send(encode(request));
  return read();
}

void Client::send(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent = TEMP_FAILURE_RETRY(::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (sent < 0) fail("send");
    bytes.remove_prefix(static_cast<size_t>(sent));
  }
}

bool Client::receive() {
  input_.erase(0, std::exchange(taken_, 0));
  // Taking all that has arrived keeps a long reply from being parsed again for each piece.
  char bytes[65536];
  ssize_t size = TEMP_FAILURE_RETRY(recv(socket_, bytes, sizeof bytes, 0));
  if (size < 0 && errno != ECONNRESET) fail("recv");
  const bool open = size > 0;
  for (; size > 0; size = recv(socket_, bytes, sizeof bytes, MSG_DONTWAIT))
    input_.append(bytes, static_cast<size_t>(size));
  return open;
}

Value Client::read() {
  do {
    std::string_view rest = std::string_view(input_).substr(taken_);
    if (std::optional<Value> value = Value::take(rest)) {
      taken_ = input_.size() - rest.size();
      return std::move(*value);
    }
  } while (receive());
  throw std::runtime_error("the server closed the connection");
}

std::string Client::read_to_end() {
  while (receive()) {
  }
  return std::exchange(input_, {});
}

int free_port() {
  const int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  if (bind(probe, reinterpret_cast<sockaddr*>(&address), size) != 0) fail("bind");
  getsockname(probe, reinterpret_cast<sockaddr*>(&address), &size);
  close(probe);
  return ntohs(address.sin_port);
}

TestServer::TestServer(std::vector<std::string> flags, std::string binary) {
  command_ = binary.empty() ? Request{program("cellar-server"), "--threads", "2"} : Request{std::move(binary)};
  command_.insert(command_.end(), {"--bind", "127.0.0.1", "--dir", dir()});
  std::move(flags.begin(), flags.end(), std::back_inserter(command_));
  // Another test may take the port first.
  for (int tries = 0; tries < 5; ++tries) {
    port_ = free_port();
    if (try_start({})) return;
  }
  FAIL("the server did not start: " << process_->err() << process_->out());
}

TestServer::~TestServer() {
  if (process_->running()) stop(SIGTERM);
  if (const int status = process_->wait(); status != 0 && status != 128 + SIGKILL) {
    FAIL_CHECK("the server ended with status " << status << ": " << process_->err());
  }
}

int TestServer::stop(int signal) {
  process_->signal(signal);
  return process_->wait();
}

void TestServer::start(const std::vector<std::string>& more_flags) {
  if (!try_start(more_flags)) FAIL("the server did not start: " << process_->err() << process_->out());
}

bool TestServer::try_start(const std::vector<std::string>& more_flags) {
  std::vector<std::string> command = command_;
  command.insert(command.end(), {"--port", std::to_string(port_)});
  command.insert(command.end(), more_flags.begin(), more_flags.end());
  process_ = std::make_unique<Process>(command);
  // Only the log line shows that the port is this server's own.
  const auto listens = [&] { return contains(process_->out(), "eady to accept connections"); };
  const auto loaded = [&] { return !connect()("PING").starts_with("-LOADING"); };
  try {
    return eventually([&] { return !process_->running() || (listens() && loaded()); }) && process_->running();
  } catch (const std::exception&) {
    return false;
  }
}

std::string redis_program(std::string_view name) {
  const char* folder = std::getenv("CELLAR_REDIS8");
  return folder != nullptr ? fmt::format("{}/{}", folder, name) : std::string(name);
}

bool redis_is_before(int major, int minor) {
  if (std::getenv("CELLAR_REDIS8") != nullptr) return false;
  static const std::pair<int, int> installed = [] {
    const std::string banner = run({"redis-server", "--version"}).out;
    const std::string version = banner.substr(banner.find(" v=") + 3);
    return std::pair(std::stoi(version), std::stoi(version.substr(version.find('.') + 1)));
  }();
  return installed < std::pair(major, minor);
}

}  // namespace cellar::test
