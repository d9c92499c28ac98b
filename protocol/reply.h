#pragma once

#include <optional>
#include <string_view>

#include "base/buffer.h"
#include "base/status.h"

namespace cellar {

// The parts of RESP, for hot paths that reserve room once and write several. Each returns the end of what it wrote.
namespace resp {

constexpr size_t kMaxHeader = 24;

char* write_long_header(char* to, char type, int64_t number);

// A type byte, a number and a line break.
CELLAR_INLINE char* write_header(char* to, char type, int64_t number) {
  if (static_cast<uint64_t>(number) >= 100) return write_long_header(to, type, number);
  *to++ = type;
  if (number >= 10) *to++ = static_cast<char>('0' + number / 10);
  *to++ = static_cast<char>('0' + number % 10);
  return copy_bytes(to, "\r\n");
}

// Needs kMaxHeader + 2 bytes besides the string.
CELLAR_INLINE char* write_bulk(char* to, std::string_view bytes) {
  return copy_bytes(copy_bytes(write_header(to, '$', static_cast<int64_t>(bytes.size())), bytes), "\r\n");
}

}  // namespace resp

// Writes replies in RESP2 or RESP3. A type that RESP2 lacks takes the form that Redis gives it there.
class Reply {
 public:
  Buffer& bytes() { return out_; }
  const Buffer& bytes() const { return out_; }
  bool resp3() const { return resp3_; }
  void set_resp3(bool resp3) { resp3_ = resp3; }

  void ok() { out_.append("+OK\r\n"); }
  // Line breaks in these two become spaces.
  void simple(std::string_view text);
  void error(const Status& failure);

  template <typename Integer>
  void integer(Integer value) {
    header(':', static_cast<int64_t>(value));
  }
  void boolean(bool value) { resp3_ ? out_.append(value ? "#t\r\n" : "#f\r\n") : integer(value); }
  void bulk(std::string_view bytes) {
    out_.commit(resp::write_bulk(out_.reserve(resp::kMaxHeader + 2 + bytes.size()), bytes));
  }
  void bulk_or_null(std::optional<std::string_view> bytes) { bytes ? bulk(*bytes) : null(); }
  void real(double value);
  // Text for people, which redis-cli prints as it is.
  void verbatim(std::string_view text, std::string_view format = "txt");
  void big_number(std::string_view digits) { resp3_ ? line('(', digits, {}) : bulk(digits); }
  void null() { out_.append(resp3_ ? "_\r\n" : "$-1\r\n"); }
  void null_array() { out_.append(resp3_ ? "_\r\n" : "*-1\r\n"); }

  // Each is followed by that many elements, or for a map that many pairs.
  void array(size_t size) { header('*', static_cast<int64_t>(size)); }
  void map(size_t size) { resp3_ ? header('%', static_cast<int64_t>(size)) : array(2 * size); }
  void set(size_t size) { header(resp3_ ? '~' : '*', static_cast<int64_t>(size)); }
  void push(size_t size) { header(resp3_ ? '>' : '*', static_cast<int64_t>(size)); }

  // For an aggregate whose size is known only afterwards: open(), write the elements, then close it with what open()
  // returned. Closing may move the elements, so inner ones close first.
  size_t open() {
    out_.append("*0\r\n");
    return out_.size() - kOpenSize;
  }
  void close_array(size_t opened, size_t size) { close(opened, '*', size); }
  void close_map(size_t opened, size_t size) { resp3_ ? close(opened, '%', size) : close(opened, '*', 2 * size); }
  void close_set(size_t opened, size_t size) { close(opened, resp3_ ? '~' : '*', size); }

 private:
  static constexpr size_t kOpenSize = 4;

  void header(char type, int64_t number) {
    out_.commit(resp::write_header(out_.reserve(resp::kMaxHeader), type, number));
  }
  void line(char type, std::string_view first, std::string_view second);
  void close(size_t opened, char type, size_t size) {
    if (size >= 10) return close_long(opened, type, size);
    resp::write_header(out_.data() + opened, type, static_cast<int64_t>(size));
  }
  void close_long(size_t opened, char type, size_t size);

  Buffer out_;
  bool resp3_ = false;
};

}  // namespace cellar
