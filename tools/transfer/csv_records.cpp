#include <csv.h>

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "base/trim.h"
#include "tools/tables/output.h"
#include "tools/transfer/records.h"

namespace cellar::tools {
namespace {

constexpr uint64_t kLinesSearchedForHeader = 50;

// The commonest of the usual separators, outside quotes.
char guess_separator(std::string_view header) {
  constexpr std::string_view kUsual = ",\t;|";
  size_t counts[kUsual.size()] = {};
  bool quoted = false;
  for (const char c : header) {
    quoted ^= c == '"';
    if (const size_t which = kUsual.find(c); !quoted && which != std::string_view::npos) ++counts[which];
  }
  // Names hold commas and bars far more often than tabs.
  if (counts[1] > 0) return '\t';
  if (counts[0] + counts[2] > 0) return counts[2] >= counts[0] ? ';' : ',';
  return counts[3] > 0 ? '|' : ',';
}

// Splits lines into fields, with libcsv.
class FieldSplitter {
 public:
  explicit FieldSplitter(char separator) : separator_(separator) { start(); }
  FieldSplitter(const FieldSplitter&) = delete;
  FieldSplitter& operator=(const FieldSplitter&) = delete;
  ~FieldSplitter() { csv_free(&parser_); }

  // Reads the lines of one record, which may be blank. False at the end.
  Result<bool> read(LineReader& lines, Record& record) {
    bytes_.clear();
    ends_.clear();
    complete_ = false;
    is_utf8_ = true;
    record.fault = {};
    record.line = lines.number() + 1;
    for (size_t size = 0; !complete_;) {
      const std::string_view line = CELLAR_TRY(lines.next());
      if (line.empty() && size == 0) return false;
      size += line.size();
      if (size > limits::kGiB)
        return error("the record at line {} is longer than 1 GiB; is a quote left open?", record.line);
      is_utf8_ = is_utf8_ && is_utf8(line);
      if (line.empty() ? finish() : feed(line)) continue;
      record.fault =
          error("a quoted field is not closed properly{}; a quote inside one is written twice",
                lines.number() > record.line ? fmt::format(", so all up to line {} is left out", lines.number()) : "");
      csv_free(&parser_);
      start();
      return true;
    }
    record.values.clear();
    for (size_t begin = 0; const size_t end : ends_) {
      record.values.emplace_back(bytes_.data() + begin, end - begin);
      begin = end;
    }
    return true;
  }

  bool was_utf8() const { return is_utf8_; }

 private:
  static constexpr unsigned char kOptions = CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL;

  void start() {
    csv_init(&parser_, kOptions);
    csv_set_delim(&parser_, static_cast<unsigned char>(separator_));
    csv_set_space_func(&parser_, [](unsigned char /*byte*/) { return 0; });  // or it trims values
    csv_set_blk_size(&parser_, limits::kMiB);
  }

  bool feed(std::string_view line) {
    for (;;) {
      line.remove_prefix(csv_parse(&parser_, line.data(), line.size(), on_field, on_record, this));
      if (line.empty()) return true;
      if (parser_.quoted != 0 || line.front() != '"') return false;
      // In a field that did not start with one, a quote is text: 5" disk.
      csv_set_opts(&parser_, 0);
      csv_parse(&parser_, line.data(), 1, on_field, on_record, this);
      csv_set_opts(&parser_, kOptions);
      line.remove_prefix(1);
    }
  }

  bool finish() {
    complete_ = true;
    return csv_fini(&parser_, on_field, on_record, this) == 0;
  }

  static void on_field(void* bytes, size_t size, void* splitter) {
    auto& self = *static_cast<FieldSplitter*>(splitter);
    self.bytes_.append({static_cast<const char*>(bytes), size});
    self.ends_.push_back(self.bytes_.size());
  }
  static void on_record(int /*ending*/, void* splitter) { static_cast<FieldSplitter*>(splitter)->complete_ = true; }

  char separator_;
  csv_parser parser_{};
  Buffer bytes_;
  std::vector<size_t> ends_;
  bool complete_ = false;
  bool is_utf8_ = true;
};

bool is_blank(std::string_view value) { return trimmed(value).empty(); }

class CsvFile final : public RecordSource {
 public:
  CsvFile(LineReader& lines, CsvDialect dialect, char guessed_separator)
      : lines_(lines), dialect_(dialect), splitter_(dialect.separator.value_or(guessed_separator)) {}

