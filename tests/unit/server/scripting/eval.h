#pragma once

#include "tests/support/conversation.h"

namespace cellar::test {

inline Request script_request(const std::string& script, const Request& arguments = {}) {
  Request request = {"EVAL", script, "0"};
  request.insert(request.end(), arguments.begin(), arguments.end());
  return request;
}

// The reply as Value::str() gives it.
inline std::string eval(Commander& server, const std::string& script, const Request& arguments = {}) {
  return server.call(script_request(script, arguments)).str();
}

// Strings of one length that differ only in bytes which Lua's hash skips.
inline Request similar_strings(size_t count) {
  Request strings(count, std::string(200, 'x'));
  for (size_t i = 0; i < count; ++i) {
    const std::string number = std::to_string(i);
    strings[i].replace(193, number.size(), number);
  }
  return strings;
}

}  // namespace cellar::test
