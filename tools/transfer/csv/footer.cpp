#include "tools/transfer/csv/footer.h"

#include <algorithm>

#include "base/text.h"
#include "tools/transfer/csv/csv_rows.h"
#include "tools/transfer/csv/unlabelled_totals.h"

namespace cellar::tools::transfer {
namespace {

// What a row's first value says.
enum class Label : uint8_t {
  kNone,
  kTotal,    // Grand Total
  kMention,  // France Total, All, or Total Recall
  kBlank,    // its first field is empty, or is a word among identifiers or dates
};

Label label_of(const Record& record) {
  constexpr std::string_view kWords[] = {
      "total",         "totals",         "grand total",   "subtotal", "sub-total", "sum",    "average",
      "summe",         "gesamtsumme",    "gesamt",        "totaal",   "totale",    "totalt", "suma",
      "total général", "Итого",          "Всего",         "合計",     "合计",      "总计",   "합계",
      "insgesamt",     "gesamtergebnis", "zwischensumme", "somme",    "razem",     "celkem", "yhteensä"};
  constexpr size_t kLongestLabel = 80;
  const auto first = std::find_if_not(record.values.begin(), record.values.end(), is_blank);
  if (first == record.values.end()) return Label::kNone;
  const Label otherwise = first == record.values.begin() ? Label::kNone : Label::kBlank;
  std::string_view text = trimmed(*first);
  if (text.size() > kLongestLabel || (is_digit(text[0]) && is_digit(text.back()))) return otherwise;
  if (text.ends_with(':')) text.remove_suffix(1);
  for (const std::string_view word : kWords) {
    if (same_word(word, text)) return Label::kTotal;
  }
  constexpr size_t kSize = std::string_view("total ").size();
  if (same_word(text, "all") || same_word(text, "overall")) return Label::kMention;
  const bool mentions = text.size() > kSize && (same_word(text.substr(0, kSize), "total ") ||
                                                same_word(text.substr(text.size() - kSize), " total"));
  return mentions ? Label::kMention : otherwise;
}

bool has_digit(std::string_view text) { return std::any_of(text.begin(), text.end(), is_digit); }

// Whether the row is only words, in its first field.
bool is_prose(const Record& record) {
  if (record.values.empty() || !std::all_of(record.values.begin() + 1, record.values.end(), is_blank)) return false;
  const std::string_view text = trimmed(record.values[0]);
  return text.find(' ') != std::string_view::npos && !is_digit(text[0]);
}

// Such as #checked, which could also be a colour or a tag.
bool has_hash(const Record& record) { return record.values[0].starts_with('#'); }

// Whether a row could be a total that has a label in any language: it has no date or code, as a record may.
bool may_be_total(const Record& record, const std::vector<Figure>& figures, bool has_free_label) {
  const auto with_digits = std::count_if(record.values.begin(), record.values.end(), has_digit);
  const bool label_has_digit = has_digit(record.values[0]) && (figures.empty() || figures[0].column > 0);
  if (label_has_digit && !has_free_label) return false;
  return with_digits <= std::ssize(figures) + (label_has_digit ? 1 : 0);
}

// One pass over the file.
class FooterSurvey {
 public:
  Status read(RecordSource& source) {
    CELLAR_TRY(source.rewind());
    for (Record record; CELLAR_TRY(source.next(record));) {
      const bool follows_total = !last_totals_.empty() || unlabelled_.ends_with_one();
      const bool ends_table = record.follows_blank || !notes_.empty() || follows_total || first_fields_have_digits_;
      if (records_ > 0 && ends_table && is_prose(record)) {
        notes_.push_back(record.line);
        if (first_fields_have_digits_ && record.fault && record.values.size() > 2 && !has_digit(record.values[0]))
          headings_.push_back(record.line);
        notes_fit_ |= static_cast<bool>(record.fault);
        notes_stand_apart_ |= notes_.size() == 1 && (record.follows_blank || follows_total);
      } else if (record.fault) {
        take(record);
      }
    }
    if (top_line_ != 0 && records_ >= 2 &&
        (first_fields_have_digits_ || whole_.match(top_figures_) != ColumnSums::kNone))
      sums_found_.insert(top_line_);
    sums_found_.merge(unlabelled_.lines(first_may_be_total_[first_fields_have_digits_ ? 0 : 1]));
    if (last_blank_sum_ != 0) sums_found_.insert(last_blank_sum_);
    return {};
  }

