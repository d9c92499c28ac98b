#include "net/outbound_client.h"

#include <deque>

#include "base/limits.h"
#include "base/text.h"
#include "net/tls/tls.h"
#include "protocol/reply.h"

namespace cellar {
namespace {

constexpr size_t kReceiveSize = 64 * limits::kKiB;
constexpr size_t kMostUnclaimed = 256 * limits::kMiB;

Status uv_failure(int code) {
  return code == UV_EOF ? error("it closed the connection") : error("{}", uv_strerror(code));
}

Status failure_in(std::string_view line) {
  const size_t space = std::min(line.find(' '), line.size());
  return {printable(line.substr(0, space)), printable(line.substr(std::min(space + 1, line.size())), 1024)};
}

}  // namespace

class OutboundClient::Connection {
 public:
  Connection(uv_loop_t* loop, Options options) : loop_(loop), options_(std::move(options)) {
    uv_timer_init(loop_, &timer_);
    timer_.data = socket_.data = resolution_.data = connecting_.data = this;
    addrinfo hints = {};
    hints.ai_socktype = SOCK_STREAM;
    const auto resolved = [](uv_getaddrinfo_t* request, int status, addrinfo* found) {
      Connection& self = of(request);
      self.next_address_ = self.addresses_ = found;
      status < 0 ? self.fail(uv_failure(status)) : self.try_next_address();
      self.drop_reference();
    };
    const std::string port = std::to_string(options_.port);
    if (check(uv_getaddrinfo(loop_, &resolution_, resolved, options_.host.c_str(), port.c_str(), &hints)))
      ++references_;
  }

  void call(Request request, Callback done) {
    if (!failure_) return done(failure_);
    waiting_.push_back(std::move(done));
    if (waiting_.size() == 1) restart_timer();
    send(request);
  }

  void send(Request request) {
    if (!failure_) return;
    unsent_.array(request.size());
    for (const std::string_view word : request) unsent_.bulk(word);
    send_requests();
  }

  void send_encoded(Buffer requests) {
    if (!failure_) return;
    unsent_.bytes().empty() ? unsent_.bytes().swap(requests) : unsent_.bytes().append(requests.view());
    send_requests();
  }

  bool take_unclaimed(Buffer& into) {
    if (input_.empty()) return false;
    into.empty() ? into.swap(input_) : into.append(input_.view());
    input_.reset(limits::kMiB);
    if (std::exchange(is_paused_, false) && failure_) read_on();
    return true;
  }

  void shut_down() {
    if (is_ready_ && failure_) uv_shutdown(&shutdown_, stream(), nullptr);
  }

  const Status& failure() const { return failure_; }

  void abandon() {
    waiting_.clear();
    options_.on_news = nullptr;
    fail(error("the connection was closed from this end"));
    uv_close(reinterpret_cast<uv_handle_t*>(&timer_), [](uv_handle_t* timer) { of(timer).drop_reference(); });
  }

 private:
  struct Write {
    uv_write_t request;
    Buffer bytes;
  };

  ~Connection() { uv_freeaddrinfo(addresses_); }

  template <typename Handle>
  static Connection& of(Handle* handle) {
    return *static_cast<Connection*>(handle->data);
  }
  uv_stream_t* stream() { return reinterpret_cast<uv_stream_t*>(&socket_); }

  void drop_reference() {
    if (--references_ == 0) delete this;
  }

  bool check(int status) {
    if (status < 0) fail(uv_failure(status));
    return status >= 0;
  }

  void fail(Status failure) {
    if (!failure_) return;
    failure_ = std::move(failure);
    uv_timer_stop(&timer_);
    close_socket();
    for (; !waiting_.empty(); waiting_.pop_front()) waiting_.front()(failure_);
    if (options_.on_news) options_.on_news();
  }

