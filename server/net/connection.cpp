#include "server/net/connection.h"

#include <netinet/tcp.h>
#include <sys/socket.h>

#include "server/dispatch.h"
#include "server/net/listener.h"
#include "server/session/pubsub.h"

namespace cellar {
namespace {

constexpr int64_t kTurnMicros = 1000;
// This much output is sent at once, while it is still in the cache.
constexpr size_t kSendEarly = 32 * limits::kKiB;

template <typename Handle>
Connection& connection_of(Handle* handle) {
  return *static_cast<Connection*>(handle->data);
}

// These fail, harmlessly, on a Unix socket.
void tune_tcp(int socket, int keepalive_seconds) {
  const auto set = [&](int level, int option, int value) { setsockopt(socket, level, option, &value, sizeof value); };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  if (keepalive_seconds == 0) return;
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, keepalive_seconds);
  set(IPPROTO_TCP, TCP_KEEPINTVL, std::max(keepalive_seconds / 3, 1));
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

}  // namespace

Connection::Connection(Loop& loop, int socket, uint64_t session_id, bool uses_tls)
    : Transport(socket, socket_address(socket, true), socket_address(socket, false)),
      loop_(loop),
      session_(loop.worker(), session_id, *this) {
  last_active.set(static_cast<uint64_t>(session_.server().time().elapsed()));
  tune_tcp(socket, static_cast<int>(session_.config().tcp_keepalive));
  uv_pipe_init(loop.uv(), &socket_, 0);
  uv_timer_init(loop.uv(), &timer_);
  socket_.data = timer_.data = write_.data = this;
  CELLAR_ASSERT(uv_pipe_open(&socket_, socket) == 0);
  set_reading(true);
  if (uses_tls) {
    tls_ = TlsStream::accept(session_.config().tls);
  } else {
    apply_protected_mode();
  }
}

void Connection::apply_protected_mode() {
  const bool is_local =
      peer_address.starts_with("127.0.0.1:") || peer_address.starts_with("[::1]:") || local_address.ends_with(":0");
  if (is_local || !session_.config().protected_mode || !session_.login.is_authenticated()) return;
  ++session_.server().rejected_connections;
  session_.reply.error({"DENIED",
                        "Cellar is running in protected mode because the default user has no password, so it accepts "
                        "only clients on its own machine. From there, set one with CONFIG SET requirepass, or start "
                        "the server with --requirepass. If the network is trusted, use --protected-mode no."});
  session_.ending = Session::kAfterReplies;
  wake();
}

Connection::~Connection() { --session_.server().clients; }

void Connection::wake_after(int64_t milliseconds) {
  if (closed_) return;
  uv_update_time(loop_.uv());
  uv_timer_start(
      &timer_, [](uv_timer_t* timer) { connection_of(timer).wake(); }, static_cast<uint64_t>(milliseconds), 0);
}

void Connection::set_reading(bool reading) {
  reading = reading && !input_ended_;
  if (closed_ || std::exchange(reading_, reading) == reading) return;
  if (!reading) {
    uv_read_stop(stream());
    return;
  }
  uv_read_start(
      stream(),
      [](uv_handle_t* handle, size_t /*suggested*/, uv_buf_t* room) { *room = connection_of(handle).room_to_read(); },
      [](uv_stream_t* handle, ssize_t size, const uv_buf_t* room) {
        connection_of(handle).received(size, room->base);
      });
}

uv_buf_t Connection::room_to_read() {
  const std::span<char> shared = loop_.read_buffer();
  // Only a large request is worth reading into its own buffer; a small one's connection should not hold that much.
  if (input_.size() < shared.size() || tls_) return {shared.data(), shared.size()};
  return {input_.reserve(4 * shared.size()), 4 * shared.size()};
}

void Connection::read_now() {
  if (closed_ || !reading_) return;
  const uv_buf_t room = room_to_read();
  const ssize_t size = recv(descriptor, room.base, room.len, MSG_DONTWAIT);
  if (size >= 0 || errno != EAGAIN) received(size == 0 ? ssize_t{UV_EOF} : size, room.base);
}

void Connection::received(ssize_t size, const char* bytes) {
  if (size == 0) return;
  if (size < 0) {
    if (size != UV_EOF) return close();
    input_ended_ = true;
    return take_turn();
  }
  std::string_view arrived(bytes, static_cast<size_t>(size));
  session_.worker().stats.input_bytes.add(arrived.size());
  last_active.set(static_cast<uint64_t>(session_.server().time().elapsed()));
  if (tls_) {
    if (const Status status = decrypt(arrived); !status) return drop(fmt::format("TLS failed: {}", status.message()));
  } else if (input_.empty()) {
    serve(arrived);
    input_.append(arrived);
    input_size.set(input_.size());
    return;
  } else {
    bytes == loop_.read_buffer().data() ? input_.append(arrived) : input_.commit(input_.data() + input_.size() + size);
  }
  if (input_.size() - input_start_ > session_.config().query_buffer_limit) {
    return drop("its input passed client-query-buffer-limit");
  }
  take_turn();
}

Status Connection::decrypt(std::string_view arrived) {
  const bool was_established = tls_->is_established();
  CELLAR_TRY(tls_->decrypt(arrived, input_, encrypted_));
  input_ended_ = tls_->has_ended();
  if (!was_established && tls_->is_established()) apply_protected_mode();
  return {};
}

void Connection::take_turn() {
  std::string_view input = input_.view().substr(input_start_);
  serve(input);
  input_start_ = input_.size() - input.size();
  input_size.set(input.size());
  if (input_start_ < input.size()) return;
  Buffer rest;
  rest.append(input);
  input_ = std::move(rest);
  input_start_ = 0;
}

// Runs what it can of `input` in one turn, and removes that.
void Connection::serve(std::string_view& input) {
  if (closed_) return;
  if (session_.ending == Session::kAtOnce) return close();
  Buffer& output = session_.reply.bytes();
  if (output.capacity() == 0) output = loop_.take_buffer();

  std::optional<int64_t> turn_end;
  bool runnable = false;
  for (bool more = true; more && session_.ending == Session::kOpen;) {
    if (session_.suspension) {
      const Suspension::Progress progress = resume(session_);
      session_.context().release();
      runnable = progress == Suspension::kAgain;
      if (progress != Suspension::kDone) break;
    }
    has_logged_in_ |= session_.login.is_authenticated();
    const Batch::Outcome outcome = loop_.batch().run(session_, parser_, input);
    if (outcome == Batch::kPostponed) {
      wake_after(1);
      loop_.has_output(*this);
      return set_reading(false);
    }
    more = outcome != Batch::kNeedInput;
    if (output.size() >= kSendEarly) {
      loop_.has_output(*this);
      loop_.send_replies();
      if (closed_) return;
      if (output.capacity() == 0) output = loop_.take_buffer();
    }
    if (more && !turn_end) turn_end = session_.context().now() + kTurnMicros;
    if (more && !session_.suspension && session_.context().now() >= *turn_end) {
      runnable = true;
      break;
    }
  }

  if (session_.ending == Session::kAtOnce) return close();
  if (input_ended_ && !runnable) session_.ending = Session::kAfterReplies;
  if (session_.ending != Session::kOpen) session_.suspension.reset();
  if (runnable) wake();
  set_reading(session_.ending == Session::kOpen && (!runnable || input.empty()));
  loop_.has_output(*this);
}

void Connection::write(Buffer& output) {
  if (closed_ || !sending_.empty()) return;
  if (!tls_) return transmit(output);
  if (!output.empty()) {
    if (encrypted_.capacity() == 0) encrypted_ = loop_.take_buffer();
    const Status status = tls_->encrypt(output.view(), encrypted_);
    if (!status) return drop(fmt::format("TLS failed: {}", status.message()));
    loop_.give_back(std::move(output));
  }
  transmit(encrypted_);
}

void Connection::transmit(Buffer& output) {
  if (output.empty()) return;
  session_.worker().stats.output_bytes.add(output.size());
  uv_buf_t bytes = {output.data(), output.size()};
  const int written = uv_try_write(stream(), &bytes, 1);
  if (written < 0 && written != UV_EAGAIN) return close();
  const auto taken = static_cast<size_t>(std::max(written, 0));
  if (taken < output.size()) {
    bytes = {output.data() + taken, output.size() - taken};
    sending_.swap(output);
    const auto done = [](uv_write_t* request, int status) { connection_of(request).sent(status); };
    if (uv_write(&write_, stream(), &bytes, 1, done) != 0) return close();
  }
  loop_.give_back(std::move(output));
}

// Replies cannot be told apart any more, so the client gets one error and loses its connection.
void Connection::withhold_output(const Status& failure) {
  held_.clear();
  session_.reply.bytes().clear();
  session_.reply.error(failure);
  session_.shows_data = false;
  session_.ending = Session::kAfterReplies;
  session_.suspension.reset();
}

bool Connection::send(const LogProgress& progress) {
  if (!progress.health && session_.shows_data) withhold_output(progress.health);
  Buffer& output = session_.reply.bytes();
  held_until_ = std::min(held_until_, progress.position);  // a full sync can set the numbers back
  if (held_until_ <= progress.safe || !progress.health) write(held_);
  // Later output stays apart from what is held, or a client that never pauses would never be answered.
  if (held_.empty() && progress.position > progress.safe && !output.empty()) {
    held_.swap(output);
    held_until_ = progress.position;
  } else if (held_.empty()) {
    write(output);
  }
  if (closed_) return false;
  if (output.empty() && held_.empty()) session_.shows_data = false;
  if (output.empty()) loop_.give_back(std::move(output));
  output_size.set(unsent());
  if (unsent() == 0) {
    over_soft_limit_since_.reset();
    if (session_.ending != Session::kOpen) close();
  } else if (!within_output_limit()) {
    drop_for_output();
  }
  return !held_.empty() && held_until_ > progress.safe;
}

void Connection::sent(int status) {
  loop_.give_back(std::move(sending_));
  status < 0 ? close() : wake();
}

bool Connection::within_output_limit() {
  const OutputLimit& limit = session_.config().output_limits[session_.output_class];
  const size_t waiting = uv_stream_get_write_queue_size(stream()) + unsent() - sending_.size();
  if ((limit.hard > 0 && waiting > limit.hard) || (!has_logged_in_ && waiting > limits::kStrangerOutput)) return false;
  if (limit.soft == 0 || waiting <= limit.soft) {
    over_soft_limit_since_.reset();
    return true;
  }
  const int64_t now = session_.server().time().elapsed();
  if (!over_soft_limit_since_) over_soft_limit_since_ = now;
  return now - *over_soft_limit_since_ <= static_cast<int64_t>(limit.soft_seconds) * kMicrosPerSecond;
}

void Connection::check_patience() {
  if (closed_) return;
  if (!within_output_limit()) return drop_for_output();
  const int64_t now = session_.server().time().elapsed();
  if (tls_ && !tls_->is_established() && now - session_.connected_at > limits::kHandshakeSeconds * kMicrosPerSecond) {
    return drop("its TLS handshake took too long");
  }
  const Config& config = session_.config();
  const auto timeout =
      static_cast<int64_t>(session_.feed ? config.replication_timeout : config.idle_timeout) * kMicrosPerSecond;
  if (timeout == 0) return;
  const size_t queued = uv_stream_get_write_queue_size(stream());
  const bool waits = session_.suspension != nullptr || session_.output_class == OutputLimit::kPubSub ||
                     (session_.subscriber && session_.subscriber->is_monitor());
  if (std::exchange(queued_at_last_check_, queued) != queued || waits) last_active.set(static_cast<uint64_t>(now));
  if (now - static_cast<int64_t>(last_active.get()) > timeout) close();
}

void Connection::drop_for_output() {
  drop(has_logged_in_ ? "its unread output passed client-output-buffer-limit"
                      : "it reads no replies and has not logged in");
}

void Connection::drop(std::string_view reason) {
  log(LogLevel::kWarning, "closed client {}: {}", printable(peer_address), reason);
  close();
}

void Connection::close() {
  if (std::exchange(closed_, true)) return;
  if (tls_ && sending_.empty()) {
    // Its last word, which may be why it failed, goes if the socket has room.
    tls_->finish(encrypted_);
    const uv_buf_t bytes = {encrypted_.data(), encrypted_.size()};
    if (!encrypted_.empty()) uv_try_write(stream(), &bytes, 1);
  }
  const auto closed = [](uv_handle_t* handle) {
    Connection& connection = connection_of(handle);
    if (--connection.open_handles_ == 0) connection.loop_.forget(connection);
  };
  uv_close(reinterpret_cast<uv_handle_t*>(&socket_), closed);
  uv_close(reinterpret_cast<uv_handle_t*>(&timer_), closed);
}

}  // namespace cellar
