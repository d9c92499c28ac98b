#include "tools/transfer/csv/csv_layout.h"

#include <algorithm>
#include <set>
#include <span>

#include "base/text.h"
#include "tools/transfer/csv/csv_sample.h"
#include "tools/transfer/records/records.h"
#include "tools/transfer/values/number_reader.h"

namespace cellar::tools::transfer {
namespace {

// What a cell looks like. A name is nearly always text, so a column of another kind tells names from values.
enum class CellKind : uint8_t { kNothing, kText, kFigures, kCode, kAddress };

bool is_ascii_letter(char c) { return to_lower(c) >= 'a' && to_lower(c) <= 'z'; }

bool is_unit(std::string_view cell) {
  static const std::vector<std::string_view> kUnits = split(
      "kg g mg t lb lbs oz m cm mm km mi ft in l ml s ms us ns sec min h hrs hours days °c °f degc k pa hpa kpa bar v "
      "mv a ma w kw mw kwh hz khz m/s km/h mph ppm pcs qty units count eur usd gbp chf utc € £ °",
      " ");
  const bool is_bracketed =
      (cell.starts_with('(') && cell.ends_with(')')) || (cell.starts_with('[') && cell.ends_with(']'));
  const auto is_symbol = [](char c) { return c == '-' || c == '%' || c == '$' || c == '#'; };
  return is_bracketed || std::all_of(cell.begin(), cell.end(), is_symbol) ||
         std::any_of(kUnits.begin(), kUnits.end(), [&](std::string_view unit) { return same_word(unit, cell); });
}

// Whether columns are often named with this word.
bool is_usual_name(std::string_view word) {
  static const std::vector<std::string_view> kNames = split(
      "id key name names firstname lastname surname username first last title label type kind category class group "
      "code "
      "value values text description comment comments note notes message status city country state region address "
      "email url user author word term tag tags language question answer source target product item customer company "
      "color colour field column col stadt land ort vorname nachname nom ville pays nombre ciudad nome",
      " ");
  return std::any_of(kNames.begin(), kNames.end(), [&](std::string_view name) { return same_word(name, word); });
}

bool has_usual_name(std::string_view cell) {
  for (size_t start = 0, end = 0; start < cell.size(); start = end + 1) {
    end = static_cast<size_t>(std::find_if_not(cell.begin() + start, cell.end(), is_ascii_letter) - cell.begin());
    if (is_usual_name(cell.substr(start, end - start))) return true;
  }
  return false;
}

// How a cell of text is written, as bits.
unsigned style_of(std::string_view cell) {
  const auto has = [&](char low, char high) {
    return std::any_of(cell.begin(), cell.end(), [=](char c) { return c >= low && c <= high; }) ? 1U : 0U;
  };
  return has('a', 'z') | has('A', 'Z') << 1 | has('0', '9') << 2 | has('_', '_') << 3;
}

// How one row compares with those below it.
struct Likeness {
  // In columns whose cells are not text.
  size_t alike = 0;
  size_t unlike = 0;
  size_t texts = 0;     // those that are unlike by being text
  size_t repeated = 0;  // cells of text that come again in their column
  size_t rows_below = 0;

  bool is_record() const { return unlike == 0 && (alike > 0 || repeated > 0); }
};

class LayoutFinder {
 public:
  LayoutFinder(const CsvSample& sample, const CsvOptions& options)
      : sample_(sample), rows_(sample.rows), options_(options) {
    NumberReader numbers;
    for (const SampleRow& row : rows_) {
      std::vector<CellKind>& kinds = kinds_.emplace_back();
      for (const std::string& cell : row.cells) kinds.push_back(kind_of(cell, numbers));
    }
  }

  Result<CsvLayout> find() const {
    CsvLayout layout{.dialect = sample_.dialect, .has_header = options_.header.empty() || options_.header_line != 0};
    const size_t first =
        options_.header_line != 0 ? 0 : CELLAR_TRY(layout.has_header ? find_header() : find_first_record());
    layout.first_line = rows_[first].line;
    for (size_t row = 0; row < first; ++row) layout.preamble.push_back(rows_[row].line);
    layout.has_header |= rows_[first].cells == options_.header;
    if (options_.units == Treatment::kKeep || is_export_header(rows_[first].cells)) return layout;
    for (size_t row = first + (layout.has_header ? 1 : 0); row < rows_.size(); ++row) {
      if (rows_[row].is_like_comment || (layout.has_header && rows_[row].cells == rows_[first].cells)) continue;
      if (!CELLAR_TRY(is_units(row, layout.units.empty()))) break;
      layout.units.push_back(rows_[row].line);
    }
    return layout;
  }

