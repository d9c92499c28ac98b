#include "tools/transfer/values/number_reader.h"

#include <unicode/uchar.h>
#include <unicode/unum.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "base/trim.h"

namespace cellar::tools::transfer {
namespace {

constexpr size_t kLongestStyled = 80;
constexpr size_t kMostShapes = 2048;

size_t count_digits(std::string_view text, size_t from) {
  size_t end = from;
  while (end < text.size() && is_digit(text[end])) ++end;
  return end - from;
}

// Nothing unless the text is digits, with at most a sign, a decimal point and an exponent.
std::optional<Spelling> read_plain(std::string_view text) {
  const size_t start = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  const size_t whole = count_digits(text, start);
  size_t at = start + whole;
  const bool has_point = at < text.size() && text[at] == '.';
  const size_t fraction = has_point ? count_digits(text, ++at) : 0;
  at += fraction;
  if (whole + fraction == 0) return std::nullopt;
  const bool has_exponent = at < text.size();
  if (has_exponent) {
    if (to_lower(text[at++]) != 'e') return std::nullopt;
    if (at < text.size() && (text[at] == '-' || text[at] == '+')) ++at;
    if (at == text.size() || at + count_digits(text, at) != text.size()) return std::nullopt;
  }
  if (text[0] == '+' || (whole > 1 && text[start] == '0')) return Spelling{.kind = Spelling::Kind::kCode};

  const auto digits = static_cast<int>(whole + fraction);
  const bool may_be_groups = whole >= 1 && whole <= 3 && fraction == 3 && text[start] != '0' && !has_exponent;
  return Spelling{
      .kind = Spelling::Kind::kPlain,
      .digits = digits,
      .whole_digits = {static_cast<int>(whole), !has_point || may_be_groups ? digits : Spelling::kUnreadable},
      .separators = has_point ? 1 : 0,
      .last_separator = has_point ? '.' : '\0',
      .is_negative = text[0] == '-'};
}

bool means_missing(std::string_view text) {
  constexpr std::string_view kWords[] = {"null", "n/a", "na", "#n/a", "n.a.", "nan", "none", "nil", "\\N"};
  return std::any_of(std::begin(kWords), std::end(kWords),
                     [&](std::string_view word) { return same_word(word, text); });
}

UChar32 take_character(std::string_view& text) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  int32_t size = 0;
  UChar32 c = 0;
  U8_NEXT_OR_FFFD(bytes, size, static_cast<int32_t>(text.size()), c);
  text.remove_prefix(size);
  return c;
}

// The ASCII character that does the same job in a number, or 0.
char ascii_counterpart(UChar32 c) {
  if (u_isdigit(c)) return static_cast<char>('0' + u_charDigitValue(c));
  if (u_isUWhiteSpace(c)) return ' ';
  if (u_hasBinaryProperty(c, UCHAR_DASH)) return '-';
  if (c == u'’') return '\'';
  constexpr UChar32 kToFullWidth = u'．' - u'.';
  return c >= u'（' && c <= u'．' ? static_cast<char>(c - kToFullWidth) : '\0';
}

// A symbol such as € or R$. Of currencies in letters, only those count that are not also common words or codes.
bool is_currency(std::string_view text, bool stands_apart) {
  constexpr std::string_view kInLetters[] = {
      "USD", "EUR", "GBP", "CHF", "JPY", "CNY", "CAD", "AUD", "NZD", "SEK", "NOK", "DKK", "PLN", "CZK",  "HUF", "INR",
      "BRL", "MXN", "ZAR", "KRW", "HKD", "SGD", "RUB", "kr",  "kr.", "zł",  "Kč",  "Ft",  "lei", "руб.", "円",  "元"};
  if (std::find(std::begin(kInLetters), std::end(kInLetters), text) != std::end(kInLetters)) return stands_apart;
  for (int i = 0; i < 2 && text.size() > 1 && text[0] >= 'A' && text[0] <= 'Z'; ++i) text.remove_prefix(1);
  return u_charType(take_character(text)) == U_CURRENCY_SYMBOL && text.empty();
}

// Takes the mark off either end of an affix.
bool take_mark(std::string_view& affix, char mark) {
  const bool found = affix.starts_with(mark) || affix.ends_with(mark);
  if (found) affix = trimmed(affix.substr(affix.starts_with(mark) ? 1 : 0, affix.size() - 1));
  return found;
}

// Reads the sign and the currency, and says whether there is nothing else.
bool read_affixes(std::string_view prefix, std::string_view suffix, Spelling& spelling) {
  const bool prefix_stands_apart = prefix.find(' ') != std::string_view::npos;
  prefix = trimmed(prefix);
  suffix = trimmed(suffix);
  if (take_mark(prefix, '(')) {
    if (!take_mark(suffix, ')')) return false;
    spelling.has_odd_sign = true;
  } else if (take_mark(prefix, '+')) {
    spelling.kind = Spelling::Kind::kCode;
  } else {
    spelling.is_negative = take_mark(prefix, '-');
    spelling.has_odd_sign = !spelling.is_negative && take_mark(suffix, '-');
  }
  spelling.is_negative = spelling.is_negative || spelling.has_odd_sign;
  spelling.currency = prefix.empty() ? suffix : prefix;
  if (!prefix.empty() && !suffix.empty()) return false;
  return spelling.currency.empty() || is_currency(spelling.currency, prefix.empty() || prefix_stands_apart);
}

// For a shape with no digits. Accountants write zero as a currency and a dash.
Spelling read_without_digits(std::string_view shape) {
  if (shape.empty()) return {.kind = Spelling::Kind::kBlank};
  if (!take_mark(shape, '-')) return {};
  if (shape.empty()) return {.kind = Spelling::Kind::kDash};
  if (!is_currency(shape, true)) return {};
  return {.kind = Spelling::Kind::kStyled, .whole_digits = {0, 0}, .currency = shape};
}

}  // namespace

