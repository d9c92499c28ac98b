#include "protocol/reply.h"

#include <algorithm>
#include <charconv>

#include "base/double_text.h"

namespace cellar {
namespace {

// The digits of a number below 100,000,000. It is halved three times, into lanes of 32, 16 and 8 bits.
uint64_t eight_digits(uint64_t number) {
  const uint64_t fours = number / 10'000 | number % 10'000 << 32;
  const uint64_t hundreds = (fours * 10'486 >> 20) & 0x7f'0000'007f;
  const uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
  const uint64_t tens = (twos * 103 >> 10) & 0x000f'000f'000f'000f;
  return (tens | (twos - tens * 10) << 8) + 0x3030'3030'3030'3030;
}

}  // namespace

char* resp::write_long_header(char* to, char type, int64_t number) {
  constexpr int64_t kHalf = 100'000'000;
  *to = type;
  if (number >= kHalf * kHalf / 10 && number < kHalf * kHalf) {  // sixteen digits, as the clock's timestamps have
    return copy_bytes(store(store(to + 1, eight_digits(number / kHalf)), eight_digits(number % kHalf)), "\r\n");
  }
  return copy_bytes(std::to_chars(to + 1, to + kMaxHeader, number).ptr, "\r\n");
}

void Reply::line(char type, std::string_view first, std::string_view second) {
  char* const start = out_.reserve(first.size() + second.size() + 4);
  char* to = copy_bytes(store(start, type), first);
  if (!second.empty()) to = copy_bytes(store(to, ' '), second);
  std::replace_if(
      start, to, [](char c) { return c == '\r' || c == '\n'; }, ' ');
  out_.commit(copy_bytes(to, "\r\n"));
}

void Reply::simple(std::string_view text) { line('+', text, {}); }

void Reply::error(const Status& failure) { line('-', failure.code(), failure.message()); }

void Reply::real(double value) {
  const DoubleText text(value);
  resp3_ ? line(',', text, {}) : bulk(text);
}

void Reply::verbatim(std::string_view text, std::string_view format) {
  if (!resp3_) return bulk(text);
  header('=', static_cast<int64_t>(text.size() + 4));
  out_.append((std::string(format) + "   ").substr(0, 3) + ':');
  out_.append(text);
  out_.append("\r\n");
}

void Reply::close_long(size_t opened, char type, size_t size) {
  char text[resp::kMaxHeader];
  out_.replace(opened, kOpenSize, {text, resp::write_header(text, type, static_cast<int64_t>(size))});
}

}  // namespace cellar
