#include "tools/transfer/csv/csv_sample.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.h"
#include "tools/transfer/records/records.h"

namespace cellar::tools::transfer {
namespace {

// Of two that do equally well, the earlier is chosen.
constexpr std::string_view kSeparators = "\t;,|~^";
// A sample ends at any of these, once it has a few rows.
constexpr size_t kSampleRows = 200;
constexpr size_t kSampleCells = 8192;
constexpr size_t kSampleBytes = 256 * limits::kKiB;
constexpr size_t kFewRows = 6;
constexpr size_t kLongestCell = 4096;

Dialect::Padding padding_of(const std::vector<std::string_view>& fields) {
  size_t padded = 0;
  bool is_aligned = false;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (i > 0 && !fields[i].empty() && !fields[i].starts_with(' ')) return Dialect::Padding::kNone;
    padded += i > 0 && !fields[i].empty() ? 1 : 0;
    is_aligned |= !is_blank(fields[i]) && (fields[i].starts_with("  ") || fields[i].ends_with(' '));
  }
  return padded == 0  ? Dialect::Padding::kNone
         : is_aligned ? Dialect::Padding::kAligned
                      : Dialect::Padding::kAfterSeparator;
}

SampleRow copy_row(const CsvRows& rows) {
  SampleRow row{.line = rows.line(),
                .padding = padding_of(rows.fields()),
                .is_marked = rows.is_marked(),
                .is_like_comment = rows.is_like_comment(),
                .follows_blank = rows.follows_blank()};
  for (const std::string_view field : rows.fields()) {
    if (!row.cells.emplace_back(trimmed(field).substr(0, kLongestCell)).empty()) row.filled = row.cells.size();
  }
  row.blanks = std::count(row.cells.begin(), row.cells.begin() + static_cast<ptrdiff_t>(row.filled), "");
  return row;
}

Status read_sample(LineReader& lines, bool has_comments, CsvSample& sample) {
  CsvRows rows(lines, sample.dialect, has_comments, 16 * limits::kMiB);
  size_t count = 0;
  size_t cells = 0;
  size_t bytes = 0;
  while (count < kFewRows || (count < kSampleRows && cells < kSampleCells && bytes < kSampleBytes)) {
    if (!CELLAR_TRY(rows.next()) || rows.is_too_long()) break;
    // Of very many comments only the last is kept, which may be the header.
    if (rows.is_like_comment() && sample.rows.size() > count + kSampleRows && sample.rows.back().is_like_comment) {
      sample.rows.pop_back();
    }
    sample.rows.push_back(copy_row(rows));
    if (rows.is_like_comment()) continue;
    ++count;
    cells += rows.fields().size();
    for (const std::string_view field : rows.fields()) bytes += field.size();
  }
  return {};
}

// `is_single` takes the file for one column; `starts_at_header` says that the first row is the header.
void measure(CsvSample& sample, bool is_single, bool starts_at_header) {
  std::vector<const SampleRow*> rows;
  std::map<size_t, size_t> counts;
  for (const SampleRow& row : sample.rows) {
    if (row.is_like_comment) continue;
    rows.push_back(&row);
    if (row.cells.size() > 1 && !is_single) ++counts[row.cells.size()];
  }
  for (const SampleRow* row : rows) {
    if (counts[row->cells.size()] > counts[sample.width]) sample.width = row->cells.size();
  }
  const auto agrees = [&](const SampleRow* row) { return row->cells.size() == sample.width; };
  std::vector<size_t> filled;
  for (const SampleRow* row : rows) {
    if (agrees(row)) filled.push_back(row->filled);
  }
  if (filled.empty()) return;
  std::sort(filled.begin(), filled.end());
  sample.usual_filled = filled[filled.size() / 2];
  sample.agreement = static_cast<double>(filled.size()) / static_cast<double>(rows.size());
  const auto from_first = static_cast<size_t>(rows.end() - std::find_if(rows.begin(), rows.end(), agrees));
  const bool most_agree = filled.size() > 1 && 2 * filled.size() > from_first;
  sample.is_table = sample.width > 1 &&
                    (starts_at_header ? sample.rows[0].cells.size() > 1 : most_agree || rows[0]->cells.size() > 1);
}

// A row that is wide and no comment is the likeliest. A single column's name must come first, since any row could be
// it.
void find_named(CsvSample& sample, const std::vector<std::string>& wanted) {
  const auto merit = [&](size_t at) {
    return std::pair(sample.is_wide(sample.rows[at]), !sample.rows[at].is_like_comment);
  };
  for (size_t at = 0; at < sample.rows.size() && !wanted.empty(); ++at) {
    const SampleRow& row = sample.rows[at];
    const auto is_there = [&](const std::string& name) { return find_name(row.cells, name).has_value(); };
    if ((row.cells.size() > 1) != (sample.width > 1) || !std::all_of(wanted.begin(), wanted.end(), is_there)) continue;
    if (!sample.named || merit(at) > merit(*sample.named)) sample.named = at;
  }
}

// Whether every comma below the first row could be a decimal mark.
bool has_only_decimal_commas(const CsvSample& sample) {
  for (size_t row = 1; row < sample.rows.size(); ++row) {
    for (const std::string& cell : sample.rows[row].cells) {
      for (size_t at = cell.find(','); at != std::string::npos; at = cell.find(',', at + 1)) {
        if (at == 0 || !is_digit(cell[at - 1]) || !is_digit(cell[at + 1])) return false;
      }
    }
  }
  return true;
}

class Sampler {
 public:
  Sampler(LineReader& lines, const CsvOptions& options, uint64_t first_line)
      : lines_(lines), options_(options), first_line_(first_line) {}

