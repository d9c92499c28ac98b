#pragma once

#include <uv.h>

#include <optional>

#include "net/tls/tls.h"
#include "server/app/loop.h"
#include "server/core/client_memory.h"
#include "server/core/session.h"
#include "server/dispatch/commit_progress.h"

namespace cellar {

// A client's socket, with its buffers and its session. It lives on one loop, which owns it.
//
// A client may send a whole pipeline before it reads a reply, so unread output never stops the reading of input; a
// client that lets it pass its limit is disconnected. Reading stops only while input waits for its turn to run.
//
// If the socket closes in the middle of a write that runs in slices, the connection stays until that has finished.
class Connection final : public Transport {
 public:
  Connection(Loop& loop, int socket, uint64_t session_id, bool uses_tls);
  ~Connection() override;

  void wake() override { loop_.schedule(*this); }
  void wake_after(int64_t milliseconds) override;
  void serve_others() override { loop_.serve_all_but(*this); }

  // Goes on with a suspended command, and with input that is left over.
  void take_turn();
  // Serves what has arrived, without waiting for libuv to say so.
  void read_now();
  // Sends the output that the log and the replicas cover, and returns whether more is waiting for them.
  bool send(const CommitProgress& progress);
  // Applies the limits that depend on time.
  void check_timeouts();
  // Drops what is unsent. The loop destroys the connection later.
  void close();

  // The loop's lists that it is in.
  bool scheduled = false;
  bool awaits_sending = false;

 private:
  uv_stream_t* stream() { return reinterpret_cast<uv_stream_t*>(&socket_); }
  void apply_protected_mode();
  uv_buf_t room_to_read();
  void received(ssize_t size, const char* bytes);
  Status decrypt(std::string_view arrived);
  void serve(std::string_view& input);
  Suspension::Progress resume_command();
  bool must_finish_command() const { return session_.suspension && session_.suspension->must_finish(); }
  void abandon_command();
  void finish_without_client();
  void close_handle(uv_handle_t* handle);
  void set_reading(bool reading);
  Result<bool> release_output(const CommitProgress& progress);
  void write(Buffer& output);
  void transmit(Buffer& output);
  void withhold_output(const Status& failure);
  void sent(int status);
  size_t unsent() const { return sending_.size() + encrypted_.size() + held_.size() + session_.reply.bytes().size(); }
  bool within_output_limit();
  void drop_for_output();
  void count_memory();
  bool must_drain_first() const;
  void check_client_memory(bool has_moved);
  void evict();
  void drop(std::string_view reason);

  Loop& loop_;
  uv_pipe_t socket_ = {};  // libuv's pipe is any stream socket
  uv_timer_t timer_ = {};
  uv_write_t write_ = {};
  int open_handles_ = 2;
  bool closed_ = false;
  bool reading_ = false;
  bool input_ended_ = false;
  bool has_logged_in_ = false;  // at any time so far

  RequestParser parser_;
  Buffer input_;  // what has been read and not run starts at input_start_
  size_t input_start_ = 0;
  std::unique_ptr<TlsStream> tls_;  // null on a plain connection
  Buffer sending_;                  // what libuv is writing
  Buffer encrypted_;                // what TLS has made since
  Buffer held_;                     // comes next, once the entries below held_until_ are committed
  Sequence held_until_ = 0;
  OutputContents held_contents_;
  std::optional<Sequence> gaps_position_;  // what the session's output waits for, while that has gaps
  std::optional<int64_t> over_soft_limit_since_;
  size_t queued_at_last_check_ = 0;

  ClientMemory::Share memory_;
  size_t largest_reply_ = 0;  // about, among those that are unsent
  bool draining_ = false;     // its requests wait until it has read its replies
  bool has_moved_ = true;     // bytes have come or gone since the last check_timeouts()
  Session session_;
};

}  // namespace cellar
