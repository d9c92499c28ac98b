#pragma once

#include <uv.h>

#include <optional>

#include "server/net/loop.h"
#include "server/net/tls/tls.h"
#include "server/session/session.h"

namespace cellar {

// How far the log has got, as a loop sees it before sending.
struct LogProgress {
  uint64_t position = 0;  // what output that is made by now must wait for
  uint64_t safe = 0;
  Status health;
};

// A client's socket, with its buffers and its session. It lives on one loop, which owns it.
//
// A client may send a whole pipeline before it reads a reply, so unread output never stops the reading of input; a
// client that lets it pass its limit is disconnected. Reading stops only while input waits for its turn to run.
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
  // Sends the output that the log covers, and returns whether more is waiting for it.
  bool send(const LogProgress& progress);
  // Applies the limits that depend on time.
  void check_patience();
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
  void set_reading(bool reading);
  void write(Buffer& output);
  void transmit(Buffer& output);
  void withhold_output(const Status& failure);
  void sent(int status);
  size_t unsent() const { return sending_.size() + encrypted_.size() + held_.size() + session_.reply.bytes().size(); }
  bool within_output_limit();
  void drop_for_output();
  void drop(std::string_view reason);

  Loop& loop_;
  uv_pipe_t socket_ = {};  // libuv's pipe is any stream socket
  uv_timer_t timer_ = {};
  uv_write_t write_ = {};
  int open_handles_ = 2;
  bool closed_ = false;
  bool reading_ = false;
  bool input_ended_ = false;
  bool has_logged_in_ = false;  // ever

  RequestParser parser_;
  Buffer input_;  // what has been read and not run starts at input_start_
  size_t input_start_ = 0;
  std::unique_ptr<TlsStream> tls_;  // null on a plain connection
  Buffer sending_;                  // what libuv is writing
  Buffer encrypted_;                // what TLS has made since
  Buffer held_;                     // comes next, once the log is safe up to held_until_
  uint64_t held_until_ = 0;
  std::optional<int64_t> over_soft_limit_since_;
  size_t queued_at_last_check_ = 0;
  Session session_;
};

}  // namespace cellar
