#include "net/listener.h"

#include <fmt/format.h>
#include <grp.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <memory>

#include "base/text.h"

namespace cellar {
namespace {

constexpr int kSocketType = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;

std::string host_and_port(std::string_view host, std::string_view port) {
  return host.find(':') == std::string_view::npos ? fmt::format("{}:{}", host, port)
                                                  : fmt::format("[{}]:{}", host, port);
}

Status cannot_listen(std::string_view name, std::string_view cause) {
  return error("cannot listen on {}: {}", printable(name), cause);
}

// Whether the file is a socket that a server which has gone left behind.
bool is_abandoned(const sockaddr_un& address) {
  struct stat file = {};
  if (lstat(address.sun_path, &file) != 0 || !S_ISSOCK(file.st_mode)) return false;
  const int probe = socket(AF_UNIX, kSocketType, 0);
  const bool refused =
      connect(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 && errno == ECONNREFUSED;
  close(probe);
  return refused;
}

}  // namespace

Listener::Listener(Listener&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)),
      name_(std::move(other.name_)),
      owns_file_(std::exchange(other.owns_file_, false)),
      uses_tls_(other.uses_tls_) {}

Listener::~Listener() {
  if (owns_file_) unlink(name_.c_str());
  if (descriptor_ >= 0) close(descriptor_);
}

Result<std::vector<Listener>> Listener::open_all(const ListenSettings& settings) {
  if (settings.port != 0 && settings.port == settings.tls_port) {
    return error("port and tls-port are both {}; for TLS alone, set port to 0", settings.port);
  }
  std::vector<Listener> listeners;
  for (const std::string& address : settings.bind) {
    if (settings.port != 0) CELLAR_TRY(open_tcp(address, settings.port, false, settings, listeners));
    if (settings.tls_port != 0) CELLAR_TRY(open_tcp(address, settings.tls_port, true, settings, listeners));
    if (settings.peer_port != 0)
      CELLAR_TRY(open_tcp(address, settings.peer_port, settings.peers_use_tls, settings, listeners));
  }
  if (!settings.unix_socket.empty()) listeners.push_back(CELLAR_TRY(open_unix(settings)));
  if (listeners.empty()) return error("there is nothing to listen on; set port and bind, or unixsocket");
  return listeners;
}

Status Listener::open_tcp(std::string_view address, size_t port, bool uses_tls, const ListenSettings& settings,
                          std::vector<Listener>& into) {
  const bool optional = address.starts_with('-');
  if (optional) address.remove_prefix(1);
  const std::string host(address == "*" ? "0.0.0.0" : (address == "::*" ? "::" : address));
  const std::string service = std::to_string(port);
  const std::string name = host_and_port(host, service);

  addrinfo hints = {};
  hints.ai_family = host.find(':') == std::string::npos ? AF_INET : AF_INET6;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int failure = getaddrinfo(host.c_str(), service.c_str(), &hints, &found)) {
    return cannot_listen(name, gai_strerror(failure));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);

  Listener listener(socket(found->ai_family, kSocketType, 0), name);
  listener.uses_tls_ = uses_tls;
  const int fd = listener.descriptor_;
  const int on = 1;
  if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      (found->ai_family == AF_INET6 && setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof on) != 0) ||
      bind(fd, found->ai_addr, found->ai_addrlen) != 0 || listen(fd, static_cast<int>(settings.tcp_backlog)) != 0) {
    if (optional && (errno == EADDRNOTAVAIL || errno == EAFNOSUPPORT)) return {};
    if (errno != EADDRINUSE) return cannot_listen(name, std::strerror(errno));
    return cannot_listen(
        name, fmt::format("the address is already in use; choose another with --{}", uses_tls ? "tls-port" : "port"));
  }
  into.push_back(std::move(listener));
  return {};
}

Result<Listener> Listener::open_unix(const ListenSettings& settings) {
  const std::string& path = settings.unix_socket;
  sockaddr_un address = {AF_UNIX, {}};
  if (path.size() >= sizeof address.sun_path) return cannot_listen(path, "the path is too long for a Unix socket");
  path.copy(address.sun_path, path.size());
  if (is_abandoned(address)) unlink(path.c_str());

  const std::string& group_name = settings.unix_socket_group;
  const group* const owners = group_name.empty() ? nullptr : getgrnam(group_name.c_str());
  if (!group_name.empty() && owners == nullptr)
    return cannot_listen(path, "there is no group " + printable(group_name));

  Listener listener(socket(AF_UNIX, kSocketType, 0), path);
  const auto mode = static_cast<mode_t>(settings.unix_socket_permissions);
  listener.owns_file_ = bind(listener.descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  if (!listener.owns_file_ || (mode != 0 && chmod(path.c_str(), mode) != 0) ||
      (owners != nullptr && chown(path.c_str(), static_cast<uid_t>(-1), owners->gr_gid) != 0) ||
      listen(listener.descriptor_, static_cast<int>(settings.tcp_backlog)) != 0) {
    return cannot_listen(path, std::strerror(errno));
  }
  return listener;
}

std::string socket_address(int descriptor, bool peer) {
  sockaddr_storage storage = {};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  getsockname(descriptor, address, &size);
  if (storage.ss_family == AF_UNIX) return fmt::format("{}:0", &reinterpret_cast<sockaddr_un*>(address)->sun_path[0]);
  if (peer) getpeername(descriptor, address, &size);
  char host[NI_MAXHOST] = "?";
  char port[NI_MAXSERV] = "0";
  getnameinfo(address, size, host, sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
  return host_and_port(host, port);
}

size_t make_room_for_clients(size_t max_clients, size_t threads) {
  const rlim_t reserved = 32 + 4 * threads;  // for listeners, data files, and each loop's own
  rlimit files = {};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::max(files.rlim_cur, std::min(max_clients + reserved, files.rlim_max));
  setrlimit(RLIMIT_NOFILE, &files);
  getrlimit(RLIMIT_NOFILE, &files);
  return std::min<size_t>(max_clients, files.rlim_cur - std::min(files.rlim_cur, reserved));
}

}  // namespace cellar
