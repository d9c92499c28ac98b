#include "tools/transfer/values/date_pattern.h"

#include <unicode/udat.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/text.h"

namespace cellar::tools::transfer {
namespace {

constexpr size_t kLongestTime = 256;

bool is_pattern_letter(char c) { return to_lower(c) >= 'a' && to_lower(c) <= 'z'; }

// A run of one pattern letter, or one character of literal text.
struct PatternPiece {
  char symbol;
  size_t width;  // 0 for literal text
};
using PatternPieces = std::vector<PatternPiece>;

Result<PatternPieces> pieces_of_strftime(std::string_view pattern) {
  constexpr std::pair<char, std::string_view> kFields[] = {
      {'Y', "yyyy"}, {'y', "yy"},   {'m', "MM"},     {'d', "dd"},   {'e', "d"},  {'j', "DDD"},
      {'b', "MMM"},  {'B', "MMMM"}, {'a', "EEE"},    {'A', "EEEE"}, {'H', "HH"}, {'I', "hh"},
      {'M', "mm"},   {'S', "ss"},   {'f', "SSSSSS"}, {'p', "a"},    {'z', "Z"},  {'Z', "z"}};
  PatternPieces pieces;
  for (size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] != '%') {
      pieces.push_back({pattern[at], 0});
      continue;
    }
    at += pattern.substr(at + 1).starts_with('-') ? 2 : 1;
    const char name = at < pattern.size() ? pattern[at] : ' ';
    if (name == 'F' || name == 'T') {
      const PatternPieces parts = CELLAR_TRY(pieces_of_strftime(name == 'F' ? "%Y-%m-%d" : "%H:%M:%S"));
      pieces.insert(pieces.end(), parts.begin(), parts.end());
      continue;
    }
    const auto* field =
        std::find_if(std::begin(kFields), std::end(kFields), [&](auto each) { return each.first == name; });
    if (field == std::end(kFields)) return error("it does not know %{}", printable({&name, 1}));
    pieces.push_back({field->second[0], field->second.size()});
  }
  return pieces;
}

PatternPieces pieces_of_icu(std::string_view pattern) {
  PatternPieces pieces;
  bool quoted = false;
  for (size_t at = 0; at < pattern.size(); ++at) {
    const char c = pattern[at];
    if (c == '\'' && !pattern.substr(at + 1).starts_with('\'')) {
      quoted = !quoted;
    } else if (quoted || !is_pattern_letter(c) || c == 'T') {
      pieces.push_back({c, 0});
      at += c == '\'' ? 1 : 0;
    } else if (!pieces.empty() && pieces.back().symbol == c && pieces.back().width > 0) {
      ++pieces.back().width;
    } else {
      pieces.push_back({c, 1});
    }
  }
  return pieces;
}

// Gives letters the meaning that people intend, where ICU's is another.
Status mend(PatternPieces& pieces) {
  const auto count = [&](std::string_view letters) {
    return std::count_if(pieces.begin(), pieces.end(), [&](PatternPiece piece) {
      return piece.width > 0 && letters.find(piece.symbol) != std::string_view::npos;
    });
  };
  for (size_t i = 0; i < pieces.size(); ++i) {
    auto& [letter, width] = pieces[i];
    if (width == 0) continue;
    if (letter == 'Y' && count("w") == 0) letter = 'y';  // not the year of the week
    if (letter == 'D' && count("M") > 0) letter = 'd';   // not the day of the year
    if (letter == 'h' && count("a") == 0) letter = 'H';  // 12:30 is not after midnight
    if (letter == 'H' && count("a") > 0) letter = 'h';
    // dd takes 1 as well as 01, unless only its width shows where it ends.
    const bool abuts = (i > 0 && pieces[i - 1].width > 0) || (i + 1 < pieces.size() && pieces[i + 1].width > 0);
    if (width == 2 && !abuts && std::string_view("dMHh").find(letter) != std::string_view::npos) width = 1;
  }
  const bool lacks_a_part = (count("d") > 0 && count("ML") == 0) || (count("m") > 0 && count("HhKk") == 0) ||
                            (count("s") > 0 && count("m") == 0) || (count("S") > 0 && count("s") == 0);
  if (count("yYu") != 1) return error("it needs one year, as yyyy");
  if (lacks_a_part || count("M") > 1 || count("m") > 1)
    return error("MM is the month, mm the minute and ss the second");
  return {};
}

