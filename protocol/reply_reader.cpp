#include "protocol/reply_reader.h"

#include <algorithm>
#include <cstring>

#include "base/inline.h"

namespace cellar {
namespace {

// A value, without any that are inside it.
struct ValueHead {
  enum State : uint8_t { kWhole, kCutShort, kMalformed };

  State state;
  size_t size = 0;
  int64_t number = 0;  // an integer, or how many values are inside
  std::string_view text = {};
};

CELLAR_INLINE ValueHead head_of(std::string_view input) {
  constexpr size_t kMostDigits = 19;
  if (input.empty()) return {ValueHead::kCutShort};
  const char type = input[0];
  if (type != '$' && type != ':' && type != '*' && type != '%' && type != '~' && type != '=') {
    if (std::string_view("+-_#,(").find(type) == std::string_view::npos) return {ValueHead::kMalformed};
    const size_t end = input.find("\r\n");
    if (end == std::string_view::npos) return {ValueHead::kCutShort};
    return {ValueHead::kWhole, end + 2, 0, input.substr(1, end - 1)};
  }

  const bool is_negative = input.size() > 1 && input[1] == '-';
  const size_t first = is_negative ? 2 : 1;
  size_t at = first;
  uint64_t number = 0;
  for (; at < input.size() && static_cast<unsigned>(input[at] - '0') < 10; ++at)
    number = number * 10 + (input[at] - '0');
  if (at - first > kMostDigits) return {ValueHead::kMalformed};
  if (at + 2 > input.size()) return {ValueHead::kCutShort};
  if (at == first || input[at] != '\r') return {ValueHead::kMalformed};
  at += 2;
  if (type == ':') return {ValueHead::kWhole, at, static_cast<int64_t>(is_negative ? 0 - number : number)};
  if (is_negative) return {ValueHead::kWhole, at};
  if (number >= uint64_t{1} << 40) return {ValueHead::kMalformed};
  if (type != '$' && type != '=')
    return {ValueHead::kWhole, at, static_cast<int64_t>(type == '%' ? 2 * number : number)};
  if (at + number + 2 > input.size()) return {ValueHead::kCutShort};
  return {ValueHead::kWhole, at + number + 2, 0, {input.data() + at, number}};
}

CELLAR_INLINE bool are_eight_digits(const char* bytes) {
  constexpr uint64_t kEach = 0x0101010101010101;
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return (((word - '0' * kEach) | (word + (0x7f - '9') * kEach)) & 0x80 * kEach) == 0;
}

// The same without a loop for what cells are made of: short arrays, short strings and timestamps. It leaves out the
// text and a timestamp's value.
CELLAR_INLINE ValueHead frame_of(std::string_view input) {
  constexpr size_t kLongestShortValue = 106;
  if (input.size() < kLongestShortValue) return head_of(input);
  const auto first = static_cast<size_t>(input[1] - '0');
  const auto second = static_cast<size_t>(input[2] - '0');
  if (input[0] == '$' && first < 10) {
    if (input[2] == '\r') return {ValueHead::kWhole, 6 + first};
    if (input[3] == '\r' && second < 10) return {ValueHead::kWhole, 7 + 10 * first + second};
  } else if (input[0] == '*' && first < 10 && input[2] == '\r') {
    return {ValueHead::kWhole, 4, static_cast<int64_t>(first)};
  } else if (input[0] == ':' && input[17] == '\r' && are_eight_digits(&input[1]) && are_eight_digits(&input[9])) {
    return {ValueHead::kWhole, 19};
  }
  return head_of(input);
}

}  // namespace

Result<size_t> ReplyFramer::next(std::string_view input) {
  size_t passed = passed_;
  for (uint64_t left = left_; left > 0;) {
    const ValueHead head = frame_of({input.data() + passed, input.size() - passed});
    if (head.state == ValueHead::kMalformed) return error("its reply is malformed");
    if (head.state == ValueHead::kCutShort) {
      passed_ = passed;
      left_ = left;
      return 0;
    }
    left += (input[passed] == ':' ? 0 : static_cast<uint64_t>(head.number)) - 1;
    passed += head.size;
  }
  *this = {};
  return passed;
}

size_t ReplyReader::aggregate() {
  const ValueHead head = head_of(rest_);
  const auto count = static_cast<size_t>(head.number);
  if (head.state != ValueHead::kWhole || rest_.find_first_of("*%~") != 0 || count > rest_.size()) {
    fail();
    return 0;
  }
  rest_.remove_prefix(head.size);
  return count;
}

std::string_view ReplyReader::text() {
  const ValueHead head = head_of(rest_);
  if (head.state != ValueHead::kWhole || (rest_[0] != '$' && rest_[0] != '+')) {
    fail();
    return {};
  }
  rest_.remove_prefix(head.size);
  return head.text;
}

int64_t ReplyReader::integer() {
  const ValueHead head = head_of(rest_);
  if (head.state != ValueHead::kWhole || rest_[0] != ':') {
    fail();
    return 0;
  }
  rest_.remove_prefix(head.size);
  return head.number;
}

std::string_view ReplyReader::skip() {
  const Result<size_t> size = ReplyFramer().next(rest_);
  if (!size || *size == 0) {
    fail();
    return {};
  }
  const std::string_view value = rest_.substr(0, *size);
  rest_.remove_prefix(*size);
  return value;
}

Status failure_of_reply(std::string_view reply) {
  if (!reply.starts_with('-')) return {};
  const std::string_view line = head_of(reply).text;
  const size_t space = std::min(line.find(' '), line.size());
  return {line.substr(0, space), line.substr(std::min(space + 1, line.size()))};
}

}  // namespace cellar
