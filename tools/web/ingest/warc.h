#pragma once

#include <cstdint>

#include "tools/web/ingest/archive_input.h"
#include "tools/web/page/http.h"

namespace cellar::tools::web {

struct WarcRecord {
  Headers headers;
  std::string_view block;  // valid until the next record is read; only its start if `oversized`
  bool oversized = false;
  bool truncated = false;  // its writer did not have all of it
};

// Reads a WARC file (ISO 28500) a record at a time, and finds its way again after a bad one.
class WarcReader {
 public:
  // Of a block, it keeps at most `most_bytes`.
  static Result<WarcReader> open(const std::string& path, size_t most_bytes);

  // Nothing at the end. A failure is about one record, and reading may go on.
  Result<std::optional<WarcRecord>> next();
  // Where the last record began, in bytes after decompression.
  uint64_t position() const { return position_; }
  // Whether the file itself could be read.
  const Status& status() const { return input_.failure(); }

 private:
  WarcReader(ArchiveInput input, size_t most_bytes) : input_(std::move(input)), most_bytes_(most_bytes) {}

  std::string_view peek_line();
  Result<std::optional<WarcRecord>> read_record();
  Status cut_short();

  ArchiveInput input_;
  size_t most_bytes_;
  std::string block_;
  uint64_t position_ = 0;
  bool lost_ = false;  // a failure has been reported, and the next record is yet to be found
};

// A WARC-Date, such as 2024-05-18T01:58:10.5Z, in microseconds since 1970.
Result<int64_t> parse_warc_date(std::string_view text);

}  // namespace cellar::tools::web
