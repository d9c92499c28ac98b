#include "tools/bench/reply_counter.h"

#include <algorithm>
#include <cstring>

#include "base/limits.h"
#include "base/text.h"
#include "tools/client/client.h"

namespace cellar::tools {
namespace {

Status not_resp(std::string_view line) { return error("the server's reply is not RESP: {}", printable(line)); }

// Why a line cannot be part of a good reply.
Status refuse(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (line.starts_with('-')) return server_error(line.substr(1));
  if (line != "*0" && line != "*-1" && line != "$-1") return not_resp(line);
  return error("a read found nothing where data was written; is the server evicting, or is another client deleting?");
}

}  // namespace

Status ReplyCounter::feed(std::string_view bytes) {
  if (!unfinished_line_.empty()) {
    const size_t end = bytes.find('\n');
    const size_t size = end == std::string_view::npos ? bytes.size() : end + 1;
    unfinished_line_ += bytes.substr(0, size);
    bytes.remove_prefix(size);
    unfinished_line_.erase(0, CELLAR_TRY(take(unfinished_line_)));
  }
  unfinished_line_ += bytes.substr(CELLAR_TRY(take(bytes)));
  return unfinished_line_.size() > limits::kInlineRequest ? not_resp(unfinished_line_) : Status();
}

Result<size_t> ReplyCounter::take(std::string_view bytes) {
  const char* at = bytes.data();
  const char* const end = at + bytes.size();
  while (at != end) {
    if (to_skip_ == 0) {
      // Most lines are a type and a short length, so that case needs no search for the line's end.
      const char type = *at;
      const char* next = at + 1;
      uint64_t length = 0;
      while (type != ':' && next != end && is_digit(*next)) length = length * 10 + static_cast<uint64_t>(*next++ - '0');
      const bool has_length = next != at + 1 && end - next >= 2 && next[1] == '\n';
      next = has_length ? next + 1 : static_cast<const char*>(std::memchr(at, '\n', end - at));
      if (next == nullptr) break;

      if (type == '$' && has_length) {
        to_skip_ = length + 2;
      } else if (type == '*' && has_length && length > 0) {
        values_due_ += length;
      } else if (type != ':' && type != '+') {
        return refuse({at, next});
      }
      at = next + 1;
    }
    const uint64_t skipped = std::min<uint64_t>(to_skip_, end - at);
    at += skipped;
    to_skip_ -= skipped;
    if (to_skip_ == 0 && --values_due_ == 0) {
      values_due_ = 1;
      ++replies_;
    }
  }
  return static_cast<size_t>(at - bytes.data());
}

}  // namespace cellar::tools
