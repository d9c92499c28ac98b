#include "protocol/request_parser.h"

#include "base/number.h"
#include "base/text.h"
#include "protocol/words.h"

namespace cellar {
namespace {

enum class Line : uint8_t { kNumber, kUnfinished, kTooLong, kInvalid };

// Reads the number after the type byte at `at`, and moves `at` past the line.
CELLAR_INLINE Line read_number(const char*& at, const char* end, int64_t& number) {
  if (end - at >= 5 && is_digit(at[1])) {  // one or two digits, as nearly all are
    if (at[2] == '\r') {
      number = at[1] - '0';
      at += 4;
      return Line::kNumber;
    }
    if (at[3] == '\r' && is_digit(at[2]) && at[1] != '0') {
      number = (at[1] - '0') * 10 + (at[2] - '0');
      at += 5;
      return Line::kNumber;
    }
  }
  const std::string_view rest(at, std::min(static_cast<size_t>(end - at), limits::kInlineRequest + 2));
  const size_t size = rest.find('\r');
  if (size > limits::kInlineRequest && rest.size() > limits::kInlineRequest) return Line::kTooLong;
  if (size == std::string_view::npos || size + 1 == rest.size()) return Line::kUnfinished;
  const std::optional<int64_t> parsed = parse_integer(rest.substr(1, size - 1));
  if (!parsed) return Line::kInvalid;
  number = *parsed;
  at += size + 2;
  return Line::kNumber;
}

Status protocol_error(std::string_view what) { return error("Protocol error: {}", what); }

Result<size_t> parse_inline(std::string_view input, Arena& arena, std::vector<std::string_view>& arguments) {
  const size_t size = input.substr(0, limits::kInlineRequest + 1).find('\n');
  if (size == std::string_view::npos) {
    if (input.size() > limits::kInlineRequest) return protocol_error("too big inline request");
    return size_t{0};
  }
  if (!split_words(input.substr(0, size), arena, arguments)) return protocol_error("unbalanced quotes in request");
  return size + 1;
}

}  // namespace

Result<size_t> RequestParser::parse(std::string_view input, const Limits& limits, Arena& arena,
                                    std::vector<std::string_view>& arguments) {
  if (input.empty()) return size_t{0};
  const size_t before = arguments.size();
  const bool resumed = checked_ > 0;
  Result<size_t> size = input[0] == '*' ? parse_array(input, limits, arguments) : parse_inline(input, arena, arguments);
  if (size && *size > 0 && !resumed) return size;
  arguments.resize(before);
  // A resumed request's bytes may have moved, so its arguments are collected once it is whole.
  if (size && *size > 0) return parse(input, limits, arena, arguments);
  return size;
}

CELLAR_FLATTEN Result<size_t> RequestParser::parse_array(std::string_view input, const Limits& limits,
                                                         std::vector<std::string_view>& arguments) {
  const char* at = input.data() + checked_;
  const char* const end = input.data() + input.size();
  int64_t number = 0;
  size_t remaining = remaining_;
  if (checked_ == 0) {
    const Line line = read_number(at, end, number);
    if (line == Line::kUnfinished) return size_t{0};
    if (line == Line::kTooLong) return protocol_error("too big mbulk count string");
    if (line == Line::kInvalid || number > INT32_MAX) return protocol_error("invalid multibulk length");
    remaining = static_cast<size_t>(std::max<int64_t>(number, 0));
    if (!limits.authenticated && remaining > limits::kStrangerArguments) {
      return protocol_error("unauthenticated multibulk length");
    }
  }

  const size_t longest = limits.authenticated ? limits.bulk : limits::kStrangerBulk;
  for (; remaining > 0 && at < end; --remaining) {
    if (*at != '$') return error("Protocol error: expected '$', got '{}'", printable({at, 1}));
    const char* data = at;
    const Line line = read_number(data, end, number);
    if (line == Line::kUnfinished) break;
    if (line == Line::kTooLong) return protocol_error("too big bulk count string");
    if (line == Line::kInvalid || static_cast<uint64_t>(number) > longest) {
      const bool is_valid = line != Line::kInvalid && static_cast<uint64_t>(number) <= limits.bulk;
      return protocol_error(is_valid ? "unauthenticated bulk length" : "invalid bulk length");
    }
    if (end - data < number + 2) break;
    arguments.emplace_back(data, static_cast<size_t>(number));
    at = data + number + 2;
  }
  const auto size = static_cast<size_t>(at - input.data());
  remaining_ = remaining;
  checked_ = remaining > 0 ? size : 0;
  return remaining > 0 ? 0 : size;
}

}  // namespace cellar
