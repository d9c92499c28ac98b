#include "protocol/reply.h"

#include <algorithm>
#include <charconv>

#include "base/double_text.h"

namespace cellar {

char* resp::write_long_header(char* to, char type, int64_t number) {
  *to = type;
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