  // The better of the ways to read the file with one separator.
  Result<CsvSample> with(char separator, bool is_single = false) {
    Dialect dialect{separator, options_.has_quoting.value_or(true)};
    CsvSample best = CELLAR_TRY(in(dialect, is_single));
    if (separator == '\t' && !options_.has_quoting && best.agreement < 1) {
      CsvSample unquoted = CELLAR_TRY(in({separator, false}, is_single));
      if (unquoted.agreement > best.agreement) best = std::move(unquoted);
    }
    // Padding shows in the first row that has several fields, and must be there in the next too.
    const auto has_several = [](const SampleRow& row) {
      const bool is_rule = row.filled > 1 && row.cells[1].find("---") != std::string::npos;
      return row.filled > 1 && !row.is_like_comment && !is_rule;
    };
    const auto start = best.rows.begin() + static_cast<ptrdiff_t>(best.named.value_or(0));
    const auto first = std::find_if(start, best.rows.end(), has_several);
    if (first == best.rows.end() || first->padding == Dialect::Padding::kNone) return best;
    const auto second = std::find_if(first + 1, best.rows.end(), has_several);
    if (second != best.rows.end() && second->padding == Dialect::Padding::kNone) return best;
    dialect = best.dialect;
    dialect.padding = first->padding;
    return in(dialect, is_single);
  }

 private:
  Result<CsvSample> in(Dialect dialect, bool is_single) {
    CsvSample sample{.dialect = dialect};
    CELLAR_TRY(lines_.go_to(first_line_));
    CELLAR_TRY(read_sample(lines_, options_.comments != Treatment::kKeep, sample));
    measure(sample, is_single, options_.header_line != 0);
    if (options_.header.empty() && options_.header_line == 0) find_named(sample, options_.wanted);
    return sample;
  }

  LineReader& lines_;
  const CsvOptions& options_;
  uint64_t first_line_;
};

}  // namespace

Result<CsvSample> CsvSample::take(LineReader& lines, const CsvOptions& options, uint64_t first_line) {
  Sampler sampler(lines, options, first_line);
  // A single column is always possible, and is the best only if its name is wanted or nothing else makes a table.
  CsvSample best = CELLAR_TRY(sampler.with(options.separator.value_or(','), true));
  if (options.header.size() == 1) return best;
  const auto merit = [&](const CsvSample& sample) {
    return std::tuple(sample.named || sample.width == options.header.size(), sample.width > 1, sample.agreement);
  };
  bool is_tied = false;
  for (const char separator : options.separator ? std::string_view(&*options.separator, 1) : kSeparators) {
    CsvSample sample = CELLAR_TRY(sampler.with(separator));
    if (sample.width == 1 || !(sample.is_table || sample.named) || merit(sample) < merit(best)) continue;
    if (merit(sample) > merit(best)) {
      best = std::move(sample);
      is_tied = false;
    } else if (separator == ',' && best.dialect.separator == ';') {
      is_tied = !has_only_decimal_commas(best);
    }
  }
  if (is_tied) return error("the rows split equally well at ',' and at ';'; say which with --separator");
  return best;
}

}  // namespace cellar::tools::transfer
