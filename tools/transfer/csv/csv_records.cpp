#include "tools/transfer/csv/csv_records.h"

#include <algorithm>

#include "base/text.h"
#include "tools/tables/output.h"
#include "tools/transfer/csv/csv_layout.h"
#include "tools/transfer/csv/footer.h"
#include "tools/transfer/csv/tsv_quotes.h"

namespace cellar::tools::transfer {
namespace {

class CsvFile final : public RecordSource {
 public:
  CsvFile(LineReader& lines, CsvOptions options, CsvLayout layout)
      : lines_(lines), options_(std::move(options)), layout_(std::move(layout)) {}

  Status prepare() {
    if (layout_.dialect.separator == '\t' && !options_.has_quoting) {
      layout_.dialect.has_quoting = CELLAR_TRY(tsv_has_quoting(lines_, layout_, options_.header.size()));
    }
    CELLAR_TRY(read_names());
    // What export wrote is all records.
    if (is_export_ && options_.comments == Treatment::kJudge) options_.comments = Treatment::kKeep;
    if (is_export_ && options_.totals == Treatment::kJudge) options_.totals = Treatment::kKeep;
    return {};
  }

  Status find_footer() {
    if (options_.comments == Treatment::kKeep && options_.totals == Treatment::kKeep) return {};
    footer_ = CELLAR_TRY(Footer::find(*this, options_));
    return {};
  }

  Status rewind() override {
    CELLAR_TRY(lines_.go_to(layout_.first_line));
    rows_.emplace(lines_, layout_.dialect, options_.comments != Treatment::kKeep);
    names_told_ = false;
    for (LeftOut* kind : {&comments_, &units_, &totals_, &headers_}) kind->clear();
    return layout_.has_header ? rows_->next().status() : Status();
  }

  Result<bool> next(Record& record) override {
    CsvRows& rows = *rows_;
    for (;;) {
      if (!CELLAR_TRY(rows.next())) return false;
      if (rows.is_too_long())
        return error("the record at line {} is longer than 1 GiB; is a quote left open?", rows.line());
      record.line = rows.line();
      record.follows_blank = rows.follows_blank();
      record.values = rows.fields();
      while (record.values.size() > names_.size() && is_blank(record.values.back())) record.values.pop_back();
      LeftOut* kind = CELLAR_TRY(left_out_as(rows, record));
      if (kind == nullptr) break;
      kind->add(record.line);
    }
    if (!rows.is_utf8() && !options_.any_bytes) return not_utf8(place(), record.line);
    record.fault = fault_of(rows, record);
    record.has_new_names = record.fault && !std::exchange(names_told_, true);
    if (is_export_ && record.fault) remove_guards(record);
    return true;
  }

  std::optional<size_t> find(std::string_view name) const override { return find_name(names_, name); }

  Status require(std::string_view name) const override {
    if (find(name)) return {};
    if (!options_.header.empty()) return error("--header has no '{}', only {}", printable(name), list_names(names_));
    const bool may_be_unsplit = names_.size() == 1 && names_[0].find(name) != std::string::npos;
    return error("the header, line {}, has no column '{}', only {}; {}", layout_.first_line, printable(name),
                 list_names(names_),
                 may_be_unsplit ? "name the character between the fields with --separator"
                                : "if that is not the header, see --header-line, --header and --separator");
  }

  std::vector<std::string> notes() const override {
    std::vector<std::string> all;
    LeftOut preamble("titles and comments");
    for (const uint64_t line : layout_.preamble) preamble.add(line);
    for (const LeftOut& kind : {preamble, units_, comments_, headers_, totals_}) kind.tell(all);
    if (!renamed_.empty()) all.push_back(renamed_);
    return all;
  }

  char separator() const override { return layout_.dialect.separator; }
  bool is_export() const override { return is_export_; }

