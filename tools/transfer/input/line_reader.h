#pragma once

#include "tools/transfer/input/unpacker.h"

namespace cellar::tools::transfer {

// The lines of a file, as UTF-8. A line ends with LF, CRLF or CR.
class LineReader {
 public:
  // With no encoding the bytes are left as they are, unless a byte-order mark says UTF-16.
  static Result<LineReader> open(File file, std::string encoding);

  // Makes the line of that number, from 1, the next.
  Status go_to(uint64_t line);
  // The next line with its ending, valid until the next call; empty at the end.
  Result<std::string_view> next();

  // For text that may be one endless line: what is unread, which is at least `least` bytes unless the file ends sooner.
  Result<std::string_view> ahead(size_t least);
  // Takes some of that, and counts no lines.
  void pass(size_t bytes) { taken_ += bytes; }

  // Of the last line given.
  uint64_t number() const { return number_; }
  // These two are for showing progress.
  uint64_t bytes_read() const { return input_->position(); }
  uint64_t size() const { return input_->file().size(); }

 private:
  explicit LineReader(std::unique_ptr<Unpacker> input) : input_(std::move(input)) {}

  Status fill();
  Status convert();

  std::unique_ptr<Unpacker> input_;
  std::unique_ptr<void, int (*)(void*)> converter_{nullptr, nullptr};
  std::string encoding_;  // empty if the bytes are not converted
  Buffer unconverted_;
  Buffer text_;
  size_t taken_ = 0;
  bool at_end_ = false;
  uint64_t number_ = 0;
};

}  // namespace cellar::tools::transfer
