#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cellar::test {

using Request = std::vector<std::string>;

// A request as a RESP array.
std::string encode(const Request& request);
// Splits a line as redis-cli does, so that "a b" is one argument and "\x00" a byte.
Request split(std::string_view line);

// One reply, in RESP2 or RESP3.
struct Value {
  // Takes one reply off the front of `bytes`; nothing if it is not all there.
  static std::optional<Value> take(std::string_view& bytes);

  bool is_error() const { return type == '-'; }
  bool is_null() const { return type == '_'; }
  int64_t integer() const;
  const Value& operator[](size_t index) const { return elements.at(index); }
  // The value after `name` in a map, or in an array of pairs.
  const Value& field(std::string_view name) const;
  // Compact text for comparisons: 5, "bulk", +OK, -ERR why, nil, [a, b], {k: v}.
  std::string str() const;

  char type = '_';  // its first byte, but '_' for every null
  std::string text;
  std::vector<Value> elements;  // a map's keys and values alternate
  std::string raw;              // the bytes, for a whole reply
};

// Anything that answers commands.
class Commander {
 public:
  virtual ~Commander() = default;
  virtual Value call(const Request& request) = 0;
  // client("CGET t row"), with the reply as Value::str() gives it.
  std::string operator()(std::string_view line) { return call(split(line)).str(); }
};

}  // namespace cellar::test
