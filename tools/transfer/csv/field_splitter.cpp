#include "tools/transfer/csv/field_splitter.h"

#include <algorithm>

namespace cellar::tools::transfer {
namespace {

std::string_view without_ending(std::string_view line) {
  while (line.ends_with('\n') || line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

std::string_view after_spaces(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(' '), text.size()));
}

}  // namespace

std::string_view FieldSplitter::unpadded(std::string_view field, bool is_first) const {
  if (dialect_.padding == Dialect::Padding::kNone) return field;
  if (dialect_.padding == Dialect::Padding::kAligned)
    return after_spaces(field.substr(0, field.find_last_not_of(' ') + 1));
  return field.substr(!is_first && field.starts_with(' ') ? 1 : 0);
}

FieldSplitter::Outcome FieldSplitter::start(std::string_view line) {
  fields_.clear();
  if (dialect_.has_quoting && line.find('"') != std::string_view::npos) {
    bytes_.clear();
    ends_.clear();
    return split_quoted(line, false);
  }
  for (line = without_ending(line);;) {
    const size_t end = line.find(dialect_.separator);
    fields_.push_back(unpadded(line.substr(0, end), fields_.empty()));
    if (end == std::string_view::npos) return Outcome::kComplete;
    line.remove_prefix(end + 1);
  }
}

// Takes the inside of a quoted field and its closing quote. False if the line ends first.
bool FieldSplitter::take_quoted(std::string_view& line) {
  for (;;) {
    const size_t quote = line.find('"');
    bytes_.append(line.substr(0, quote));
    if (quote == std::string_view::npos) return false;
    line.remove_prefix(quote + 1);
    if (!line.starts_with('"')) return true;
    bytes_.append("\"");
    line.remove_prefix(1);
  }
}

FieldSplitter::Outcome FieldSplitter::split_quoted(std::string_view line, bool is_open) {
  for (;; line.remove_prefix(1)) {
    const std::string_view field = dialect_.padding == Dialect::Padding::kNone ? line : after_spaces(line);
    if (!is_open && field.starts_with('"')) {
      line = field.substr(1);
      is_open = true;
    }
    if (std::exchange(is_open, false)) {
      if (!take_quoted(line)) return Outcome::kOpen;
      if (dialect_.separator != ' ') line = after_spaces(line);
    } else {
      const size_t end = std::min(line.find(dialect_.separator), without_ending(line).size());
      bytes_.append(unpadded(line.substr(0, end), ends_.empty()));
      line.remove_prefix(end);
    }
    ends_.push_back(bytes_.size());
    if (!line.starts_with(dialect_.separator)) break;
  }
  if (!without_ending(line).empty()) return Outcome::kMalformed;
  for (size_t begin = 0; const size_t end : ends_) {
    fields_.push_back(bytes_.view().substr(begin, end - begin));
    begin = end;
  }
  return Outcome::kComplete;
}

}  // namespace cellar::tools::transfer
