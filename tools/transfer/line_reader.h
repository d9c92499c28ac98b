#pragma once

#include <cstdio>
#include <memory>

#include "base/buffer.h"
#include "base/status.h"

namespace cellar::tools {

// The lines of a file or of standard input, as UTF-8. A line ends with LF, CRLF or CR.
class LineReader {
 public:
  // "-" is standard input. With no encoding the bytes are left as they are, unless a byte-order mark says UTF-16.
  static Result<LineReader> open(const std::string& path, const std::string& encoding);

  // The next line with its ending, valid until the next call; empty at the end.
  Result<std::string_view> next();
  // Makes next() give the last line again.
  void put_back();
  // The next line that is not blank, without taking it.
  Result<std::string_view> peek_filled();

  // Of the last line given, from 1.
  uint64_t number() const { return number_; }
  uint64_t bytes_read() const { return bytes_read_; }
  // 0 when it is not known.
  uint64_t size() const { return size_; }

 private:
  LineReader() = default;

  Status start(std::string encoding);
  Status read_into(Buffer& buffer);
  Status fill();
  Status convert();

  std::string name_;
  std::unique_ptr<FILE, int (*)(FILE*)> file_{nullptr, nullptr};
  std::unique_ptr<void, int (*)(void*)> converter_{nullptr, nullptr};
  Buffer unconverted_;
  Buffer text_;
  size_t line_start_ = 0;
  size_t line_end_ = 0;
  bool at_end_ = false;
  uint64_t number_ = 0;
  uint64_t bytes_read_ = 0;
  uint64_t size_ = 0;
};

}  // namespace cellar::tools