  // If the connection has not failed, the next address is then tried.
  void close_socket() {
    if (!std::exchange(has_socket_, false)) return;
    uv_close(reinterpret_cast<uv_handle_t*>(&socket_), [](uv_handle_t* socket) {
      of(socket).try_next_address();
      of(socket).drop_reference();
    });
  }

  void restart_timer() {
    const auto expired = [](uv_timer_t* timer) {
      Connection& self = of(timer);
      // A long request that is still going out is not being ignored.
      const size_t queued = self.is_connected_ ? uv_stream_get_write_queue_size(self.stream()) : 0;
      if (std::exchange(self.sent_at_last_expiry_, self.sent_ - queued) != self.sent_ - queued && queued > 0) {
        return self.restart_timer();
      }
      const Status silence = error("it did not answer within {} s", self.options_.timeout_millis / 1000);
      self.is_connected_ ? self.fail(silence) : self.give_up_address(silence);
    };
    uv_update_time(loop_);
    uv_timer_start(&timer_, expired, options_.timeout_millis, 0);
  }

  void try_next_address() {
    if (!failure_) return;
    // With no descriptor to spare, connecting fails in turn.
    if (uv_tcp_init_ex(loop_, &socket_, static_cast<unsigned>(next_address_->ai_family)) < 0)
      uv_tcp_init(loop_, &socket_);
    has_socket_ = true;
    ++references_;
    uv_tcp_nodelay(&socket_, 1);
    if (int descriptor = -1;
        options_.unreachable_millis > 0 && uv_fileno(reinterpret_cast<uv_handle_t*>(&socket_), &descriptor) == 0) {
      const unsigned one = 1;
      setsockopt(descriptor, SOL_SOCKET, SO_KEEPALIVE, &one, sizeof one);
      for (const int seconds : {TCP_KEEPIDLE, TCP_KEEPINTVL})
        setsockopt(descriptor, IPPROTO_TCP, seconds, &one, sizeof one);
      setsockopt(descriptor, IPPROTO_TCP, TCP_USER_TIMEOUT, &options_.unreachable_millis, sizeof one);
    }
    restart_timer();
    const auto connected = [](uv_connect_t* request, int status) {
      if (status == UV_ECANCELED) return;
      status < 0 ? of(request).give_up_address(uv_failure(status)) : of(request).start_reading();
    };
    const sockaddr* address = std::exchange(next_address_, next_address_->ai_next)->ai_addr;
    if (const int status = uv_tcp_connect(&connecting_, &socket_, address, connected); status < 0) {
      give_up_address(uv_failure(status));
    }
  }

  void give_up_address(const Status& cause) { next_address_ == nullptr ? fail(cause) : close_socket(); }

  bool read_on() {
    const auto find_room = [](uv_handle_t* socket, size_t /*suggested*/, uv_buf_t* room) {
      Buffer& into = of(socket).tls_ ? of(socket).encrypted_ : of(socket).input_;
      room->base = into.reserve(kReceiveSize);
      room->len = into.room();
    };
    const auto arrived = [](uv_stream_t* socket, ssize_t size, const uv_buf_t* room) {
      if (size < 0) return of(socket).fail(uv_failure(static_cast<int>(size)));
      of(socket).receive({room->base, static_cast<size_t>(size)});
    };
    return check(uv_read_start(stream(), find_room, arrived));
  }

  void start_reading() {
    is_connected_ = true;
    if (!read_on()) return;
    if (options_.tls != nullptr) {
      Result<std::unique_ptr<TlsStream>> tls = TlsStream::connect(options_.tls, options_.host);
      if (!tls) return fail(tls.status());
      tls_ = std::move(*tls);
    }
    receive({});
  }

