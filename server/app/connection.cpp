#include "server/app/connection.h"

#include <netinet/tcp.h>
#include <sys/socket.h>

#include "net/listener.h"
#include "server/acl/login.h"
#include "server/dispatch/dispatch.h"
#include "server/pubsub/pubsub.h"
#include "server/replication/replication_source.h"
#include "server/transactions/transaction.h"

namespace cellar {
namespace {

constexpr int64_t kTurnMicros = 1000;
// This much output is sent at once, while it is still in the cache.
constexpr size_t kSendEarly = 32 * limits::kKiB;
// In a cluster, a client waits for other nodes' replies once it has this many on their way.
constexpr size_t kMostGaps = 1024;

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
      memory_(loop.worker().node().client_memory),
      session_(loop.worker(), session_id, *this, Login::begin) {
  last_active.set(static_cast<uint64_t>(session_.node().time().elapsed()));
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
  if (is_local() || !session_.config().protected_mode || !Login::of(session_).is_authenticated()) return;
  ++session_.node().rejected_connections;
  session_.reply.error({"DENIED",
                        "Cellar is running in protected mode because the default user has no password, so it accepts "
                        "only clients on its own machine. From there, set one with CONFIG SET requirepass, or start "
                        "the server with --requirepass. If the network is trusted, use --protected-mode no."});
  session_.ending = Session::kAfterReplies;
  wake();
}

Connection::~Connection() { --session_.node().clients; }

void Connection::wake_after(int64_t milliseconds) {
  // This does nothing once the timer is closing.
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
  last_active.set(static_cast<uint64_t>(session_.node().time().elapsed()));
  has_moved_ = true;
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
  if (closed_) return finish_without_client();
  if (session_.ending == Session::kAtOnce) return close();
  Buffer& output = session_.reply.bytes();
  if (output.capacity() == 0) output = loop_.take_buffer();

  std::optional<int64_t> turn_end;
  bool runnable = false;
  if (session_.gaps > 0) {
    session_.node().routing()->fill_gaps(session_);
    if (session_.gaps == 0) gaps_position_.reset();
  }
  for (bool more = session_.gaps == 0; more && session_.ending == Session::kOpen;) {
    if (session_.gaps > 0 && (session_.suspension || session_.gaps >= kMostGaps || output.size() >= kSendEarly)) break;
    const size_t output_before = output.size();
    if (session_.suspension) {
      const Suspension::Progress progress = resume_command();
      largest_reply_ = std::max(largest_reply_, output.size() - output_before);
      runnable = progress == Suspension::kAgain;
      if (progress != Suspension::kDone) break;
    }
    draining_ = !input.empty() && must_drain_first();
    if (draining_) break;
    has_logged_in_ |= Login::of(session_).is_authenticated();
    const Batch::Outcome outcome = loop_.batch().run(session_, parser_, input);
    largest_reply_ = std::max(largest_reply_, output.size() - output_before);
    is_postponed.store(outcome == Batch::kPostponed, std::memory_order_relaxed);
    if (outcome == Batch::kPostponed) {
      if (session_.gaps > 0) break;
      // A pause may hold up every client for seconds, and anything else is over in a moment.
      wake_after(session_.node().pause.holds_writes(session_.context().now()) ? 10 : 1);
      loop_.has_output(*this);
      return set_reading(false);
    }
    more = outcome != Batch::kNeedInput;
    if (output.size() >= kSendEarly && session_.gaps == 0) {
      loop_.has_output(*this);
      loop_.send_replies();
      if (closed_) return;
      if (output.capacity() == 0) output = loop_.take_buffer();
    }
    if (!more || session_.suspension) continue;
    const int64_t now = session_.node().time().elapsed();
    if (!turn_end) turn_end = now + kTurnMicros;
    if (now >= *turn_end) {
      runnable = true;
      break;
    }
  }

  if (session_.ending == Session::kAtOnce) return close();
  // A command in slices ends by itself, also when it is waiting for another thread.
  const bool is_working =
      runnable || session_.gaps > 0 || must_finish_command() || (session_.suspension && session_.suspension->time);
  if (input_ended_ && !is_working && !draining_) session_.ending = Session::kAfterReplies;
  if (session_.ending != Session::kOpen) abandon_command();
  if (runnable) wake();
  set_reading(session_.ending == Session::kOpen && ((!runnable && session_.gaps == 0) || input.empty()));
  loop_.has_output(*this);
}

Suspension::Progress Connection::resume_command() {
  const Suspension::Progress progress = resume(session_);
  session_.context().release();
  return progress;
}

void Connection::abandon_command() {
  if (!session_.suspension || must_finish_command()) return;
  const auto lock = session_.worker().lock_sessions();
  session_.suspension.reset();
}

void Connection::finish_without_client() {
  auto* timer = reinterpret_cast<uv_handle_t*>(&timer_);
  if (uv_is_closing(timer) != 0) return;
  if (must_finish_command()) {
    if (resume_command() == Suspension::kAgain) wake();
    loop_.has_output(*this);  // so that the slice is logged
  }
  if (!must_finish_command()) close_handle(timer);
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
  has_moved_ = true;
  // libuv has nothing queued, and its write() would go through the kernel's checks for files.
  const ssize_t written = ::send(descriptor, output.data(), output.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (written < 0 && errno != EAGAIN && errno != EINTR && errno != ENOBUFS) return close();
  const auto taken = static_cast<size_t>(std::max<ssize_t>(written, 0));
  if (taken < output.size()) {
    const uv_buf_t bytes = {output.data() + taken, output.size() - taken};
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
  session_.output_contents = {};
  session_.gaps = 0;
  session_.ending = Session::kAfterReplies;
  abandon_command();
  write(session_.reply.bytes());
}

// Returns whether some output is waiting to be committed. After a failure, none of it may be sent.
Result<bool> Connection::release_output(const CommitProgress& progress) {
  if (!held_.empty()) {
    // A full sync can lower the log's sequence numbers.
    held_until_ = std::min(held_until_, progress.position());
    if (!CELLAR_TRY(progress.allows(session_, held_contents_, held_until_))) return true;
    write(held_);
    if (!held_.empty()) return false;
  }
  if (session_.gaps > 0) {
    // What is there need not wait for entries that come after it, however long the gaps take.
    if (!gaps_position_) gaps_position_ = progress.position();
    if (!CELLAR_TRY(progress.allows(session_, session_.output_contents, *gaps_position_))) return true;
    session_.output_contents = {};
    return false;
  }
  Buffer& output = session_.reply.bytes();
  const bool may_go =
      output.empty() || CELLAR_TRY(progress.allows(session_, session_.output_contents, progress.position()));
  if (may_go) {
    write(output);
  } else {
    // Later output stays apart from what is held, or a client that never pauses would never be answered.
    held_.swap(output);
    held_until_ = progress.position();
    held_contents_ = session_.output_contents;
  }
  if (output.empty()) session_.output_contents = {};
  return !may_go;
}

bool Connection::send(const CommitProgress& progress) {
  if (closed_) return false;
  const Result<bool> is_waiting = release_output(progress);
  if (!is_waiting) withhold_output(is_waiting.status());
  if (closed_) return false;
  Buffer& output = session_.reply.bytes();
  if (output.empty()) loop_.give_back(std::move(output));
  output_size.set(unsent());
  if (unsent() == 0) {
    over_soft_limit_since_.reset();
    if (session_.ending != Session::kOpen && session_.gaps == 0) close();
  } else if (!within_output_limit()) {
    drop_for_output();
  }
  count_memory();
  if (draining_ && !must_drain_first()) wake();
  return is_waiting && *is_waiting;
}

void Connection::count_memory() {
  if (unsent() == 0) largest_reply_ = 0;
  if (closed_ || session_.state.find<ReplicationSource>()) return memory_.set(0, 0);
  const size_t queued = session_.state.find<Transaction>() ? session_.state.find<Transaction>()->bytes() : 0;
  // Input that is left while nothing holds the session up is the start of one request.
  const size_t request = session_.suspension || draining_ ? 0 : input_.size();
  memory_.set(input_.size() + queued + unsent(), std::max(request + queued, largest_reply_));
  const Node& node = session_.node();
  if (memory_.is_large(node.clients) && node.client_memory.is_over_ceiling(session_.config())) evict();
}

bool Connection::must_drain_first() const {
  return unsent() >= kSendEarly && !session_.state.find<ReplicationSource>() &&
         session_.node().client_memory.is_over_limit(session_.config());
}

// A client that keeps reading or sending is only slowed down.
void Connection::check_client_memory(bool has_moved) {
  const Node& node = session_.node();
  const bool waits_for_server = (session_.suspension || !held_.empty()) && sending_.empty();
  if (!node.client_memory.is_over_limit(session_.config())) {
    if (draining_) wake();
  } else if (!has_moved && !waits_for_server && memory_.is_large(node.clients)) {
    evict();
  }
}

void Connection::evict() {
  if (session_.no_evict) return;
  ++session_.node().client_memory.evicted_clients;
  drop("clients' buffers passed maxmemory-clients");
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
  const int64_t now = session_.node().time().elapsed();
  if (!over_soft_limit_since_) over_soft_limit_since_ = now;
  return now - *over_soft_limit_since_ <= static_cast<int64_t>(limit.soft_seconds) * kMicrosPerSecond;
}

void Connection::check_timeouts() {
  if (closed_) return;
  if (!within_output_limit()) return drop_for_output();
  const int64_t now = session_.node().time().elapsed();
  if (tls_ && !tls_->is_established() && now - session_.connected_at > limits::kHandshakeSeconds * kMicrosPerSecond) {
    return drop("its TLS handshake took too long");
  }
  const size_t queued = uv_stream_get_write_queue_size(stream());
  const bool has_read = std::exchange(queued_at_last_check_, queued) != queued;
  check_client_memory(std::exchange(has_moved_, false) || has_read);

  const Config& config = session_.config();
  const auto timeout = static_cast<int64_t>(session_.state.find<ReplicationSource>() ? config.replication_timeout
                                                                                     : config.idle_timeout) *
                       kMicrosPerSecond;
  if (timeout == 0) return;
  const bool waits = session_.suspension != nullptr || is_postponed || session_.gaps > 0 ||
                     (session_.is_peer && !session_.state.find<ReplicationSource>()) || !held_.empty() ||
                     session_.output_class == OutputLimit::kPubSub ||
                     (session_.state.find<Subscriber>() && session_.state.find<Subscriber>()->is_monitor());
  if (has_read || waits) last_active.set(static_cast<uint64_t>(now));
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
    // TLS's last message, which may say why it failed, is sent if the socket has room.
    tls_->finish(encrypted_);
    const uv_buf_t bytes = {encrypted_.data(), encrypted_.size()};
    if (!encrypted_.empty()) uv_try_write(stream(), &bytes, 1);
  }
  memory_.set(0, 0);
  close_handle(reinterpret_cast<uv_handle_t*>(&socket_));
  must_finish_command() ? wake() : close_handle(reinterpret_cast<uv_handle_t*>(&timer_));
}

void Connection::close_handle(uv_handle_t* handle) {
  uv_close(handle, [](uv_handle_t* closed) {
    Connection& connection = connection_of(closed);
    if (--connection.open_handles_ == 0) connection.loop_.forget(connection);
  });
}

}  // namespace cellar