 private:
  static CellKind kind_of(std::string_view cell, NumberReader& numbers) {
    const Spelling::Kind kind = numbers.read(cell).kind;
    if (kind == Spelling::Kind::kBlank || kind == Spelling::Kind::kMissing) return CellKind::kNothing;
    if (kind != Spelling::Kind::kText && kind != Spelling::Kind::kDash) return CellKind::kFigures;
    const auto digits = std::count_if(cell.begin(), cell.end(), is_digit);
    const auto letters =
        std::count_if(cell.begin(), cell.end(), [](char c) { return is_ascii_letter(c) || (c & 0xC0) == 0xC0; });
    if (digits > letters) return letters == 0 ? CellKind::kFigures : CellKind::kCode;
    const size_t at = cell.find('@');
    const bool is_mail = at != std::string_view::npos && at > 0 && cell.find('.', at) != std::string_view::npos;
    return is_mail || cell.find("://") != std::string_view::npos ? CellKind::kAddress : CellKind::kText;
  }

  // Compares a row with those from `below` on, which by default are all that follow it.
  Likeness compare(size_t row, size_t below = 0) const {
    Likeness likeness;
    std::vector<size_t> others;
    for (size_t other = std::max(below, row + 1); other < rows_.size(); ++other) {
      if (!rows_[other].is_like_comment && rows_[other].cells != rows_[row].cells) others.push_back(other);
    }
    likeness.rows_below = others.size();
    for (size_t column = 0; column < rows_[row].cells.size(); ++column) {
      const CellKind own = kinds_[row][column];
      if (own == CellKind::kNothing) continue;
      size_t counts[5] = {};
      bool comes_again = false;
      for (const size_t other : others) {
        if (column >= kinds_[other].size()) continue;
        ++counts[static_cast<size_t>(kinds_[other][column])];
        comes_again |= rows_[other].cells[column] == rows_[row].cells[column];
      }
      const auto [nothings, texts, figures, codes, addresses] = counts;
      const std::string& cell = rows_[row].cells[column];
      const bool has_digit = std::any_of(cell.begin(), cell.end(), is_digit);
      if (figures + codes + addresses > texts) {
        // Identifiers such as x9 and x10 are of two kinds, and so may hashes be.
        const bool is_identifier = own == CellKind::kText && has_digit && (texts > 0 || codes > 0);
        if (is_identifier) continue;
        ++(own != CellKind::kText && counts[static_cast<size_t>(own)] > 0 ? likeness.alike : likeness.unlike);
        likeness.texts += own == CellKind::kText && texts <= 1 + others.size() / 50 ? 1 : 0;
      } else {
        likeness.alike += others.empty() && own == CellKind::kFigures ? 1 : 0;
        likeness.repeated += comes_again ? 1 : 0;
      }
    }
    return likeness;
  }

  // For a row of text above other text: whether anything sets its cells apart from those below, as names.
  bool looks_like_names(size_t row) const {
    const std::vector<std::string>& cells = rows_[row].cells;
    size_t signs = 0;
    for (size_t column = 0; column < cells.size(); ++column) {
      std::set<std::string_view> values;
      size_t count = 0;
      size_t alike = 0;
      for (const SampleRow& other : std::span(rows_).subspan(row + 1)) {
        if (other.is_like_comment || column >= other.cells.size() || other.cells[column].empty()) continue;
        values.insert(other.cells[column]);
        ++count;
        alike += style_of(other.cells[column]) == style_of(cells[column]) ? 1 : 0;
      }
      const bool has_few_values = count >= 10 * values.size();
      const bool is_short = std::count(cells[column].begin(), cells[column].end(), ' ') < 3;
      const bool is_sure = (count > 0 && has_few_values) || is_usual_name(cells[column]);
      const auto is_longer = [](std::string_view value) { return value.size() > 1; };
      const bool is_letter = cells[column].size() == 1 && std::any_of(values.begin(), values.end(), is_longer);
      const bool is_likely = is_letter || (count > 0 && alike == 0) || (is_short && has_usual_name(cells[column]));
      signs += is_sure ? 2 : (is_likely ? 1 : 0);
    }
    return signs >= 2 && 2 * signs >= cells.size();
  }

  size_t first_wide_row() const {
    const auto is_candidate = [&](const SampleRow& row) { return !row.is_like_comment && sample_.is_wide(row); };
    auto found = std::find_if(rows_.begin(), rows_.end(), is_candidate);
    if (found == rows_.end())
      found = std::find_if(rows_.begin(), rows_.end(), [](auto& row) { return !row.is_like_comment; });
    return found == rows_.end() ? 0 : static_cast<size_t>(found - rows_.begin());
  }

  Status which_header(size_t one, size_t other) const {
    return error("the header could be line {} or line {}; say which with --header-line, as in --header-line {}",
                 rows_[one].line, rows_[other].line, rows_[other].line);
  }