  // `bytes` lie in the room that was given for them. With none, this only moves the handshake on.
  void receive(std::string_view bytes) {
    if (tls_) {
      Buffer handshake;
      const Status decrypted = tls_->decrypt(bytes, input_, handshake);
      write(std::move(handshake));
      if (!decrypted) return fail(error("TLS failed: {}", decrypted.message()));
    } else {
      input_.truncate(input_.size() + bytes.size());
    }
    is_ready_ = !tls_ || tls_->is_established();
    send_requests();
    if (const Status delivered = deliver_replies(); !delivered) return fail(delivered);
    if (!waiting_.empty()) return restart_timer();
    uv_timer_stop(&timer_);
    is_paused_ = input_.size() > kMostUnclaimed;
    if (is_paused_) uv_read_stop(stream());
    if (options_.on_news && !input_.empty()) options_.on_news();
  }

  Status deliver_replies() {
    while (!waiting_.empty()) {
      const std::optional<ScalarReply> reply = CELLAR_TRY(parse_scalar_reply(input_.view()));
      if (!reply) break;
      // The answer takes the whole buffer, so that a long reply is never copied.
      Answer answer{reply->type, reply->text, std::move(input_)};
      if (reply->size < answer.storage.size()) input_.append(answer.storage.view().substr(reply->size));
      const Callback done = std::move(waiting_.front());
      waiting_.pop_front();
      reply->type == ScalarReply::kError ? done(failure_in(reply->text)) : done(std::move(answer));
    }
    return {};
  }

  void send_requests() {
    if (!is_ready_ || unsent_.bytes().empty()) return;
    Buffer plain = std::move(unsent_.bytes());
    if (!tls_) return write(std::move(plain));
    Buffer encrypted;
    const Status status = tls_->encrypt(plain.view(), encrypted);
    status ? write(std::move(encrypted)) : fail(error("TLS failed: {}", status.message()));
  }

  void write(Buffer bytes) {
    if (bytes.empty() || !failure_) return;
    sent_ += bytes.size();
    auto pending = std::make_unique<Write>(Write{{}, std::move(bytes)});
    pending->request.data = pending.get();
    const uv_buf_t all = {pending->bytes.data(), pending->bytes.size()};
    const auto written = [](uv_write_t* request, int status) {
      const std::unique_ptr<Write> finished(static_cast<Write*>(request->data));
      of(request->handle).check(status);
    };
    if (check(uv_write(&pending->request, stream(), &all, 1, written))) static_cast<void>(pending.release());
  }

  uv_loop_t* loop_;
  Options options_;
  int references_ = 1;  // the timer, and the socket and the look-up of the host while they last
  Status failure_;
  uv_timer_t timer_ = {};
  uv_getaddrinfo_t resolution_ = {};
  addrinfo* addresses_ = nullptr;
  const addrinfo* next_address_ = nullptr;

  uv_tcp_t socket_ = {};
  uv_connect_t connecting_ = {};
  uv_shutdown_t shutdown_ = {};
  bool has_socket_ = false;
  bool is_connected_ = false;
  bool is_ready_ = false;  // any handshake is over too
  bool is_paused_ = false;
  uint64_t sent_ = 0;                 // bytes that have been given to libuv
  uint64_t sent_at_last_expiry_ = 0;  // those that it had passed on by then
  std::unique_ptr<TlsStream> tls_;

  Reply unsent_;  // a request is written as a reply would be: an array of bulk strings
  Buffer encrypted_;
  Buffer input_;
  std::deque<Callback> waiting_;
};

OutboundClient::OutboundClient(uv_loop_t* loop, Options options)
    : connection_(new Connection(loop, std::move(options))) {}

OutboundClient::~OutboundClient() { connection_->abandon(); }

void OutboundClient::call(Request request, Callback done) { connection_->call(request, std::move(done)); }

void OutboundClient::send(Request request) { connection_->send(request); }

void OutboundClient::send_encoded(Buffer requests) { connection_->send_encoded(std::move(requests)); }

bool OutboundClient::take_unclaimed(Buffer& into) { return connection_->take_unclaimed(into); }

void OutboundClient::shut_down() { connection_->shut_down(); }

const Status& OutboundClient::failure() const { return connection_->failure(); }

}  // namespace cellar
