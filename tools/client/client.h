#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "tools/client/transport.h"

struct redisReader;

namespace cellar::tools {

// A RESP2 reply. A map arrives as an array of names and values in turn.
struct Reply {
  enum class Type : uint8_t { kNull, kInteger, kText, kError, kArray };

  Type type = Type::kNull;
  int64_t integer = 0;
  std::string text;  // of kText and kError
  std::vector<Reply> elements;
};

// A blocking connection that pipelines: send() any number of commands, and receive() their replies in order.
class Client {
 public:
  // Connects, logs in and selects the database.
  static Result<Client> connect(const Endpoint& endpoint);

  // The command may wait in a buffer until the next receive(). Replies are kept in memory until they are received.
  Status send(std::span<const std::string_view> words);
  // An error reply is a Reply like any other. Failure means that the connection is of no more use.
  Result<Reply> receive();

  // Sends one command and returns its reply, with an error reply as a failure. No other reply may be due.
  Result<Reply> call(std::span<const std::string_view> words);
  Result<Reply> call(std::initializer_list<std::string_view> words) { return call({words.begin(), words.size()}); }

  // Gives up the connection to a caller that speaks RESP itself. No reply may be due.
  Transport release() && { return std::move(transport_); }

 private:
  explicit Client(Transport transport);

  Status flush();
  Status read_some();

  Transport transport_;
  Buffer unsent_;
  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
};

// The failure for an error reply, with a hint where one helps.
Status server_error(std::string_view text);

}  // namespace cellar::tools
