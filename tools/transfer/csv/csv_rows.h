#pragma once

#include "base/limits.h"
#include "base/trim.h"
#include "tools/transfer/csv/field_splitter.h"
#include "tools/transfer/input/line_reader.h"

namespace cellar::tools::transfer {

// Steps through the rows of a file, be they titles, headers or records, and passes over blank ones.
class CsvRows {
 public:
  // `has_comments` keeps a quote in a line such as `# a, "b` from joining the next to it. A row of several lines may
  // have `most_bytes`.
  CsvRows(LineReader& lines, Dialect dialect, bool has_comments, size_t most_bytes = limits::kGiB)
      : lines_(lines), splitter_(dialect), has_comments_(has_comments), most_bytes_(most_bytes) {}

  // False at the end.
  Result<bool> next();

  // Empty if the row is malformed.
  const std::vector<std::string_view>& fields() const { return splitter_.fields(); }
  // Whether a quoted field is not closed properly.
  bool is_malformed() const { return outcome_ != FieldSplitter::Outcome::kComplete; }
  bool is_too_long() const { return bytes_ > most_bytes_ && outcome_ == FieldSplitter::Outcome::kOpen; }
  bool is_utf8() const { return is_utf8_; }
  bool follows_blank() const { return follows_blank_; }
  // Whether it starts with #, as comments do and as data such as #ff0000 may.
  bool is_marked() const { return mark_ != Mark::kNone; }
  // Whether it starts as data seldom does: with "# ", "##", "// " or a Markdown code fence.
  bool is_like_comment() const { return mark_ == Mark::kComment; }
  uint64_t line() const { return line_; }
  uint64_t last_line() const { return lines_.number(); }

 private:
  enum class Mark : uint8_t { kNone, kHash, kComment };

  Result<bool> read();
  Mark mark_of(std::string_view line) const;

  LineReader& lines_;
  FieldSplitter splitter_;
  bool has_comments_;
  size_t most_bytes_;

  FieldSplitter::Outcome outcome_ = FieldSplitter::Outcome::kComplete;
  Mark mark_ = Mark::kNone;
  uint64_t line_ = 0;
  size_t bytes_ = 0;
  bool is_utf8_ = true;
  bool follows_blank_ = false;
};

inline bool is_blank(std::string_view value) { return trimmed(value).empty(); }

}  // namespace cellar::tools::transfer
