#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "tools/client/reply.h"
#include "tools/client/transport.h"

namespace cellar::tools {

// A blocking connection that pipelines: send() any number of commands, and receive() their replies in order.
class Client {
 public:
  // Connects, logs in and selects the database. With `patience_millis`, it is a failure when a reply is due and the
  // server stays silent for that long.
  static Result<Client> connect(const Endpoint& endpoint, int patience_millis = -1);

  // The command may wait in a buffer until the next receive(). Replies are kept in memory until they are received.
  Status send(std::span<const std::string_view> words);
  // An error reply is a Reply like any other. Failure means that the connection is of no more use.
  Result<Reply> receive();
  // The same, as a view that is valid until the client is next used.
  Result<RawReply> receive_raw();

  // Sends one command and returns its reply, with an error reply as a failure. No other reply may be due.
  Result<Reply> call(std::span<const std::string_view> words);
  Result<Reply> call(std::initializer_list<std::string_view> words) { return call({words.begin(), words.size()}); }

  // For a command whose reply will be wanted later, while the client may be used for others meanwhile. The reply is put
  // in the buffer, which is empty until then, by await() at the latest. No other reply may be due, but for such ones.
  Result<std::shared_ptr<Buffer>> send_ahead(std::span<const std::string_view> words);
  Status await();

  // Whether the server has closed the connection since its last reply. No reply may be due.
  bool has_closed() const { return transport_.wait(false, 0); }

  // Gives up the connection to a caller that speaks RESP itself. No reply may be due.
  Transport release() && { return std::move(transport_); }

 private:
  explicit Client(Transport transport) : transport_(std::move(transport)) {}

  Status flush();
  Status read_some();
  Result<RawReply> next_reply();

  Transport transport_;
  int patience_millis_ = -1;
  Buffer unsent_;
  Buffer received_;
  size_t taken_ = 0;  // of received_
  ReplyFramer framer_;
  std::vector<std::shared_ptr<Buffer>> ahead_;
};

// The failure for an error reply, with a hint where one helps.
Status server_error(std::string_view text);

}  // namespace cellar::tools
