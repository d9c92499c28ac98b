#include "tools/client/transport.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <memory>

namespace cellar::tools {
namespace {

constexpr timeval kConnectTimeout{.tv_sec = 10};

}  // namespace

Result<Transport> Transport::connect(const Endpoint& endpoint) {
  Transport transport(endpoint.name());
  int failure = ENAMETOOLONG;
  if (endpoint.socket.empty()) {
    const addrinfo hints{.ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    const int code = getaddrinfo(endpoint.host.c_str(), std::to_string(endpoint.port).c_str(), &hints, &found);
    if (code != 0) return error("cannot find {}: {}", transport.name_, gai_strerror(code));
    const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owned(found, freeaddrinfo);
    for (; found != nullptr && failure != 0; found = found->ai_next) {
      failure = transport.open(found->ai_addr, found->ai_addrlen);
    }
  } else if (sockaddr_un address{.sun_family = AF_UNIX}; endpoint.socket.size() < sizeof address.sun_path) {
    endpoint.socket.copy(address.sun_path, endpoint.socket.size());
    failure = transport.open(reinterpret_cast<const sockaddr*>(&address), sizeof address);
  }

  if (failure == 0) return transport;
  if (failure == ECONNREFUSED || failure == ENOENT) {
    return error("no server is listening at {}; start one, or say where it is with -h and -p, -s or -u",
                 transport.name_);
  }
  return error("cannot connect to {}: {}", transport.name_, std::strerror(failure));
}

Transport::~Transport() {
  if (socket_ >= 0) close(socket_);
}

int Transport::open(const sockaddr* address, size_t size) {
  if (socket_ >= 0) close(socket_);
  socket_ = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (socket_ < 0) return errno;
  const int on = 1;
  if (address->sa_family != AF_UNIX) setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(socket_, SOL_SOCKET, SO_SNDTIMEO, &kConnectTimeout, sizeof kConnectTimeout);
  if (::connect(socket_, address, static_cast<socklen_t>(size)) == 0) return 0;
  return errno == EINPROGRESS ? ETIMEDOUT : errno;
}

Result<size_t> Transport::moved(ssize_t count) const {
  if (count >= 0) return static_cast<size_t>(count);
  if (errno == EAGAIN || errno == EINTR) return size_t{0};
  return error("lost the connection to {}: {}", name_, std::strerror(errno));
}

Result<size_t> Transport::write(std::string_view bytes) {
  return moved(send(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL));
}

Result<size_t> Transport::read(std::span<char> room) {
  const ssize_t count = recv(socket_, room.data(), room.size(), MSG_DONTWAIT);
  if (count == 0) return error("lost the connection to {}: the server closed it", name_);
  return moved(count);
}

void Transport::wait(bool writing) const {
  pollfd wanted{.fd = socket_, .events = static_cast<short>(writing ? POLLIN | POLLOUT : POLLIN)};
  poll(&wanted, 1, -1);
}

}  // namespace cellar::tools
