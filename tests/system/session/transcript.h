#pragma once

#include <array>

#include "base/text.h"
#include "tests/support/conversation.h"

// Conversations of three clients with Cellar and with Redis 8, in which replies and pushes must agree byte for byte.
namespace cellar::test {

class Transcriber {
 public:
  Transcriber(const TestServer& server, const char* hello)
      : clients_{server.connect(), server.connect(), server.connect()} {
    for (size_t i = 0; i < clients_.size(); ++i) {
      clients_[i](hello);
      ids_[i] = clients_[i]("CLIENT ID");
    }
  }

  // A line is a command for the first client, or after "2:" or "3:" for another. @2 is the second client's id. After
  // "lua " or "load " comes a script, or a library for FUNCTION LOAD REPLACE. Returns all that any client then gets.
  std::string say(std::string_view line) {
    const size_t speaker = line[1] == ':' ? static_cast<size_t>(line[0] - '1') : 0;
    line.remove_prefix(speaker > 0 ? 2 : 0);
    std::string heard = clients_[speaker].call(request_of(line)).raw;
    if (line == "MULTI" || line == "EXEC") is_queuing_[speaker] = line == "MULTI";
    for (size_t i = 0; i < clients_.size(); ++i) {
      if (is_queuing_[i]) continue;
      clients_[i].send(encode({"PING", "all heard"}));
      heard += '|';
      for (Value next; !contains((next = clients_[i].read()).raw, "all heard");) heard += next.raw;
    }
    return printable(heard, 2000);
  }

 private:
  Request request_of(std::string_view line) const {
    if (line.starts_with("lua ")) return {"EVAL", std::string(line.substr(4)), "0"};
    if (line.starts_with("load ")) return {"FUNCTION", "LOAD", "REPLACE", std::string(line.substr(5))};
    Request request = split(line);
    for (std::string& word : request) {
      if (word.size() == 2 && word[0] == '@') word = ids_.at(static_cast<size_t>(word[1] - '1'));
    }
    return request;
  }

  std::array<Client, 3> clients_;
  std::array<std::string, 3> ids_;
  std::array<bool, 3> is_queuing_ = {};
};

inline void expect_same_transcript(const std::vector<std::string>& lines) {
  if (redis_is_before(8)) return skip("needs Redis 8");
  for (const char* hello : {"HELLO 2", "HELLO 3"}) {
    // With more threads, a broadcast of several keys may come in parts.
    const TestServer cellar({"--threads", "1"});
    const TestServer redis({}, redis_program("redis-server"));
    Transcriber ours(cellar, hello);
    Transcriber theirs(redis, hello);
    for (const std::string& line : lines) {
      INFO(hello << ": " << line);
      CHECK(ours.say(line) == theirs.say(line));
    }
  }
}

}  // namespace cellar::test
