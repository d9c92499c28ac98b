#include "server/replication/link.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>

#include "base/number.h"
#include "base/text.h"
#include "protocol/reply.h"
#include "server/replication/stream.h"

namespace cellar {
namespace {

constexpr size_t kLongestLine = 4096;
constexpr size_t kReceiveSize = 256 * limits::kKiB;

Status socket_failure(int number = errno) { return error("{}", std::strerror(number)); }

Status not_resp() { return error("its reply is not one that a Cellar server gives"); }

// An error reply, less its first byte, as a failure that is safe to print.
Status failure_in(std::string_view line) {
  const size_t space = std::min(line.find(' '), line.size());
  return {printable(line.substr(0, space)), printable(line.substr(std::min(space + 1, line.size())), 256)};
}

}  // namespace

Alarm::Alarm() : descriptor_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) { CELLAR_ASSERT(descriptor_ >= 0); }

Alarm::~Alarm() { close(descriptor_); }

void Alarm::raise() const { eventfd_write(descriptor_, 1); }

void Alarm::clear() const {
  eventfd_t count = 0;
  eventfd_read(descriptor_, &count);
}

Status Alarm::wait(int descriptor, int16_t events, int64_t milliseconds) const {
  pollfd watched[] = {{descriptor_, POLLIN, 0}, {descriptor, events, 0}};
  int ready = 0;
  do {
    ready = poll(watched, 2, static_cast<int>(milliseconds));
  } while (ready < 0 && errno == EINTR);
  if (ready < 0) return socket_failure();
  if (ready == 0) return error("it did not answer within repl-timeout");
  return watched[0].revents == 0 ? Status() : error("the link was closed from this end");
}

Link::~Link() {
  if (socket_ >= 0) close(socket_);
}

Status Link::connect(const Config& config) {
  patience_ = static_cast<int64_t>(config.replication_timeout) * 1000;
  CELLAR_TRY(open_socket(config.primary));
  if (!config.tls_replication) return {};
  tls_ = CELLAR_TRY(TlsStream::connect(config.tls, config.primary.host));
  CELLAR_TRY(decrypt({}));
  while (!tls_->is_established()) CELLAR_TRY(receive());
  return {};
}

Status Link::open_socket(const Address& primary) {
  addrinfo hints = {};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  const int failure = getaddrinfo(primary.host.c_str(), std::to_string(primary.port).c_str(), &hints, &found);
  if (failure != 0) return error("{}", gai_strerror(failure));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(found, freeaddrinfo);

  const auto connect_to = [&](const addrinfo& address) -> Status {
    if (socket_ >= 0) close(socket_);
    socket_ = socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (socket_ < 0) return socket_failure();
    const int on = 1;
    setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (::connect(socket_, address.ai_addr, address.ai_addrlen) != 0 && errno != EINPROGRESS) return socket_failure();
    CELLAR_TRY(alarm_.wait(socket_, POLLOUT, patience_));
    int number = 0;
    socklen_t size = sizeof number;
    getsockopt(socket_, SOL_SOCKET, SO_ERROR, &number, &size);
    return number == 0 ? Status() : socket_failure(number);
  };
  Status connected = connect_to(*found);
  while (!connected && (found = found->ai_next) != nullptr) connected = connect_to(*found);
  return connected;
}

Status Link::send_output() {
  for (std::string_view bytes = output_.view(); !bytes.empty();) {
    const ssize_t sent = ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent >= 0) {
      bytes.remove_prefix(static_cast<size_t>(sent));
    } else {
      CELLAR_TRY(errno == EAGAIN ? alarm_.wait(socket_, POLLOUT, patience_) : socket_failure());
    }
  }
  output_.clear();
  return {};
}

// Adds to input_ whatever comes next.
Status Link::receive() {
  CELLAR_TRY(alarm_.wait(socket_, POLLIN, patience_));
  char* room = (tls_ ? encrypted_input_ : input_).reserve(kReceiveSize);
  const ssize_t size = recv(socket_, room, kReceiveSize, 0);
  if (size == 0) return error("it closed the connection");
  if (size < 0) return errno == EAGAIN ? Status() : socket_failure();
  if (tls_) return decrypt({room, static_cast<size_t>(size)});
  input_.commit(room + size);
  return {};
}

Status Link::decrypt(std::string_view received) {
  const std::lock_guard lock(sending_mutex_);
  const Status decrypted = tls_->decrypt(received, input_, output_);
  const Status sent = send_output();
  return decrypted ? sent : error("TLS failed: {}", decrypted.message());
}

Status Link::send(Request request) {
  Reply encoded;
  encoded.array(request.size());
  for (const std::string_view word : request) encoded.bulk(word);
  if (tls_) {
    CELLAR_TRY(tls_->encrypt(encoded.bytes().view(), output_));
  } else {
    output_.append(encoded.bytes().view());
  }
  return send_output();
}

Result<std::pair<char, std::string_view>> Link::read_reply() {
  if (input_read_ > 0) input_.replace(0, std::exchange(input_read_, 0), "");
  if (input_.empty()) input_.reset(4 * replication::kPieceBytes);
  size_t line_size = 0;
  while ((line_size = input_.view().find("\r\n")) == std::string_view::npos) {
    CELLAR_TRY(input_.size() < kLongestLine ? receive() : not_resp());
  }
  const std::string_view line = input_.view().substr(0, line_size);
  input_read_ = line_size + 2;
  if (line.starts_with('+') || line.starts_with('-')) return std::pair(line[0], line.substr(1));
  const int64_t size = line.starts_with('$') ? parse_integer(line.substr(1)).value_or(-1) : -1;
  if (size < 0) return not_resp();
  while (input_.size() < line_size + static_cast<size_t>(size) + 4) CELLAR_TRY(receive());
  input_read_ += static_cast<size_t>(size) + 2;
  return std::pair('$', input_.view().substr(line_size + 2, static_cast<size_t>(size)));
}

Result<Link::Answer> Link::call(Request request) {
  size_t unwanted = 0;
  {
    const std::lock_guard lock(sending_mutex_);
    unwanted = std::exchange(told_, 0);
    CELLAR_TRY(send(request));
  }
  for (; unwanted > 0; --unwanted) CELLAR_TRY(read_reply());
  const auto [type, text] = CELLAR_TRY(read_reply());
  if (type == '-') return failure_in(text);
  return Answer{type == '$', text};
}

void Link::tell(Request request) {
  const std::lock_guard lock(sending_mutex_);
  ++told_;
  if (!send(request)) shutdown(socket_, SHUT_RDWR);
}

void Link::hang_up_with(Request request) {
  tell(request);
  shutdown(socket_, SHUT_WR);
  // Closing a socket that has unread input resets the connection, and the primary might then miss the request.
  constexpr int kWaitMillis = 50;
  constexpr int kMostReads = 32;
  pollfd watched = {socket_, POLLIN, 0};
  for (int reads = 0; reads < kMostReads && poll(&watched, 1, kWaitMillis) > 0; ++reads) {
    if (recv(socket_, encrypted_input_.reserve(kReceiveSize), kReceiveSize, 0) <= 0) break;
  }
}

}  // namespace cellar
