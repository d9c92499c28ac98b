#pragma once

#include <functional>
#include <stdexcept>

#include "tests/support/server.h"

// Short ways to talk to a server.
namespace cellar::test {

inline Value ask(Commander& server, std::string_view line) { return server.call(split(line)); }

// The reply's bytes.
inline std::string raw(Commander& server, std::string_view line) { return ask(server, line).raw; }

// Sends `count` commands before reading any reply, and throws if one is refused.
inline void pipeline(Client& client, size_t count, const std::function<std::string(size_t)>& line) {
  std::string bytes;
  for (size_t i = 0; i < count; ++i) bytes += encode(split(line(i)));
  client.send(bytes);
  for (size_t i = 0; i < count; ++i) {
    if (const Value reply = client.read(); reply.is_error()) throw std::runtime_error(reply.text);
  }
}

}  // namespace cellar::test
