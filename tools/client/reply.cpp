#include "tools/client/reply.h"

#include "base/bytes.h"
#include "base/limits.h"
#include "base/text.h"

namespace cellar::tools {
namespace {

constexpr size_t kLineEnd = 2;
constexpr size_t kLongestNumber = 19;  // in digits

Status not_a_reply(std::string_view bytes) { return error("it sent '{}'", printable(bytes, 40)); }

// Reads the number that follows a type's byte at `at`, and returns where it stops.
CELLAR_INLINE const char* scan_reply_number(const char* at, const char* end, int64_t& number) {
  const bool is_integer = *at == ':';
  const bool is_negative = ++at != end && *at == '-';
  uint64_t digits = 0;
  at += is_negative ? 1 : 0;
  // Every cell has a timestamp of 16 digits, so those are taken 8 at a time.
  for (constexpr uint64_t kEach = 0x0101010101010101; is_integer && end - at >= 8; at += 8) {
    uint64_t eight = load<uint64_t>(at) ^ '0' * kEach;
    if ((((eight + 6 * kEach) | eight) & 0xF0 * kEach) != 0) break;
    eight = (eight * 10 + (eight >> 8)) & 0x00FF00FF00FF00FF;
    eight = (eight * 100 + (eight >> 16)) & 0x0000FFFF0000FFFF;
    digits = digits * 100'000'000 + ((eight * 10'000 + (eight >> 32)) & 0xFFFFFFFF);
  }
  for (; at != end && is_digit(*at); ++at) digits = digits * 10 + (*at - '0');
  number = static_cast<int64_t>(is_negative ? 0 - digits : digits);
  return at;
}

}  // namespace

Result<size_t> ReplyFramer::measure(std::string_view bytes) {
  const char* const end = bytes.data() + bytes.size();
  while (checked_ < bytes.size()) {
    const std::string_view rest = bytes.substr(checked_);
    const char type = rest[0];
    int64_t length = 0;
    size_t size = 0;
    if (type == '$' || type == '*' || type == ':') {
      size = static_cast<size_t>(scan_reply_number(rest.data(), end, length) - rest.data());
      if (size > 2 + kLongestNumber) return not_a_reply(rest);
      if (rest.size() < size + kLineEnd) return size_t{0};
      if (!is_digit(rest[size - 1]) || rest[size] != '\r' || rest[size + 1] != '\n') return not_a_reply(rest);
    } else if (type == '+' || type == '-') {
      size = rest.substr(0, limits::kMiB).find("\r\n");
      if (size == std::string_view::npos) return rest.size() < limits::kMiB ? Result<size_t>(0U) : not_a_reply(rest);
    } else {
      return not_a_reply(rest);
    }
    size += kLineEnd;
    if (type == '$' && length >= 0) size += static_cast<size_t>(length) + kLineEnd;
    if (rest.size() < size) return size_t{0};
    checked_ += size;

    if (type == '*' && length > 0) {
      if (depth_ == kDeepest) return error("it sent arrays more than {} deep", kDeepest);
      due_[depth_++] = static_cast<uint64_t>(length);
      continue;
    }
    while (depth_ > 0 && --due_[depth_ - 1] == 0) --depth_;
    if (depth_ == 0) return std::exchange(checked_, 0);
  }
  return size_t{0};
}

CELLAR_INLINE int64_t RawReply::take_number() {
  int64_t number = 0;
  const char* const stop = scan_reply_number(rest_.data(), rest_.data() + rest_.size(), number);
  rest_.remove_prefix(static_cast<size_t>(stop - rest_.data()) + kLineEnd);
  return number;
}

size_t RawReply::array() {
  if (!is_array()) return whole().elements.size();
  const int64_t count = take_number();
  return count < 0 ? 0 : static_cast<size_t>(count);
}

std::string_view RawReply::text() {
  int64_t size = -1;
  if (rest_.starts_with('$')) {
    size = take_number();
  } else if (rest_.starts_with('+') || is_error()) {
    rest_.remove_prefix(1);
    size = static_cast<int64_t>(rest_.find("\r\n"));
  } else {
    whole();
  }
  if (size < 0) return {};
  const std::string_view found(rest_.data(), static_cast<size_t>(size));
  rest_.remove_prefix(found.size() + kLineEnd);
  return found;
}

int64_t RawReply::integer() { return rest_.starts_with(':') ? take_number() : whole().integer; }

Reply RawReply::whole() {
  if (rest_.empty()) return {};
  if (rest_[0] == ':') return {.type = Reply::Type::kInteger, .integer = take_number()};
  if (rest_[0] == '*') {
    const int64_t count = take_number();
    if (count < 0) return {};
    Reply list{.type = Reply::Type::kArray};
    list.elements.reserve(static_cast<size_t>(count));
    for (int64_t i = 0; i < count; ++i) list.elements.push_back(whole());
    return list;
  }
  const Reply::Type type = is_error() ? Reply::Type::kError : Reply::Type::kText;
  const std::string_view found = text();
  return found.data() == nullptr ? Reply() : Reply{.type = type, .text = std::string(found)};
}

}  // namespace cellar::tools
