#include "tools/transfer/csv/footer.h"

#include <algorithm>
#include <cmath>

#include "base/number.h"
#include "base/text.h"
#include "tools/transfer/csv/csv_rows.h"
#include "tools/transfer/values/number_reader.h"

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

// The sums of a file's columns, with either decimal mark: from its start, and from its last subtotal.
class RunningSums {
 public:
  void add(const Record& record) {
    sums_.resize(record.values.size());
    for (size_t column = 0; column < sums_.size(); ++column) {
      for (const DecimalMark mark : {kPoint, kComma}) {
        const double value = read(record.values[column], mark).value_or(0);
        sums_[column].whole[mark] += value;
        sums_[column].part[mark] += value;
      }
    }
  }

  // Whether each number of the row is a sum, as closely as its digits show, and one at least is not 0.
  bool are_in(const Record& record) {
    bool shows_something = false;
    for (size_t column = 0; column < std::min(sums_.size(), record.values.size()); ++column) {
      bool is_number = false;
      bool is_sum = false;
      for (const DecimalMark mark : {kPoint, kComma}) {
        const std::optional<double> value = read(record.values[column], mark);
        if (!value) continue;
        const double tolerance = 0.5 * std::pow(10.0, -decimals_) + 1e-9 * std::abs(*value);
        is_number = true;
        is_sum |= std::min(std::abs(*value - sums_[column].whole[mark]), std::abs(*value - sums_[column].part[mark])) <=
                  tolerance;
        shows_something |= *value != 0;
      }
      if (is_number && !is_sum) return false;
    }
    return shows_something;
  }

  void start_part() {
    for (Sums& sums : sums_) sums.part = {};
  }

 private:
  struct Sums {
    std::array<double, 2> whole{};
    std::array<double, 2> part{};
  };

  std::optional<double> read(std::string_view value, DecimalMark mark) {
    const std::string_view plain = numbers_.plain(value, mark, room_).value_or("");
    decimals_ = static_cast<int>(plain.size() - std::min(plain.find('.'), plain.size() - 1) - 1);
    return plain.empty() ? std::nullopt : parse_double(plain);
  }

  NumberReader numbers_;
  std::string room_;
  int decimals_ = 0;  // of the last number read
  std::vector<Sums> sums_;
};

// One pass over the file. Adding up its columns is slow, so a first pass only looks for rows that need it.
class FooterSurvey {
 public:
  explicit FooterSurvey(bool adds_up) : adds_up_(adds_up) {}

  Status read(RecordSource& source) {
    CELLAR_TRY(source.rewind());
    for (Record record; CELLAR_TRY(source.next(record));) {
      const bool ends_table =
          record.follows_blank || !notes_.empty() || !last_totals_.empty() || first_fields_have_digits_;
      if (records_ > 0 && ends_table && is_prose(record)) {
        notes_.push_back(record.line);
        if (first_fields_have_digits_ && record.fault && record.values.size() > 2 && !has_digit(record.values[0]))
          headings_.push_back(record.line);
        notes_fit_ |= static_cast<bool>(record.fault);
        notes_stand_apart_ |= notes_.size() == 1 && (record.follows_blank || !last_totals_.empty());
      } else if (record.fault) {
        take(record);
      }
    }
    if (!adds_up_ || top_line_ == 0 || records_ < 2) return {};
    const Record top{.values = {top_values_.begin(), top_values_.end()}};
    if (first_fields_have_digits_ || sums_.are_in(top)) sums_found_.insert(top_line_);
    return {};
  }

  bool needs_sums() const { return has_labels_ || last_is_unlabelled_; }

  Result<Footer> judge(const CsvOptions& options) {
    Footer footer;
    if (options.totals != Treatment::kKeep) {
      footer.totals = std::move(sums_found_);
      footer.totals.insert(last_totals_.begin(), last_totals_.end());
      if (last_unlabelled_sum_ != 0) footer.totals.insert(last_unlabelled_sum_);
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
    Label label = label_of(record);
    if (records_ == 0 && top_line_ == 0 && (label == Label::kTotal || label == Label::kMention))
      return keep_top(record);
    if (records_ == 0) label = Label::kNone;
    if (records_ > 1 && label == Label::kNone && stands_among_figures) label = Label::kBlank;
    const bool is_labelled = label == Label::kTotal || label == Label::kMention;
    const bool is_sum = adds_up_ && label != Label::kNone && sums_.are_in(record);
    has_labels_ |= is_labelled;
    last_is_unlabelled_ = label == Label::kBlank;
    last_unlabelled_sum_ = last_is_unlabelled_ && is_sum && records_ > 1 ? record.line : 0;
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
    if (is_labelled && is_sum) return sums_.start_part();
    ++records_;
    if (figures == 0) first_fields_have_digits_ = first_fields_have_digits_ && has_digit(record.values[0]);
    if (!first_fields_have_digits_) headings_.clear();
    if (adds_up_) sums_.add(record);
  }

  // Statistical tables put the total first, so it can be judged only at the end.
  void keep_top(const Record& record) {
    top_line_ = record.line;
    top_values_.assign(record.values.begin(), record.values.end());
    has_labels_ = true;
  }

  bool adds_up_;
  RunningSums sums_;
  uint64_t records_ = 0;
  bool first_fields_have_digits_ = true;
  std::vector<uint64_t> headings_;  // rows of words alone or after a #, while every record's first field has a digit
  bool has_labels_ = false;
  std::set<uint64_t> sums_found_;  // labelled rows whose numbers are sums

  uint64_t top_line_ = 0;  // of a first row that has a label
  std::vector<std::string> top_values_;

  // These describe what has come since the last ordinary record.
  std::vector<uint64_t> last_totals_;  // whatever their numbers are
  uint64_t sure_total_ = 0;            // a label, sums and nothing else
  bool last_is_unlabelled_ = false;
  uint64_t last_unlabelled_sum_ = 0;
  std::vector<uint64_t> notes_;
  bool notes_fit_ = false;  // one has as many fields as a record
  bool notes_stand_apart_ = false;
};

}  // namespace

Result<Footer> Footer::find(RecordSource& source, const CsvOptions& options) {
  if (source.names().size() < 2) return Footer();
  FooterSurvey quick(false);
  CELLAR_TRY(quick.read(source));
  if (!quick.needs_sums() || options.totals == Treatment::kKeep) return quick.judge(options);
  FooterSurvey thorough(true);
  CELLAR_TRY(thorough.read(source));
  return thorough.judge(options);
}

}  // namespace cellar::tools::transfer