// In a shape every digit is 1, but for a first digit of 0. False if the value is plainly no number.
bool NumberReader::take_shape(std::string_view value) {
  constexpr int kMostLetters = 4;
  if (value.size() > kLongestStyled) return false;
  shape_.clear();
  digits_.clear();
  for (int letters = 0; !value.empty();) {
    const std::string_view rest = value;
    const UChar32 c = take_character(value);
    const char ascii = c < 0x80 ? static_cast<char>(c) : ascii_counterpart(c);
    if (is_digit(ascii)) {
      shape_ += digits_.empty() && ascii == '0' ? '0' : '1';
      digits_ += ascii;
    } else if (ascii != '\0') {
      if (ascii == ':' || ascii == '/' || (ascii >= 'A' && ++letters > kMostLetters)) return false;
      shape_ += ascii;
    } else if (!u_hasBinaryProperty(c, UCHAR_BIDI_CONTROL)) {
      shape_ += rest.substr(0, rest.size() - value.size());
    }
  }
  return true;
}

// `body` is digits and the separators among them.
void NumberReader::read_digits(std::string_view body, Spelling& spelling) {
  if (grammars_.empty()) {
    // Besides its own separator of groups, each takes spaces and apostrophes. India's groups are 12,34,567.
    for (const auto& [mark, locale] : {std::pair{kPoint, "en"}, {kPoint, "en_IN"}, {kComma, "de"}}) {
      UErrorCode status = U_ZERO_ERROR;
      grammars_.push_back({mark, {unum_open(UNUM_DECIMAL, nullptr, 0, locale, nullptr, &status), unum_close}});
      CELLAR_ASSERT(U_SUCCESS(status));
    }
  }
  for (const char c : body) {
    ++(is_digit(c) ? spelling.digits : spelling.separators);
    if (!is_digit(c)) spelling.last_separator = c;
  }
  std::u16string ones = to_utf16(body);
  std::replace(ones.begin(), ones.end(), u'0', u'1');
  bool has_leading_zero = false;
  for (const Grammar& grammar : grammars_) {
    int32_t end = 0;
    UErrorCode status = U_ZERO_ERROR;
    const auto size = static_cast<int32_t>(ones.size());
    const double number = unum_parseDouble(grammar.format.get(), ones.data(), size, &end, &status);
    if (U_FAILURE(status) || end != size) continue;
    const int whole = number < 1 ? 0 : static_cast<int>(std::log10(number)) + 1;
    if (whole > 1 && body.starts_with('0')) {
      has_leading_zero = true;
    } else {
      spelling.whole_digits[grammar.mark] = whole;
    }
  }
  if (spelling.fits(kPoint) || spelling.fits(kComma)) return;
  spelling.kind = has_leading_zero ? Spelling::Kind::kCode : Spelling::Kind::kText;
}

