#include "tools/transfer/csv/csv_rows.h"

#include <algorithm>

#include "base/text.h"

namespace cellar::tools::transfer {

CsvRows::Mark CsvRows::mark_of(std::string_view line) const {
  if (!has_comments_) return Mark::kNone;
  // A spreadsheet quotes a comment that has a separator in it.
  if (line.starts_with('"')) line.remove_prefix(1);
  if (line.starts_with("// ") || line.starts_with("```")) return Mark::kComment;
  if (!line.starts_with('#')) return Mark::kNone;
  const bool is_alone = line.find_first_not_of(",;\t\r\n", 1) == std::string_view::npos;
  return is_alone || line[1] == ' ' || line[1] == '#' ? Mark::kComment : Mark::kHash;
}

Result<bool> CsvRows::read() {
  std::string_view line = CELLAR_TRY(lines_.next());
  if (line.empty()) return false;
  line_ = lines_.number();
  bytes_ = line.size();
  mark_ = mark_of(line);
  is_utf8_ = cellar::is_utf8(line);
  outcome_ = splitter_.start(line);
  if (is_like_comment() && !line.starts_with('"')) return true;
  while (outcome_ == FieldSplitter::Outcome::kOpen && bytes_ <= most_bytes_) {
    line = CELLAR_TRY(lines_.next());
    if (line.empty()) break;
    bytes_ += line.size();
    is_utf8_ = is_utf8_ && cellar::is_utf8(line);
    outcome_ = splitter_.go_on(line);
  }
  return true;
}

Result<bool> CsvRows::next() {
  for (follows_blank_ = false; CELLAR_TRY(read()); follows_blank_ = true) {
    if (is_malformed() || !std::all_of(fields().begin(), fields().end(), is_blank)) return true;
  }
  return false;
}

}  // namespace cellar::tools::transfer
