#pragma once

#include <uv.h>

#include <memory>
#include <thread>
#include <unordered_map>
#include <vector>

#include "server/core/worker.h"
#include "server/dispatch/batch.h"

namespace cellar {

class Connection;

// One serving thread: a libuv loop and the connections that stay on it. Each iteration reads and runs what has arrived,
// and then sends all the replies. Other threads reach it only through its worker's mailbox.
class Loop {
 public:
  explicit Loop(Worker& worker);
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop();

  void start();
  // Sends what it can without waiting, closes every connection and ends the thread.
  void stop();

  // The rest is for the loop's own thread.

  uv_loop_t* uv() { return &uv_; }
  Worker& worker() const { return worker_; }
  Batch& batch() { return *batch_; }
  // Where input is read when its connection has none left over.
  std::span<char> read_buffer() { return read_buffer_; }

  // Takes over an accepted socket.
  void adopt(int descriptor, uint64_t session_id, bool uses_tls);
  // Gives the connection a turn in the next iteration.
  void schedule(Connection& connection);
  // Sends its output at the end of this iteration, or at the next send_replies(), once the log and the replicas cover
  // it.
  void has_output(Connection& connection);
  void send_replies();
  // Does an iteration's work for the other connections while this one is in the middle of a command. libuv cannot be
  // re-entered, so this asks the sockets itself, and timers and scheduled turns wait.
  void serve_all_but(const Connection& busy);
  // Accepts waiting clients, if this loop has listeners.
  std::function<void()> accept_now;
  // Destroys a connection whose handles have closed.
  void forget(Connection& connection);

  // Output buffers are shared, so that idle connections hold none and busy ones reuse what is in the cache.
  Buffer take_buffer();
  void give_back(Buffer buffer);

 private:
  void run_scheduled();
  void every_second();
  void close_all();

  Worker& worker_;
  uv_loop_t uv_ = {};
  uv_async_t doorbell_ = {};
  uv_idle_t runner_ = {};
  uv_check_t sender_ = {};
  uv_timer_t second_ = {};
  std::unordered_map<Connection*, std::unique_ptr<Connection>> connections_;
  std::vector<Connection*> scheduled_;
  std::vector<Connection*> with_output_;
  std::vector<Buffer> spare_buffers_;
  std::vector<char> read_buffer_;
  std::unique_ptr<Batch> batch_ = std::make_unique<Batch>();
  const Connection* busy_ = nullptr;  // during serve_all_but()
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace cellar
