#include "tools/transfer/values/number_column.h"

#include <algorithm>
#include <bit>

#include "base/text.h"
#include "base/trim.h"

namespace cellar::tools::transfer {

void NumberColumn::Example::keep(std::string_view value, uint64_t at) {
  constexpr size_t kLongest = 256;
  if (line == 0) *this = {std::string(value.substr(0, kLongest)), at};
}

std::string NumberColumn::Example::show(const NumberContext& context) const {
  return fmt::format("'{}' at {} {}", printable(text), context.place, line);
}

void NumberColumn::add(const Spelling& spelling, std::string_view value, uint64_t line) {
  using Kind = Spelling::Kind;
  if (spelling.is_number()) return add_number(spelling, value, line);
  if (spelling.kind == Kind::kBlank ? value.empty() : is_declared_ && spelling.kind == Kind::kCode) return;
  if (spelling.kind == Kind::kBlank || spelling.kind == Kind::kMissing ||
      (is_declared_ && spelling.kind == Kind::kDash)) {
    return missing_.keep(value, line);
  }
  ++strays_;
  stray_.keep(value, line);
}

void NumberColumn::add_number(const Spelling& spelling, std::string_view value, uint64_t line) {
  const bool is_plain = spelling.kind == Spelling::Kind::kPlain;
  ++numbers_;
  if (!is_plain || spelling.is_padded) styled_.keep(value, line);
  lengths_ |= uint64_t{1} << std::min(spelling.digits, 63);
  odd_signs_ += spelling.has_odd_sign ? 1 : 0;
  has_minus_ |= spelling.is_negative && !spelling.has_odd_sign;
  all_like_addresses_ &= spelling.separators == 3 && spelling.last_separator == '.';
  if (currency_.empty()) currency_ = spelling.currency;
  if (!spelling.currency.empty() && spelling.currency != currency_) other_currency_.keep(value, line);
  if (spelling.separators == 0) {
    (spelling.digits > 3 ? has_long_integer_ : has_short_integer_) = true;
    return;
  }

  for (const DecimalMark mark : {kPoint, kComma}) {
    if (!spelling.fits(mark)) misfit_[mark].keep(value, line);
    has_fraction_[mark] |= spelling.has_fraction(mark);
    most_group_separators_[mark] = std::max(most_group_separators_[mark], spelling.group_separators(mark));
  }
  if (!spelling.is_two_way()) {
    has_point_groups_ |= !spelling.fits(kPoint) && spelling.separators > 1 && value.find('.') != std::string_view::npos;
    return;
  }
  two_way_.keep(value, line);
  if (is_plain) plain_two_way_.keep(value, line);
  has_two_way_comma_ |= spelling.last_separator == ',';
  has_two_way_zero_ |= trimmed(value).ends_with('0');
}

bool NumberColumn::proves(DecimalMark mark) const {
  return strays_ == 0 && !misfit_[mark] && misfit_[mark == kPoint ? kComma : kPoint];
}

// Empty if they are numbers, of one convention and one currency.
std::string NumberColumn::why_not_numbers(const NumberContext& context) const {
  if (stray_) return fmt::format("{} is not a number, or has a leading zero or +", stray_.show(context));
  if (other_currency_) return fmt::format("{} is not in {}", other_currency_.show(context), printable(currency_));
  if (!misfit_[kPoint] || !misfit_[kComma]) return {};
  return fmt::format("{} and {} disagree on the decimal mark", misfit_[kComma].show(context),
                     misfit_[kPoint].show(context));
}

Status NumberColumn::which_mark(const Example& example, const NumberContext& context) const {
  return error(
      "the column '{0}' has {1}, which could be read in more than one way; say --locale en if the decimal mark is a "
      "point, --locale de if it is a comma, or --text '{0}' to store the column as it is written",
      printable(name_), example.show(context));
}

// For a column that can be read with either mark, to different effect.
std::optional<DecimalMark> NumberColumn::mark_of_two_way_values(const NumberContext& context) const {
  const auto [point_is_proven, comma_is_proven] = context.proven;
  const bool is_point_currency = currency_ == "$" || currency_ == "£" || currency_ == "¥" || currency_ == "₹";
  if (!has_two_way_comma_) {
    // 1.200 is a plain number, unless the file comes from where points group thousands. Files with semicolons do, as
    // may 1.200 €, and a program that writes three decimals does not write 970 beside 6.210.
    const bool looks_grouped =
        context.separator == ';' || (!currency_.empty() && !is_point_currency) ||
        ((context.separator != ',' || !currency_.empty()) && has_short_integer_ && has_two_way_zero_);
    if (has_long_integer_ || (!comma_is_proven && (point_is_proven || !looks_grouped))) return kPoint;
    return std::nullopt;
  }
  if (point_is_proven != comma_is_proven) return point_is_proven ? kPoint : kComma;
  if (is_point_currency && context.separator != ';') return kPoint;
  // Where the comma is the decimal mark, spreadsheets put something else between fields.
  constexpr uint64_t kMany = 20;
  const bool looks_grouped = numbers_ >= kMany && has_short_integer_ && has_two_way_zero_ && !has_long_integer_;
  if (context.separator == ',' && (is_declared_ || looks_grouped)) return kPoint;
  return std::nullopt;
}

Result<DecimalMark> NumberColumn::choose_mark(const NumberContext& context) const {
  if (context.locale && !misfit_[*context.locale]) return *context.locale;
  std::optional<DecimalMark> mark = misfit_[kPoint] ? kComma : kPoint;
  if (two_way_ && !misfit_[kPoint] && !misfit_[kComma]) mark = mark_of_two_way_values(context);
  if (!mark) return which_mark(two_way_, context);
  if (*mark == kPoint) return kPoint;
  // What looks like a plain number is altered only where its own column shows that points group thousands.
  if (plain_two_way_ && !has_point_groups_) return which_mark(plain_two_way_, context);
  // Among decimal points, "1,2" is as likely a list.
  if (has_fraction_[kComma] && context.separator == ',' && context.proven[kPoint] && !is_declared_) {
    return which_mark(styled_, context);
  }
  return kComma;
}

// Telephone numbers, addresses and the like have groups or brackets too. Amounts differ from them in having a
// fraction, a currency, a minus or many lengths.
bool NumberColumn::may_be_codes(DecimalMark mark, const NumberContext& context) const {
  if (is_declared_ || has_fraction_[mark] || has_minus_ || !currency_.empty()) return false;
  if (odd_signs_ > 0) return odd_signs_ == numbers_;
  const int separators = most_group_separators_[mark];
  if (separators == 0) return false;
  const int lengths = std::popcount(lengths_);
  return separators == 1 ? lengths < 2 && !context.locale : lengths < 3 || all_like_addresses_;
}

std::string NumberColumn::describe(DecimalMark mark) const {
  std::string changes;
  if (const Example& example = styled_ ? styled_ : plain_two_way_; styled_ || (example && mark == kComma)) {
    std::string room;
    changes = fmt::format("'{}' as {}", printable(example.text),
                          printable(NumberReader().plain(example.text, mark, room).value_or("")));
  }
  if (missing_) changes += fmt::format("{}'{}' as empty", changes.empty() ? "" : ", and ", printable(missing_.text));
  return changes.empty() ? "" : fmt::format("'{}' is stored as plain numbers: {}", printable(name_), changes);
}

Result<NumberColumn::Verdict> NumberColumn::judge(const NumberContext& context) const {
  if (const std::string why = why_not_numbers(context); !why.empty()) {
    if (is_declared_) return error("--number '{}' cannot be followed, since {}", printable(name_), why);
    if (numbers_ <= strays_ || !(styled_ || missing_)) return Verdict();
    return Verdict{.note = fmt::format("'{}' is stored as it is written, since {}", printable(name_), why)};
  }
  if (numbers_ == 0 && !is_declared_) return Verdict();

  const Result<DecimalMark> mark = choose_mark(context);
  if (may_be_codes(mark ? *mark : kPoint, context)) {
    return error("the column '{0}' has {1}, which could be a number or a code; say --number '{0}' or --text '{0}'{2}",
                 printable(name_), (styled_ ? styled_ : two_way_).show(context),
                 two_way_ ? ", or how the file writes numbers, as in --locale en or --locale de" : "");
  }
  if (!mark && context.locale && !is_declared_) {
    return Verdict{.note = fmt::format("'{}' is stored as it is written, since {} does not fit --locale",
                                       printable(name_), misfit_[*context.locale].show(context))};
  }
  if (!mark) return mark.status();
  std::string note = describe(*mark);
  return note.empty() ? Verdict() : Verdict{*mark, std::move(note)};
}

}  // namespace cellar::tools::transfer