  Result<size_t> find_header() const {
    const size_t header = sample_.named ? *sample_.named : first_wide_row();
    const Likeness likeness = compare(header);
    const bool differs_from_records = likeness.unlike > 0;
    if (!sample_.named && header > 0 && !differs_from_records && rows_[header - 1].is_like_comment &&
        rows_[header - 1].cells.size() == sample_.width && sample_.width > 1 && sample_.is_wide(rows_[header - 1])) {
      // Some programs write the header as a comment.
      return likeness.is_record() ? Result<size_t>(header - 1) : which_header(header - 1, header);
    }
    const bool is_header = differs_from_records || is_export_header(rows_[header].cells) || options_.is_asked_by_name ||
                           looks_like_names(header);
    if (!sample_.named && (likeness.is_record() || !is_header)) {
      return error(
          "line {0} looks like a record, so the file may have no header; name its fields, as in --header a,b,c, or if "
          "that line is the header, say --header-line {0}{1}",
          rows_[header].line,
          header > 0 && rows_[header - 1].cells.size() == 1 ? "; for a single column with commas, say --separator ';'"
                                                            : "");
    }
    for (size_t row = 0; row < header; ++row) {
      if (rows_[row].is_marked) continue;
      const bool is_title = sample_.is_wide(rows_[row]) ? differs_from_records && !compare(row, header + 1).is_record()
                                                        : differs_from_records || sample_.named;
      if (!is_title) return which_header(row, header);
    }
    return header;
  }

  // For a file with no header. Only comments may come first.
  Result<size_t> find_first_record() const {
    const auto is_comment = [&](const SampleRow& row) {
      return row.is_marked && (options_.comments == Treatment::kDrop || row.cells.size() != options_.header.size());
    };
    const size_t first =
        std::min<size_t>(std::find_if_not(rows_.begin(), rows_.end(), is_comment) - rows_.begin(), rows_.size() - 1);
    const bool stands_apart = first + 1 < rows_.size() && rows_[first + 1].follows_blank;
    if (rows_[first].filled == 1 && sample_.usual_filled > 1 && stands_apart && options_.comments != Treatment::kKeep) {
      return error("line {0} could be a record or a title; say --keep comments or --skip {0}", rows_[first].line);
    }
    return first;
  }

  Result<bool> is_units(size_t row, bool is_first) const {
    if (is_first && options_.units == Treatment::kDrop) return true;
    const Likeness likeness = compare(row);
    if (likeness.texts == 0 || likeness.alike > 0 || likeness.texts < likeness.unlike) return false;
    const std::vector<std::string>& cells = rows_[row].cells;
    const size_t filled = rows_[row].filled - rows_[row].blanks;
    // A record could have a unit's name in a column of text, but no name in brackets or of symbols alone.
    const auto is_no_word = [](const std::string& cell) { return cell.empty() || !is_ascii_letter(cell[0]); };
    const bool has_only_units = std::all_of(cells.begin(), cells.end(), is_unit);
    if (has_only_units && (filled == likeness.texts || std::all_of(cells.begin(), cells.end(), is_no_word)))
      return true;
    if (likeness.rows_below < 2 || options_.units == Treatment::kDrop) return false;
    return error(
        "{}, or --header-line {}",
        record_or_not(rows_[row].line, "units or names, since it has text where later lines have figures", "units")
            .message(),
        rows_[row].line);
  }

  const CsvSample& sample_;
  const std::vector<SampleRow>& rows_;
  const CsvOptions& options_;
  std::vector<std::vector<CellKind>> kinds_;
};

// Excel reads a first line such as "sep=;", so some programs write one. Returns the first line after any such.
Result<uint64_t> read_excel_hint(LineReader& lines, CsvOptions& options) {
  constexpr std::string_view kHint = "sep=";
  CELLAR_TRY(lines.go_to(options.skip + 1));
  std::string_view line;
  do {
    line = CELLAR_TRY(lines.next());
  } while (!line.empty() && is_blank(line));
  if (!line.starts_with(kHint) || line.find_last_not_of("\r\n") != kHint.size() || line[kHint.size()] == '"')
    return options.skip + 1;
  options.separator = options.separator.value_or(line[kHint.size()]);
  return lines.number() + 1;
}

}  // namespace

Result<CsvLayout> CsvLayout::find(LineReader& lines, const CsvOptions& options) {
  CsvOptions hinted = options;
  const uint64_t first_line = std::max(CELLAR_TRY(read_excel_hint(lines, hinted)), options.header_line);
  const CsvSample sample = CELLAR_TRY(CsvSample::take(lines, hinted, first_line));
  if (sample.rows.empty()) {
    if (first_line > 1) return error("the file has no rows from line {} on", first_line);
    return error("the file is empty: it has not even a header");
  }
  return LayoutFinder(sample, hinted).find();
}

bool is_export_header(const std::vector<std::string>& names) {
  const auto is_column = [](const std::string& name) {
    const size_t colon = name.find(':');
    return colon != std::string::npos && is_family_name(std::string_view(name).substr(0, colon));
  };
  return names.size() > 1 && names[0] == "key" && std::all_of(names.begin() + 1, names.end(), is_column);
}

}  // namespace cellar::tools::transfer