std::string icu_pattern(const PatternPieces& pieces) {
  std::string pattern;
  bool quoted = false;
  for (const auto [symbol, width] : pieces) {
    if (symbol == '\'') {
      pattern += "''";
      continue;
    }
    if (const bool quotes = width == 0 && is_pattern_letter(symbol); quotes != std::exchange(quoted, quotes))
      pattern += '\'';
    pattern.append(std::max<size_t>(width, 1), symbol);
  }
  return quoted ? pattern + '\'' : pattern;
}

// ICU stops at milliseconds. This finds the digits that follow those in the text.
int64_t micros_past(int64_t millis, std::string_view text) {
  for (const char mark : {'.', ','}) {
    const size_t at = text.rfind(fmt::format("{}{:03}", mark, millis % 1000));
    if (at == std::string_view::npos) continue;
    int64_t micros = 0;
    for (int64_t i = 4, worth = 100; at + i < text.size() && is_digit(text[at + i]); ++i, worth /= 10) {
      micros += (text[at + i] - '0') * worth;
    }
    return micros;
  }
  return 0;
}

}  // namespace

Result<DatePattern> DatePattern::open(std::string_view pattern, const std::string& locale) {
  const std::u16string units = to_utf16(pattern);
  UErrorCode status = U_ZERO_ERROR;
  DatePattern opened;
  opened.format_ = {udat_open(UDAT_PATTERN, UDAT_PATTERN, (locale + "@calendar=gregorian").c_str(), u"UTC", -1,
                              units.data(), static_cast<int32_t>(units.size()), &status),
                    udat_close};
  if (U_FAILURE(status)) return error("ICU cannot use it ({})", u_errorName(status));
  udat_setLenient(opened.format_.get(), false);
  udat_setBooleanAttribute(opened.format_.get(), UDAT_PARSE_ALLOW_WHITESPACE, true, &status);
  udat_set2DigitYearStart(opened.format_.get(), 0, &status);
  return opened;
}

Result<DatePattern> DatePattern::from_user(std::string_view pattern, const std::string& locale) {
  if (pattern.size() > kLongestTime) return error("it is longer than {} bytes", kLongestTime);
  const bool is_strftime = pattern.find('%') != std::string_view::npos;
  PatternPieces pieces = is_strftime ? CELLAR_TRY(pieces_of_strftime(pattern)) : pieces_of_icu(pattern);
  CELLAR_TRY(mend(pieces));
  DatePattern opened = CELLAR_TRY(open(icu_pattern(pieces), locale));
  opened.has_fraction_ = std::any_of(pieces.begin(), pieces.end(),
                                     [](PatternPiece piece) { return piece.symbol == 'S' && piece.width > 0; });
  return opened;
}

std::optional<int64_t> DatePattern::parse(std::string_view text) const {
  constexpr double kFarthestMillis = 1e15;
  if (text.size() > kLongestTime) return std::nullopt;
  const std::u16string units = to_utf16(text);
  const auto size = static_cast<int32_t>(units.size());
  int32_t end = 0;
  UErrorCode status = U_ZERO_ERROR;
  const UDate time = udat_parse(format_.get(), units.data(), size, &end, &status);
  if (U_FAILURE(status) || end != size || !(std::abs(time) < kFarthestMillis)) return std::nullopt;
  const auto millis = static_cast<int64_t>(time);
  return millis * 1000 + (has_fraction_ ? micros_past(millis, text) : 0);
}

}  // namespace cellar::tools::transfer
