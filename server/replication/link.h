#pragma once

#include <atomic>
#include <deque>
#include <optional>
#include <thread>

#include "base/function_ref.h"
#include "base/mutex.h"
#include "net/outbound_client.h"
#include "server/config/config.h"

namespace cellar {

// A connection to another server, such as a replica's to its primary, with the event loop that it runs on.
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
  bool is_interrupted() const { return is_interrupted_; }
  // The failure of such a wait.
  static Status interrupted();

  // As the settings for replication have it.
  static OutboundClient::Options options_for(const Config& config, const Address& server);
  // In place of any earlier connection. A failure shows in the first call().
  void connect(OutboundClient::Options options);
  // Whether there is a connection, and the other end has not closed it while it was idle.
  bool is_still_open();
  // Waits for the reply. An error reply is a failure with its code.
  Result<Answer> call(Request request) {
    post(request);
    return take_answer();
  }
  // The two halves of that, for pipelining. Answers come in the order of their requests.
  void post(Request request);
  Result<Answer> take_answer();
  // Waits a little for the next answer, and returns whether take_answer() would return at once.
  bool await_answer(uint64_t most_millis);
  // An empty user is the default one.
  Status log_in(std::string_view user, std::string_view password);
  // With masteruser and masterauth, if that is set.
  Status log_in(const Config& config);
  // For requests whose replies are not waited for.
  void use(FunctionRef<void(OutboundClient&)> work);
  // Waits for bytes that are no reply to a call(), and appends them.
  Status receive(Buffer& into, uint64_t most_millis);
  // Whether a failure of call() was the connection's, rather than a reply.
  bool has_failed() const;
  // Calls `beat` regularly, on either thread, until the connection ends.
  void start_heartbeats(std::function<void(OutboundClient&)> beat);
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
  std::deque<Result<Answer>> answers_ GUARDED_BY(loop_mutex_);  // that have yet to be taken
  std::function<void(OutboundClient&)> beat_ GUARDED_BY(loop_mutex_);
  std::jthread stand_in_;  // while there are heartbeats
};

}  // namespace cellar
