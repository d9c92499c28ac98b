#include "protocol/request_parser.h"

#include "base/number.h"
#include "base/text.h"
#include "protocol/words.h"

namespace cellar {
namespace {

enum class Line : uint8_t { kNumber, kUnfinished, kTooLong, kInvalid };

// The longest line that take_short_number() reads: a type byte, three digits and a line break.
constexpr ptrdiff_t kShortLine = 6;

// Reads a line that has `type` and a number below 1000, as nearly all have. Returns its end, or null for any other.
CELLAR_INLINE const char* take_short_number(const char* at, const char* end, char type, size_t& number) {
  if (end - at < kShortLine || at[0] != type) return nullptr;
  const auto digit = [&](int place) { return static_cast<uint8_t>(at[place]) - size_t{'0'}; };
  number = digit(1);
  if (number > 9) return nullptr;
  if (at[2] == '\r') return at + 4;
  if (number == 0 || digit(2) > 9) return nullptr;
  number = number * 10 + digit(2);
  if (at[3] == '\r') return at + 5;
  number = number * 10 + digit(3);
  return digit(3) <= 9 && at[4] == '\r' ? at + 6 : nullptr;
}

// Takes arguments for as long as they are short and whole, which no limit forbids.
CELLAR_INLINE const char* take_short_arguments(const char* at, const char* end, size_t& remaining,
                                               std::vector<std::string_view>& arguments) {
  for (size_t size = 0; remaining > 0; --remaining) {
    const char* data = take_short_number(at, end, '$', size);
    if (data == nullptr || static_cast<size_t>(end - data) < size + 2) break;
    arguments.emplace_back(data, size);
    at = data + size + 2;
  }
  return at;
}

// Reads the number after the type byte at `at`, and moves `at` past the line.
[[gnu::noinline]] Line read_number(const char*& at, const char* end, int64_t& number) {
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

CELLAR_FLATTEN size_t RequestParser::parse_usual(std::string_view input, const Limits& limits,
                                                 std::vector<std::string_view>& arguments) const {
  const char* const end = input.data() + input.size();
  size_t remaining = 0;
  const char* at = take_short_number(input.data(), end, '*', remaining);
  if (at == nullptr || checked_ > 0 || !limits.authenticated) return 0;
  const size_t before = arguments.size();
  at = take_short_arguments(at, end, remaining, arguments);
  if (remaining == 0) return static_cast<size_t>(at - input.data());
  arguments.resize(before);
  return 0;
}

Result<size_t> RequestParser::parse_any(std::string_view input, const Limits& limits, Arena& arena,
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

Result<size_t> RequestParser::parse_array(std::string_view input, const Limits& limits,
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
  for (; remaining > 0; --remaining) {
    at = take_short_arguments(at, end, remaining, arguments);
    if (remaining == 0 || at == end) break;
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
