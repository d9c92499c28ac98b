#include "server/app/loop.h"

#include <unistd.h>

#include "base/c_locale.h"
#include "server/app/connection.h"
#include "server/metrics/command_metrics.h"

namespace cellar {
namespace {

constexpr size_t kReadSize = 64 * limits::kKiB;
constexpr size_t kMostSpareBuffers = 128;
constexpr size_t kLargestSpareBuffer = limits::kMiB;

template <typename Handle>
Loop& loop_of(Handle* handle) {
  return *static_cast<Loop*>(handle->loop->data);
}

}  // namespace

Loop::Loop(Worker& worker) : worker_(worker), read_buffer_(kReadSize) {
  CELLAR_ASSERT(uv_loop_init(&uv_) == 0);
  uv_.data = this;
  worker_.loop = &uv_;
  uv_async_init(&uv_, &doorbell_, [](uv_async_t* handle) { loop_of(handle).worker_.run_posted(); });
  uv_idle_init(&uv_, &runner_);
  uv_check_init(&uv_, &sender_);
  uv_check_start(&sender_, [](uv_check_t* handle) { loop_of(handle).send_replies(); });
  uv_timer_init(&uv_, &second_);
  uv_timer_start(
      &second_, [](uv_timer_t* handle) { loop_of(handle).every_second(); }, 1000, 1000);
  worker_.set_doorbell([this] { uv_async_send(&doorbell_); });
}

void Loop::start() {
  thread_ = std::thread([this] {
    uselocale(c_locale());  // Lua reads and writes numbers by the locale
    uv_run(&uv_, UV_RUN_DEFAULT);
  });
}

void Loop::stop() {
  worker_.post([this] { close_all(); });
  thread_.join();
}

Loop::~Loop() { uv_loop_close(&uv_); }

void Loop::close_all() {
  closing_ = true;
  worker_.set_doorbell(nullptr);
  // A failure shows again in send_replies().
  static_cast<void>(worker_.writer().wait_until_safe());
  send_replies();
  for (const auto& [key, connection] : connections_) connection->close();
  if (Routing* routing = worker_.node().routing()) routing->leave(worker_);
  worker_.loop = nullptr;
  uv_walk(
      &uv_,
      [](uv_handle_t* handle, void* /*argument*/) {
        if (uv_is_closing(handle) == 0) uv_close(handle, nullptr);
      },
      nullptr);
}

void Loop::adopt(int descriptor, uint64_t session_id, bool uses_tls) {
  if (closing_) {
    close(descriptor);
    return;
  }
  worker_.refresh_config();
  worker_.stats.connections.add();
  auto connection = std::make_unique<Connection>(*this, descriptor, session_id, uses_tls);
  Connection* key = connection.get();
  connections_[key] = std::move(connection);
}

void Loop::schedule(Connection& connection) {
  if (closing_ || std::exchange(connection.scheduled, true)) return;
  scheduled_.push_back(&connection);
  uv_idle_start(&runner_, [](uv_idle_t* handle) { loop_of(handle).run_scheduled(); });
}

void Loop::run_scheduled() {
  // The runner stays on for one more iteration, so that the loop sends what these turns produce before it sleeps.
  if (scheduled_.empty()) uv_idle_stop(&runner_);
  for (Connection* connection : std::exchange(scheduled_, {})) {
    connection->scheduled = false;
    connection->take_turn();
  }
}

void Loop::has_output(Connection& connection) {
  if (!std::exchange(connection.awaits_sending, true)) with_output_.push_back(&connection);
}

void Loop::send_replies() {
  if (with_output_.empty()) return;
  const CommitProgress progress(worker_);
  std::erase_if(with_output_, [&](Connection* connection) {
    if (connection == busy_) return false;
    connection->awaits_sending = connection->send(progress);
    return !connection->awaits_sending;
  });
}

void Loop::serve_all_but(const Connection& busy) {
  if (closing_) return;
  // The busy command's arguments lie in these two.
  std::vector<char> input = std::exchange(read_buffer_, std::vector<char>(kReadSize));
  std::unique_ptr<Batch> batch = std::exchange(batch_, std::make_unique<Batch>());
  busy_ = &busy;
  worker_.with_spare_writer([&] {
    if (accept_now) accept_now();
    worker_.run_posted();
    for (const auto& [key, connection] : connections_) {
      if (key != &busy) connection->read_now();
    }
    send_replies();
  });
  busy_ = nullptr;
  batch_ = std::move(batch);
  read_buffer_ = std::move(input);
}

void Loop::forget(Connection& connection) {
  if (connection.scheduled) std::erase(scheduled_, &connection);
  if (connection.awaits_sending) std::erase(with_output_, &connection);
  connections_.erase(&connection);
}

void Loop::every_second() {
  worker_.refresh_config();
  CommandMetrics::of(worker_).sample();
  spare_buffers_.clear();
  for (const auto& [key, connection] : connections_) connection->check_timeouts();
  release_thread_cache();
}

Buffer Loop::take_buffer() {
  if (spare_buffers_.empty()) return {};
  Buffer buffer = std::move(spare_buffers_.back());
  spare_buffers_.pop_back();
  return buffer;
}

void Loop::give_back(Buffer buffer) {
  buffer.reset(kLargestSpareBuffer);
  if (buffer.capacity() > 0 && spare_buffers_.size() < kMostSpareBuffers) spare_buffers_.push_back(std::move(buffer));
}

}  // namespace cellar
