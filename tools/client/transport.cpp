#include "tools/client/transport.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <memory>

#include "base/limits.h"
#include "base/text.h"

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

  if (failure == 0 && endpoint.uses_tls) CELLAR_TRY(transport.shake_hands(endpoint));
  if (failure == 0) return transport;
  if (failure == ECONNREFUSED || failure == ENOENT) {
    return error("no server is listening at {}; start one, or say where it is with -h and -p, -s or -u",
                 transport.name_);
  }
  return error("cannot connect to {}: {}", transport.name_, std::strerror(failure));
}

Transport::Transport(Transport&& other) noexcept
    : name_(std::move(other.name_)),
      socket_(std::exchange(other.socket_, -1)),
      has_heard_(other.has_heard_),
      tls_(std::move(other.tls_)),
      encrypted_(std::move(other.encrypted_)),
      encrypted_from_(other.encrypted_from_) {}

Transport::~Transport() {
  if (tls_) {
    tls_->finish(encrypted_);
    static_cast<void>(send_encrypted());  // a courtesy, or the reason for a failed handshake
  }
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

Status Transport::shake_hands(const Endpoint& endpoint) {
  using std::chrono::steady_clock;
  const std::string& sni = endpoint.tls_options.sni;
  tls_ = CELLAR_TRY(TlsStream::connect(endpoint.tls, sni.empty() ? endpoint.host : sni));
  if (const Status started = tls_->decrypt({}, decrypted_, encrypted_); !started) return tls_failed(started);
  const steady_clock::time_point deadline = steady_clock::now() + std::chrono::seconds(limits::kHandshakeSeconds);
  for (;;) {
    const bool is_sent = CELLAR_TRY(send_encrypted());
    if (is_sent && tls_->is_established()) return {};
    if (steady_clock::now() > deadline)
      return error("{} did not answer the TLS handshake; is that its TLS port?", name_);
    wait(!is_sent, 100);
    char room[2 * TlsStream::kRecordSize];
    // A server speaks first only to turn a client away.
    if (const size_t size = CELLAR_TRY(read(room))) return error("{} said: {}", name_, printable({room, size}, 300));
  }
}

Status Transport::tls_failed(const Status& cause) const {
  constexpr std::pair<std::string_view, std::string_view> kAdvice[] = {
      {"mismatch", "; connect by a name that it has, or give that with --sni"},
      {"issuer", "; name its authority with --cacert"},
      {"self-signed", "; name its authority with --cacert"},
      {"certificate required", "; give one with --cert and --cert-key"},
      {"handshake failure", "; it may want a certificate, from --cert and --cert-key"},
      {"wrong version", "; is that its TLS port?"}};
  std::string_view advice;
  for (const auto& [symptom, text] : kAdvice) {
    if (cause.message().find(symptom) != std::string_view::npos) advice = text;
  }
  return error("TLS with {} failed: {}{}", name_, cause.message(), advice);
}

Result<size_t> Transport::moved(ssize_t count) const {
  if (count >= 0) return static_cast<size_t>(count);
  if (errno == EAGAIN || errno == EINTR) return size_t{0};
  return error("lost the connection to {}: {}", name_, std::strerror(errno));
}

Result<size_t> Transport::send_some(std::string_view bytes) const {
  return moved(send(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL));
}

Result<bool> Transport::send_encrypted() {
  if (!encrypted_.empty()) encrypted_.replace(0, CELLAR_TRY(send_some(encrypted_.view())), "");
  return encrypted_.empty();
}

Result<size_t> Transport::write(std::string_view bytes) {
  if (!tls_) return send_some(bytes);
  // Bytes count as taken only once they have left, so a caller with none to write has nothing to wait for.
  if (encrypted_from_ == 0) {
    encrypted_from_ = std::min(bytes.size(), 8 * TlsStream::kRecordSize);
    if (const Status done = tls_->encrypt(bytes.substr(0, encrypted_from_), encrypted_); !done) return tls_failed(done);
  }
  return CELLAR_TRY(send_encrypted()) ? std::exchange(encrypted_from_, 0) : 0;
}

Result<size_t> Transport::read(std::span<char> room) {
  // All that TLS can yield must fit, since waiting on the socket would not notice what was kept back.
  const ssize_t count = recv(socket_, room.data(), room.size() - (tls_ ? TlsStream::kRecordSize : 0), MSG_DONTWAIT);
  if (count == 0) {
    const std::string_view advice = tls_ ? "; is that its TLS port?" : "; if that is its TLS port, add --tls";
    return error("lost the connection to {}: the server closed it{}", name_, has_heard_ ? "" : advice);
  }
  const size_t size = CELLAR_TRY(moved(count));
  has_heard_ |= size > 0;
  if (!tls_) return size;
  decrypted_.clear();
  if (const Status done = tls_->decrypt({room.data(), size}, decrypted_, encrypted_); !done) return tls_failed(done);
  CELLAR_ASSERT(decrypted_.size() <= room.size());
  return decrypted_.view().copy(room.data(), room.size());
}

bool Transport::wait(bool writing, int most_milliseconds) const {
  pollfd wanted{.fd = socket_, .events = static_cast<short>(writing ? POLLIN | POLLOUT : POLLIN)};
  return poll(&wanted, 1, most_milliseconds) != 0;
}

}  // namespace cellar::tools
