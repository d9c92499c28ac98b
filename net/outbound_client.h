#pragma once

#include <uv.h>

#include <functional>
#include <initializer_list>
#include <memory>
#include <string>

#include "base/buffer.h"
#include "protocol/reply_parser.h"

namespace cellar {

class TlsContext;

// A pipelined connection to another server, on a libuv loop. Nothing here blocks, and it knows no command.
// It is used by whichever thread runs the loop. The loop must run once more after it is destroyed, to free its handles.
class OutboundClient {
 public:
  struct Options {
    std::string host;
    size_t port = 0;
    std::shared_ptr<const TlsContext> tls;  // null for a plain connection
    // The connection fails once it has waited this long, with nothing arriving, to open or for a reply.
    uint64_t timeout_millis = 0;
    // If set, it also fails once the other machine has acknowledged nothing for this long, as in a partition.
    unsigned unreachable_millis = 0;
    // Called when there are bytes for take_unclaimed(), and when the connection fails.
    std::function<void()> on_news = {};
  };
  struct Answer {
    ScalarReply::Type type;
    std::string_view text;  // into `storage`
    Buffer storage;
  };
  // An error reply is a failure with its code, made safe to print. So is the loss of the connection, with ERR.
  using Callback = std::function<void(Result<Answer>)>;
  using Request = std::initializer_list<std::string_view>;

  // Starts to connect. Requests may follow at once.
  OutboundClient(uv_loop_t* loop, Options options);
  OutboundClient(const OutboundClient&) = delete;
  OutboundClient& operator=(const OutboundClient&) = delete;
  // Callbacks that are still waiting are not called. It must not be destroyed from one of them.
  ~OutboundClient();

  // Callbacks are called in the order of their requests; at once, if the connection has already failed.
  void call(Request request, Callback done);
  // For a protocol in which not all that arrives is a reply. send() makes a request that no callback waits for, and
  // take_unclaimed() appends the bytes that no callback has taken, even after a failure, and says if there were any.
  // Reading pauses while very many are left.
  void send(Request request);
  void send_encoded(Buffer requests);
  bool take_unclaimed(Buffer& into);
  // Tells the server that no more requests will come. Replies still arrive, until it closes the connection.
  void shut_down();
  bool has_failed() const { return !failure(); }
  const Status& failure() const;

 private:
  class Connection;
  Connection* connection_;  // frees itself once libuv has let go of it
};

}  // namespace cellar
