#include "server/replication/link.h"

#include <condition_variable>

#include "server/replication/stream.h"

namespace cellar {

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

void Link::connect(const Config& config) {
  disconnect();
  const ScopedLock lock(loop_mutex_);
  client_.emplace(&loop_, OutboundClient::Options{config.primary.host, config.primary.port,
                                                  config.tls_replication ? config.tls : nullptr,
                                                  config.replication_timeout * 1000});
}

void Link::disconnect() {
  stand_in_ = {};
  const ScopedLock lock(loop_mutex_);
  uv_timer_stop(&heartbeat_);
  client_.reset();
}

Result<Link::Answer> Link::call(Request request) {
  const ScopedLock lock(loop_mutex_);
  // Shared, since the reply may come after an interruption has ended this call.
  const auto outcome = std::make_shared<std::optional<Result<Answer>>>();
  client_->call(request, [this, outcome](Result<Answer> answer) {
    outcome->emplace(std::move(answer));
    loop_mutex_.assume_held();
    uv_stop(&loop_);  // or a time-out, which comes before the loop sleeps, would not end the wait
  });
  run_until([&] { return outcome->has_value() || is_interrupted_; }, 0);
  if (is_interrupted_) return error("the link was closed from this end");
  return std::move(**outcome);
}

bool Link::has_failed() const {
  const ScopedLock lock(loop_mutex_);
  return client_->has_failed();
}

void Link::start_heartbeats(std::function<size_t()> priority) {
  const ScopedLock lock(loop_mutex_);
  priority_ = std::move(priority);
  const auto beat = [](uv_timer_t* timer) {
    Link& link = *static_cast<Link*>(timer->data);
    link.loop_mutex_.assume_held();
    link.client_->call({"CSYNC", "ALIVE", std::to_string(link.priority_())}, [](const Result<Answer>& /*unneeded*/) {});
  };
  uv_timer_start(&heartbeat_, beat, replication::kHeartbeatMillis, replication::kHeartbeatMillis);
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
