#include "tests/support/reply_value.h"

#include <stdexcept>
#include <utility>

#include "base/text.h"
#include "protocol/words.h"

namespace cellar::test {
namespace {

bool take_value(std::string_view& bytes, Value& value) {
  const size_t end = bytes.find("\r\n");
  if (end == std::string_view::npos) return false;
  value.type = bytes[0];
  value.text = bytes.substr(1, end - 1);
  bytes.remove_prefix(end + 2);
  if (std::string_view("$=*%~>").find(value.type) == std::string_view::npos) return true;

  const int64_t size = std::stoll(std::exchange(value.text, {}));
  if (size < 0) {
    value.type = '_';
  } else if (value.type == '$' || value.type == '=') {
    if (bytes.size() < static_cast<size_t>(size) + 2) return false;
    value.text = bytes.substr(0, static_cast<size_t>(size));
    bytes.remove_prefix(value.text.size() + 2);
  } else {
    for (int64_t left = value.type == '%' ? 2 * size : size; left > 0; --left) {
      if (!take_value(bytes, value.elements.emplace_back())) return false;
    }
  }
  return true;
}

}  // namespace

std::string encode(const Request& request) {
  std::string bytes = "*" + std::to_string(request.size()) + "\r\n";
  for (const std::string& word : request)
    bytes.append("$" + std::to_string(word.size()) + "\r\n").append(word).append("\r\n");
  return bytes;
}

Request split(std::string_view line) {
  Arena arena;
  std::vector<std::string_view> words;
  if (!split_words(line, arena, words)) throw std::invalid_argument("unbalanced quotes in " + std::string(line));
  return {words.begin(), words.end()};
}

std::optional<Value> Value::take(std::string_view& bytes) {
  std::string_view rest = bytes;
  Value value;
  if (!take_value(rest, value)) return std::nullopt;
  value.raw = bytes.substr(0, bytes.size() - rest.size());
  bytes = rest;
  return value;
}

int64_t Value::integer() const {
  if (type != ':') throw std::runtime_error("expected an integer, and got " + str());
  return std::stoll(text);
}

const Value& Value::field(std::string_view name) const {
  for (size_t i = 0; i + 1 < elements.size(); i += 2) {
    if (elements[i].text == name) return elements[i + 1];
  }
  throw std::runtime_error("no field " + std::string(name) + " in " + str());
}

std::string Value::str() const {
  if (type == '_') return "nil";
  if (type == ':') return text;
  if (type == '$') return '"' + printable(text, SIZE_MAX) + '"';
  if (std::string_view("*%~>").find(type) == std::string_view::npos) return type + text;
  std::string joined;
  for (size_t i = 0; i < elements.size(); ++i) {
    joined += (i == 0 ? "" : (type == '%' && i % 2 == 1 ? ": " : ", ")) + elements[i].str();
  }
  return type == '%' ? "{" + joined + "}" : "[" + joined + "]";
}

}  // namespace cellar::test