  Result<Footer> judge(const CsvOptions& options) {
    Footer footer;
    if (options.totals != Treatment::kKeep) {
      footer.totals = std::move(sums_found_);
      footer.totals.insert(last_totals_.begin(), last_totals_.end());
      const bool is_sure =
          footer.totals.empty() || (footer.totals.size() == 1 && *footer.totals.begin() == sure_total_);
      if (!is_sure && options.totals == Treatment::kJudge)
        return record_or_not(*footer.totals.begin(), "a total", "totals");
    }
    if (!headings_.empty() && options.comments != Treatment::kKeep) {
      if (options.comments == Treatment::kJudge) return record_or_not(headings_[0], "a title or a note", "comments");
      footer.notes.insert(headings_.begin(), headings_.end());
    }
    // Notes that have too few fields for records are left out if they stand apart, and are otherwise refused.
    if (notes_.empty() || options.comments == Treatment::kKeep) return footer;
    if (notes_fit_ && options.comments == Treatment::kJudge) return record_or_not(notes_[0], "a note", "comments");
    if (notes_stand_apart_ || options.comments == Treatment::kDrop) footer.notes.insert(notes_.begin(), notes_.end());
    return footer;
  }

 private:
  void take(const Record& record) {
    const bool stands_among_figures = first_fields_have_digits_ && !has_digit(record.values[0]);
    if (records_ > 0 && stands_among_figures && has_hash(record)) return headings_.push_back(record.line);
    const std::vector<Figure>& numbers = figure_reader_.read(record);
    Label label = label_of(record);
    const bool is_first = records_ == 0 && top_line_ == 0;
    if (is_first) first_may_be_total_ = {may_be_total(record, numbers, false), may_be_total(record, numbers, true)};
    const bool is_labelled = label == Label::kTotal || label == Label::kMention;
    const bool is_unknown = label == Label::kBlank || may_be_total(record, numbers, !first_fields_have_digits_);
    using Look = UnlabelledTotals::Look;
    unlabelled_.add(record, numbers, is_labelled ? Look::kLabelled : (is_unknown ? Look::kUnknown : Look::kRecord));
    if (is_first && is_labelled) {
      // Statistical tables put the total first, so it can be judged only at the end.
      top_line_ = record.line;
      top_figures_ = numbers;
      return;
    }
    if (records_ == 0) label = Label::kNone;
    if (records_ > 1 && label == Label::kNone && stands_among_figures) label = Label::kBlank;
    const bool is_sum = label != Label::kNone &&
                        std::max(whole_.match(numbers), whole_.match(numbers, before_part_)) != ColumnSums::kNone;
    last_blank_sum_ = label == Label::kBlank && is_sum && records_ > 1 ? record.line : 0;
    if (is_labelled && is_sum) sums_found_.insert(record.line);
    // Among identifiers or dates, any label that speaks of a total stands out.
    const bool stands_out = label == Label::kTotal || (label == Label::kMention && first_fields_have_digits_);
    const auto figures = stands_out ? std::count_if(record.values.begin(), record.values.end(), has_digit) : 0;
    if (figures > 0) {
      last_totals_.push_back(record.line);
      const auto blanks = std::count_if(record.values.begin(), record.values.end(), is_blank);
      if (is_sum && 1 + figures + blanks == std::ssize(record.values)) sure_total_ = record.line;
    } else {
      last_totals_.clear();
      notes_.clear();
      notes_fit_ = notes_stand_apart_ = false;
      sure_total_ = 0;
    }
    if (is_labelled && is_sum) {
      before_part_ = whole_;
      return;
    }
    ++records_;
    if (figures == 0) first_fields_have_digits_ = first_fields_have_digits_ && has_digit(record.values[0]);
    if (!first_fields_have_digits_) headings_.clear();
    whole_.add(numbers);
  }

  FigureReader figure_reader_;
  UnlabelledTotals unlabelled_;
  std::array<bool, 2> first_may_be_total_ = {};  // if a digit in a label is an identifier's, and if it is not
  ColumnSums whole_;                             // without the totals and subtotals that have a label
  ColumnSums before_part_;                       // as far as the last of those
  uint64_t records_ = 0;
  bool first_fields_have_digits_ = true;
  std::vector<uint64_t> headings_;  // rows of words alone or after a #, while every record's first field has a digit
  std::set<uint64_t> sums_found_;   // rows whose numbers are sums

  uint64_t top_line_ = 0;  // of a first row that has a label
  std::vector<Figure> top_figures_;
  uint64_t last_blank_sum_ = 0;  // the last row's line, if it has sums and its label is Label::kBlank

  // These describe what has come since the last ordinary record.
  std::vector<uint64_t> last_totals_;  // whatever their numbers are
  uint64_t sure_total_ = 0;            // a label, sums and nothing else
  std::vector<uint64_t> notes_;
  bool notes_fit_ = false;  // one has as many fields as a record
  bool notes_stand_apart_ = false;
};

}  // namespace

Result<Footer> Footer::find(RecordSource& source, const CsvOptions& options) {
  if (source.names().size() < 2) return Footer();
  FooterSurvey survey;
  CELLAR_TRY(survey.read(source));
  return survey.judge(options);
}

}  // namespace cellar::tools::transfer
