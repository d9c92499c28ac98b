#pragma once

#include <atomic>
#include <optional>
#include <thread>

#include "base/function_ref.h"
#include "base/mutex.h"
#include "net/outbound_client.h"
#include "server/config/config.h"

namespace cellar {

// A replica's connection to its primary, with the event loop that it runs on.
//
// The thread that applies changes runs that loop itself while it waits for a reply, so that no hand-over between
// threads delays an acknowledgement. While it is busy with a large change, a second thread runs the loop instead. The
// heartbeats then go on, and the replica is not taken for one that is cut off.
class Link {
 public:
  using Answer = OutboundClient::Answer;
  using Request = OutboundClient::Request;

  Link();
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link();

  // From any thread: ends the present wait, and every later one until resume().
  void interrupt();
  void resume() { is_interrupted_ = false; }

  // To config.primary, in place of any earlier connection. A failure shows in the first call().
  void connect(const Config& config);
  // Waits for the reply. An error reply is a failure with its code.
  Result<Answer> call(Request request);
  // Whether a failure of call() was the connection's, rather than a reply.
  bool has_failed() const;
  // Sends CSYNC ALIVE regularly, until the connection ends.
  void start_heartbeats(std::function<size_t()> priority);
  // Sends a last request, and gives the primary a moment to read it, even after interrupt().
  void hang_up_with(Request request);
  void disconnect();
  // 0 is until it is interrupted.
  void sleep(uint64_t milliseconds);

 private:
  void run_until(FunctionRef<bool()> is_done, uint64_t most_millis) REQUIRES(loop_mutex_);

  std::atomic<bool> is_interrupted_ = false;
  mutable Mutex loop_mutex_;  // held by whoever runs the loop
  uv_loop_t loop_ GUARDED_BY(loop_mutex_) = {};
  uv_async_t alarm_ = {};
  uv_timer_t deadline_ GUARDED_BY(loop_mutex_) = {};
  uv_timer_t heartbeat_ GUARDED_BY(loop_mutex_) = {};
  std::optional<OutboundClient> client_ GUARDED_BY(loop_mutex_);
  std::function<size_t()> priority_ GUARDED_BY(loop_mutex_);
  std::jthread stand_in_;  // while there are heartbeats
};

}  // namespace cellar
