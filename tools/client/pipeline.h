#pragma once

#include <deque>
#include <functional>

#include "tools/client/client.h"

namespace cellar::tools {

// Keeps a bounded number of commands in flight, and hands each reply, in order, to a handler with its command's tag.
// The client may be used for nothing else until drain() has returned.
class Pipeline {
 public:
  struct Tag {
    uint64_t origin = 0;  // what the command came from, such as a line's number
    uint64_t weight = 0;  // how much it carries
  };
  // Its failure stops the pipeline.
  using Handler = std::function<Status(Tag, Reply&)>;

  Pipeline(Client& client, Handler handler) : client_(client), handler_(std::move(handler)) {}

  Status send(std::span<const std::string_view> words, Tag tag);
  Status send(std::initializer_list<std::string_view> words, Tag tag) {
    return send({words.begin(), words.size()}, tag);
  }
  Status drain() { return receive_until(0); }

 private:
  Status receive_until(size_t left);

  Client& client_;
  Handler handler_;
  std::deque<Tag> due_;
};

// Whether an error reply is about its own command, and not a state, such as OOM, that would fail every later one.
inline bool concerns_one_command(const Reply& reply) {
  return reply.text.starts_with("ERR") || reply.text.starts_with("WRONGTYPE");
}

}  // namespace cellar::tools