Spelling NumberReader::read_shape(std::string_view shape) {
  size_t start = shape.find_first_of("01");
  if (start == std::string_view::npos) return read_without_digits(shape);
  const bool follows_mark = start > 0 && (shape[start - 1] == '.' || shape[start - 1] == ',');
  if (follows_mark && (start == 1 || shape[start - 2] < 'A')) --start;  // as in $.50, but not kr.50
  const size_t end = shape.find_last_of("01") + 1;
  Spelling spelling{.kind = Spelling::Kind::kStyled};
  if (!read_affixes(shape.substr(0, start), shape.substr(end), spelling)) return {};

  std::string_view body = shape.substr(start, end - start);
  if (const size_t letter = body.find_first_of("eE"); letter != std::string_view::npos) {
    const std::string_view exponent = body.substr(letter + 1);
    if (exponent[0] != '+' && exponent[0] != '-') return {};
    if (count_digits(exponent, 1) + 1 != exponent.size()) return {};
    spelling.exponent_sign = exponent[0];
    body = body.substr(0, letter);
  }
  if (body.find_first_not_of("01.,' ") != std::string_view::npos || !is_digit(body.back())) return {};
  read_digits(body, spelling);
  return spelling;
}

Spelling NumberReader::read(std::string_view value) {
  const std::string_view text = trimmed(value);
  if (text.empty()) return {.kind = Spelling::Kind::kBlank};
  if (std::optional<Spelling> spelling = read_plain(text)) {
    spelling->is_padded = text.size() < value.size();
    return *spelling;
  }
  if (means_missing(text)) return {.kind = Spelling::Kind::kMissing};
  if (!take_shape(text)) return {};
  if (by_shape_.size() >= kMostShapes) by_shape_.clear();
  const auto [known, is_new] = by_shape_.try_emplace(shape_);
  if (is_new) known->second = read_shape(trimmed(known->first));
  return known->second;
}

std::optional<std::string_view> NumberReader::plain(std::string_view value, DecimalMark mark, std::string& room) {
  using Kind = Spelling::Kind;
  const Spelling spelling = read(value);
  if (spelling.kind == Kind::kCode) return value;
  if (spelling.kind == Kind::kBlank || spelling.kind == Kind::kMissing || spelling.kind == Kind::kDash) return "";
  if (spelling.kind == Kind::kText || !spelling.fits(mark)) return std::nullopt;
  if (spelling.kind == Kind::kPlain) {
    if (mark == kPoint || spelling.separators == 0) return trimmed(value);
    std::erase(room.assign(trimmed(value)), '.');
    return room;
  }
  const std::string_view digits = std::string_view(digits_).substr(0, spelling.digits);
  const auto whole = static_cast<size_t>(spelling.whole_digits[mark]);
  room = spelling.is_negative && digits.find_first_not_of('0') != std::string_view::npos ? "-" : "";
  room += whole == 0 ? "0" : digits.substr(0, whole);
  if (whole < digits.size()) room.append(".").append(digits.substr(whole));
  if (spelling.exponent_sign != '\0') room.append("E").append(1, spelling.exponent_sign).append(digits_, digits.size());
  return room;
}

}  // namespace cellar::tools::transfer
