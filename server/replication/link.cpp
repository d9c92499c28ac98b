#include "server/replication/link.h"

#include <condition_variable>

#include "server/replication/stream.h"

namespace cellar {

namespace {

// A cluster's node starts afresh after this long, since TCP would be slow to notice the end of a long partition.
constexpr unsigned kUnreachableMillis = 5000;

}  // namespace

Link::Link() {
  CELLAR_ASSERT(uv_loop_init(&loop_) == 0);
  uv_async_init(&loop_, &alarm_, nullptr);
  uv_timer_init(&loop_, &deadline_);
  uv_timer_init(&loop_, &heartbeat_);
  heartbeat_.data = this;
}

Link::~Link() {
  disconnect();
  for (void* handle : std::initializer_list<void*>{&alarm_, &deadline_, &heartbeat_}) {
    uv_close(static_cast<uv_handle_t*>(handle), nullptr);
  }
  uv_run(&loop_, UV_RUN_DEFAULT);
  uv_loop_close(&loop_);
}

Status Link::interrupted() { return error("the link was closed from this end"); }

void Link::interrupt() {
  is_interrupted_ = true;
  uv_async_send(&alarm_);
}

void Link::run_until(FunctionRef<bool()> is_done, uint64_t most_millis) {
  if (most_millis > 0) {
    uv_update_time(&loop_);
    uv_timer_start(
        &deadline_, [](uv_timer_t* timer) { uv_stop(timer->loop); }, most_millis, 0);
  }
  const auto is_late = [&]() REQUIRES(loop_mutex_) {
    return most_millis > 0 && uv_is_active(reinterpret_cast<uv_handle_t*>(&deadline_)) == 0;
  };
  while (!is_done() && !is_late()) uv_run(&loop_, UV_RUN_ONCE);
  uv_timer_stop(&deadline_);
}

void Link::sleep(uint64_t milliseconds) {
  const ScopedLock lock(loop_mutex_);
  run_until([&] { return is_interrupted_.load(); }, milliseconds);
}

OutboundClient::Options Link::options_for(const Config& config, const Address& server) {
  return {server.host, server.port, config.tls_replication ? config.outbound_tls : nullptr,
          config.replication_timeout * 1000, config.is_clustered() ? kUnreachableMillis : 0};
}

void Link::connect(OutboundClient::Options options) {
  disconnect();
  const ScopedLock lock(loop_mutex_);
  client_.emplace(&loop_, std::move(options));
}

void Link::disconnect() {
  stand_in_ = {};
  const ScopedLock lock(loop_mutex_);
  uv_timer_stop(&heartbeat_);
  client_.reset();
  answers_.clear();
}

bool Link::is_still_open() {
  const ScopedLock lock(loop_mutex_);
  uv_run(&loop_, UV_RUN_NOWAIT);
  return client_ && !client_->has_failed();
}

void Link::post(Request request) {
  const ScopedLock lock(loop_mutex_);
  client_->call(request, [this](Result<Answer> answer) {
    loop_mutex_.assume_held();
    answers_.push_back(std::move(answer));
    uv_stop(&loop_);  // or a time-out, which comes before the loop sleeps, would not end the wait
  });
}

bool Link::await_answer(uint64_t most_millis) {
  const ScopedLock lock(loop_mutex_);
  const auto has_answer = [&] {
    loop_mutex_.assume_held();
    return !answers_.empty() || is_interrupted_;
  };
  run_until(has_answer, most_millis);
  return has_answer();
}

Result<Link::Answer> Link::take_answer() {
  await_answer(0);
  const ScopedLock lock(loop_mutex_);
  if (is_interrupted_) return interrupted();
  Result<Answer> answer = std::move(answers_.front());
  answers_.pop_front();
  return answer;
}

Status Link::log_in(std::string_view user, std::string_view password) {
  Status outcome = (user.empty() ? call({"AUTH", password}) : call({"AUTH", user, password})).status();
  // That reply would quote the password.
  return outcome.message().starts_with("unknown command") ? error("unknown command 'AUTH'") : outcome;
}

Status Link::log_in(const Config& config) {
  Status outcome = config.primary_password.empty() ? Status() : log_in(config.primary_user, config.primary_password);
  if (outcome || has_failed()) return outcome;
  return {outcome.code(), fmt::format("{} (in reply to masteruser and masterauth)", outcome.message())};
}

void Link::use(FunctionRef<void(OutboundClient&)> work) {
  const ScopedLock lock(loop_mutex_);
  work(*client_);
}

Status Link::receive(Buffer& into, uint64_t most_millis) {
  const ScopedLock lock(loop_mutex_);
  OutboundClient& client = *client_;
  bool has_arrived = false;
  run_until([&] { return (has_arrived = client.take_unclaimed(into)) || client.has_failed() || is_interrupted_; },
            most_millis);
  if (is_interrupted_) return interrupted();
  if (has_arrived) return {};
  return client.has_failed() ? client.failure() : error("it has sent nothing for {} s", most_millis / 1000);
}

bool Link::has_failed() const {
  const ScopedLock lock(loop_mutex_);
  return client_->has_failed();
}

void Link::start_heartbeats(std::function<void(OutboundClient&)> beat) {
  const ScopedLock lock(loop_mutex_);
  beat_ = std::move(beat);
  const auto on_timer = [](uv_timer_t* timer) {
    Link& link = *static_cast<Link*>(timer->data);
    link.loop_mutex_.assume_held();
    link.beat_(*link.client_);
  };
  uv_timer_start(&heartbeat_, on_timer, replication::kHeartbeatMillis, replication::kHeartbeatMillis);
  stand_in_ = std::jthread([this](const std::stop_token& stop) {
    constexpr auto kTurn = std::chrono::milliseconds(replication::kHeartbeatMillis / 8);
    std::mutex own;
    std::unique_lock asleep(own);
    while (!std::condition_variable_any().wait_for(asleep, stop, kTurn, [&] { return stop.stop_requested(); })) {
      if (!loop_mutex_.try_lock()) continue;
      const ScopedLock turn(loop_mutex_, std::adopt_lock);
      uv_run(&loop_, UV_RUN_NOWAIT);
    }
  });
}

void Link::hang_up_with(Request request) {
  constexpr uint64_t kLongestWaitMillis = 100;
  const ScopedLock lock(loop_mutex_);
  uv_timer_stop(&heartbeat_);
  client_->call(request, [](const Result<Answer>& /*unneeded*/) {});
  client_->shut_down();
  // Closing a socket that has unread input resets the connection, and the primary might then miss the request.
  const OutboundClient& client = *client_;
  run_until([&] { return client.has_failed(); }, kLongestWaitMillis);
}

}  // namespace cellar