  Status read_header() {
    Record header;
    if (!CELLAR_TRY(next_filled(header))) return error("the file is empty: it has not even a header");
    header_line_ = header.line;
    if (!header.fault) return error("cannot read the header, line {}: {}", header_line_, header.fault.message());
    for (const std::string_view name : header.values) names_.emplace_back(trimmed(name));
    // Spreadsheets pad every line to the widest.
    while (names_.back().empty()) names_.pop_back();
    if (const auto repeat = repeated_name()) {
      return error("the header, line {}, has two columns named '{}'; rename one, or pass over a title with --skip",
                   header_line_, printable(*repeat));
    }
    return {};
  }

  Result<bool> next(Record& record) override {
    if (!CELLAR_TRY(next_filled(record))) return false;
    const bool is_first = std::exchange(before_first_, false);
    if (!record.fault) return true;
    record.fault = fit_to_header(record.values);
    if (is_first && names_.size() == 1) CELLAR_TRY(check_not_a_title(record));
    record.has_new_names = record.fault && !std::exchange(names_told_, true);
    return true;
  }

  Status require(std::string_view name) override {
    if (std::find(names_.begin(), names_.end(), name) != names_.end()) return {};
    return error("the header, line {}, has no column '{}', only {}; {}", header_line_, printable(name),
                 list_names(names_), CELLAR_TRY(advise_on(name)));
  }

 private:
  Result<bool> next_filled(Record& record) {
    do {
      if (!CELLAR_TRY(splitter_.read(lines_, record))) return false;
    } while (record.fault && std::all_of(record.values.begin(), record.values.end(), is_blank));
    if (record.fault && !dialect_.any_bytes && !splitter_.was_utf8()) record.fault = not_utf8();
    return true;
  }

  Status fit_to_header(std::vector<std::string_view>& values) const {
    while (values.size() > names_.size() && values.back().empty()) values.pop_back();
    if (values.size() != names_.size()) {
      const bool none_fitted = !names_told_;
      return error("it has {} and the header has {}{}", counted(values.size(), "field"), names_.size(),
                   none_fitted ? "; if the header is not on the first line, say so with --skip" : "");
    }
    if (names_.size() > 1 && std::equal(values.begin(), values.end(), names_.begin())) {
      return error("it repeats the header");
    }
    return {};
  }

  // For a header of one field. A title has no separator to guess from, so the next line may have another.
  Status check_not_a_title(const Record& next) const {
    if (next.values.size() == 1 && (dialect_.separator || guess_separator(next.values[0]) == ',')) return {};
    return error(
        "line {} has one field and line {} has more; if the first is a title, say --skip {}, or else see --separator",
        header_line_, next.line, next.line - 1);
  }

  Result<std::string> advise_on(std::string_view missing) {
    for (const std::string& name : names_) {
      if (same_word(name, missing)) return fmt::format("did you mean '{}'?", printable(name));
    }
    if (names_.size() == 1 && names_[0].find(missing) != std::string::npos) {
      return "name the character between the fields with --separator, or pass over a title with --skip";
    }
    while (lines_.number() < header_line_ + kLinesSearchedForHeader) {
      const std::string_view line = CELLAR_TRY(lines_.next());
      if (line.empty()) break;
      if (line.find(missing) == std::string_view::npos) continue;
      return fmt::format("if the header is line {}, say --skip {}", lines_.number(), lines_.number() - 1);
    }
    return "if that is not the header, see --skip and --separator";
  }

  LineReader& lines_;
  CsvDialect dialect_;
  FieldSplitter splitter_;
  uint64_t header_line_ = 0;
  bool before_first_ = true;
  bool names_told_ = false;
};

}  // namespace

Result<std::unique_ptr<RecordSource>> read_csv(LineReader& lines, CsvDialect dialect) {
  // Excel reads a first line such as "sep=;", so some programs write one.
  constexpr std::string_view kExcelHint = "sep=";
  const std::string_view first = CELLAR_TRY(lines.peek_filled());
  const char guessed = guess_separator(first);
  if (first.starts_with(kExcelHint) && first.find_last_not_of("\r\n") == kExcelHint.size()) {
    dialect.separator = dialect.separator.value_or(first[kExcelHint.size()]);
    CELLAR_TRY(lines.next());
  }
  auto file = std::make_unique<CsvFile>(lines, dialect, guessed);
  CELLAR_TRY(file->read_header());
  return std::unique_ptr<RecordSource>(std::move(file));
}

}  // namespace cellar::tools
