#include "tools/transfer/csv/tsv_quotes.h"

#include <algorithm>

namespace cellar::tools::transfer {
namespace {

using Outcome = FieldSplitter::Outcome;

class QuoteSurvey {
 public:
  QuoteSurvey(LineReader& lines, Dialect dialect, size_t width) : lines_(lines), splitter_(dialect), width_(width) {}

  Result<bool> run(bool has_header) {
    for (bool is_header = has_header; quoting_line_ == 0 || text_line_ == 0; is_header = false) {
      const std::string_view line = CELLAR_TRY(lines_.next());
      if (line.empty()) return text_line_ == 0;
      if (is_header) {
        CELLAR_TRY(read_header(line));
      } else if (!line.starts_with("# ") && line.find('"') != std::string_view::npos) {
        CELLAR_TRY(read_record(line));
      }
    }
    return error(
        "line {} has fields in quotes, as CSV does, and line {} has a quote that is only text; say --quotes csv or "
        "--quotes text",
        quoting_line_, text_line_);
  }

 private:
  static size_t fields_in(std::string_view line) { return std::count(line.begin(), line.end(), '\t') + 1; }
  void note(uint64_t& first, uint64_t line) { first = first == 0 ? line : first; }

  Status read_header(std::string_view line) {
    const uint64_t number = lines_.number();
    const size_t unquoted_width = fields_in(line);
    const bool has_quoted_name = line.starts_with('"') || line.find("\t\"") != std::string_view::npos;
    Outcome outcome = splitter_.start(line);
    while (outcome == Outcome::kOpen && lines_.number() < number + kMostHeaderLines &&
           !(line = CELLAR_TRY(lines_.next())).empty()) {
      outcome = splitter_.go_on(line);
    }
    if (has_quoted_name) note(outcome == Outcome::kComplete ? quoting_line_ : text_line_, number);
    if (width_ == 0) width_ = outcome == Outcome::kComplete ? splitter_.fields().size() : unquoted_width;
    return {};
  }

  Status read_record(std::string_view line) {
    const uint64_t number = lines_.number();
    const bool fits_as_text = fields_in(line) == width_;
    Outcome outcome = splitter_.start(line);
    while (outcome == Outcome::kOpen && !(line = CELLAR_TRY(lines_.next())).empty()) {
      // Quoting would swallow a line that is a record by itself.
      if (fits_as_text && fields_in(line) == width_) break;
      outcome = splitter_.go_on(line);
    }
    const bool fits_quoted = outcome == Outcome::kComplete && splitter_.fields().size() == width_;
    if (fits_quoted && (!fits_as_text || lines_.number() > number)) note(quoting_line_, number);
    if (!fits_quoted && (fits_as_text || outcome == Outcome::kOpen)) note(text_line_, number);
    return {};
  }

  static constexpr uint64_t kMostHeaderLines = 100;

  LineReader& lines_;
  FieldSplitter splitter_;
  size_t width_;
  // The first line that needs quoting, and the first that needs quotes to be text.
  uint64_t quoting_line_ = 0;
  uint64_t text_line_ = 0;
};

}  // namespace

Result<bool> tsv_has_quoting(LineReader& lines, const CsvLayout& layout, size_t width) {
  CELLAR_TRY(lines.go_to(layout.first_line));
  return QuoteSurvey(lines, {'\t', true, layout.dialect.padding}, width).run(layout.has_header);
}

}  // namespace cellar::tools::transfer