 private:
  Status read_names() {
    if (layout_.has_header) {
      CELLAR_TRY(lines_.go_to(layout_.first_line));
      CsvRows rows(lines_, layout_.dialect, false);
      if (!CELLAR_TRY(rows.next()) || rows.is_malformed()) {
        return error("cannot read the header, line {}: a quoted field is not closed properly", layout_.first_line);
      }
      if (!rows.is_utf8() && !options_.any_bytes) return not_utf8(place(), layout_.first_line);
      for (const std::string_view name : rows.fields()) header_.emplace_back(trimmed(name));
      // Spreadsheets pad every line to the widest.
      while (header_.back().empty()) header_.pop_back();
    }
    names_ = options_.header.empty() ? header_ : options_.header;
    is_export_ = is_export_header(names_);
    if (is_export_) {
      for (std::string& name : names_) name = without_formula_guards(name);
    }
    renamed_ = rename_repeats();
    return {};
  }

  // Null for a record.
  Result<LeftOut*> left_out_as(const CsvRows& rows, const Record& record) {
    const std::vector<std::string_view>& values = record.values;
    if (std::find(layout_.units.begin(), layout_.units.end(), record.line) != layout_.units.end()) return &units_;
    if (footer_.totals.contains(record.line)) return &totals_;
    if (footer_.notes.contains(record.line)) return &comments_;
    const auto is_name = [](std::string_view value, const std::string& name) {
      // Files that were joined keep their byte-order marks.
      return trimmed(value.substr(value.starts_with("\xEF\xBB\xBF") ? 3 : 0)) == name;
    };
    if (header_.size() > 1 && std::equal(values.begin(), values.end(), header_.begin(), header_.end(), is_name))
      return &headers_;
    if (!rows.is_marked()) return nullptr;

    const bool fits = values.size() == names_.size();
    if (options_.comments == Treatment::kDrop || (!fits && (rows.is_like_comment() || values.size() == 1)))
      return &comments_;
    if (!rows.is_like_comment()) return nullptr;
    const bool is_padded = values.size() > 1 && std::all_of(values.begin() + 1, values.end(), is_blank);
    if ((is_padded && values.size() > 2) || values[0].starts_with("```")) return &comments_;
    return record_or_not(record.line, "a comment", "comments");
  }

  Status fault_of(const CsvRows& rows, const Record& record) const {
    if (rows.is_malformed()) {
      return error(
          "a quoted field is not closed properly{}; a quote inside one is written twice, unless --quotes text",
          rows.last_line() > record.line ? fmt::format(", so all up to line {} is left out", rows.last_line()) : "");
    }
    if (record.values.size() == names_.size()) return {};
    return error("it has {} and the header has {}{}", counted(record.values.size(), "field"), names_.size(),
                 names_told_ ? "" : "; see --header-line and --separator");
  }

  void remove_guards(Record& record) {
    unguarded_.resize(record.values.size());
    for (size_t i = 0; i < record.values.size(); ++i) {
      if (record.values[i].find('\'') == std::string_view::npos) continue;
      record.values[i] = unguarded_[i] = without_formula_guards(record.values[i]);
    }
  }

  LineReader& lines_;
  CsvOptions options_;
  CsvLayout layout_;
  Footer footer_;
  std::vector<std::string> header_;  // as the file has it
  std::string renamed_;
  bool is_export_ = false;

  // Of the pass at hand.
  std::optional<CsvRows> rows_;
  std::vector<std::string> unguarded_;
  bool names_told_ = false;
  LeftOut comments_{"comments"};
  LeftOut units_{"units"};
  LeftOut totals_{"totals"};
  LeftOut headers_{"repeats of the header"};
};

}  // namespace

Result<std::unique_ptr<RecordSource>> read_csv(LineReader& lines, const CsvOptions& options) {
  CsvLayout layout = CELLAR_TRY(CsvLayout::find(lines, options));
  auto file = std::make_unique<CsvFile>(lines, options, std::move(layout));
  CELLAR_TRY(file->prepare());
  for (const std::string& name : options.wanted) CELLAR_TRY(file->require(name));
  CELLAR_TRY(file->find_footer());
  return std::unique_ptr<RecordSource>(std::move(file));
}

}  // namespace cellar::tools::transfer
