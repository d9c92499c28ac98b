#include "protocol/reply_parser.h"

#include "base/number.h"

namespace cellar {
namespace {

constexpr size_t kLongestReplyLine = 4096;

Status unexpected_reply() { return error("its reply is not one that a Cellar server gives"); }

}  // namespace

Result<std::optional<ScalarReply>> parse_scalar_reply(std::string_view input) {
  constexpr std::string_view kEnd = "\r\n";
  const size_t line_size = input.substr(0, kLongestReplyLine).find(kEnd);
  if (line_size == std::string_view::npos) {
    if (input.size() >= kLongestReplyLine) return unexpected_reply();
    return std::nullopt;
  }
  const auto type = static_cast<ScalarReply::Type>(input[0]);
  const size_t body = line_size + kEnd.size();
  if (type == ScalarReply::kSimple || type == ScalarReply::kError || type == ScalarReply::kInteger) {
    return ScalarReply{type, input.substr(1, line_size - 1), body};
  }
  const int64_t length = type == ScalarReply::kBulk ? parse_integer(input.substr(1, line_size - 1)).value_or(-1) : -1;
  if (length < 0) return unexpected_reply();
  const size_t size = body + static_cast<size_t>(length) + kEnd.size();
  if (input.size() < size) return std::nullopt;
  return ScalarReply{type, input.substr(body, static_cast<size_t>(length)), size};
}

}  // namespace cellar
