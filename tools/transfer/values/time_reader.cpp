#include "tools/transfer/values/time_reader.h"

#include <algorithm>
#include <chrono>

#include "base/limits.h"
#include "base/text.h"
#include "base/trim.h"
#include "tools/transfer/input/ambiguity.h"

namespace cellar::tools::transfer {
namespace {

constexpr int kMicroDigits = 6;
constexpr int64_t kSecond = 1'000'000;
constexpr int64_t kMinute = 60 * kSecond;
constexpr int64_t kHour = 60 * kMinute;
constexpr int64_t kDay = 24 * kHour;
constexpr int64_t kYear = 365 * kDay + 6 * kHour;
constexpr size_t kLongestSpelling = 128;

// Takes pieces off the front of a text, and remembers whether any was missing.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool take(std::string_view word) {
    if (!same_word(rest_.substr(0, word.size()), word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }
  std::string_view digits(size_t most = std::string_view::npos) {
    size_t size = 0;
    while (size < most && size < rest_.size() && is_digit(rest_[size])) ++size;
    const std::string_view found = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return found;
  }
  int number(size_t least_digits, size_t most_digits, int most) {
    const std::string_view found = digits(most_digits);
    int value = 0;
    for (const char digit : found) value = value * 10 + (digit - '0');
    require(found.size() >= least_digits && value <= most);
    return value;
  }
  void require(bool condition) { sound_ = sound_ && condition; }
  bool at_digit() const { return !rest_.empty() && is_digit(rest_.front()); }
  bool is_sound() const { return sound_; }
  bool matched_all() const { return sound_ && rest_.empty(); }
  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
  bool sound_ = true;
};

// whole.fraction times ten to the `shift`, rounded down. It stops growing once it is too large for a timestamp.
int64_t scaled(std::string_view whole, std::string_view fraction, int shift) {
  int64_t value = 0;
  for (int64_t i = 0; i < std::ssize(whole) + shift && value <= limits::kTimestamp; ++i) {
    const auto at = static_cast<size_t>(i);
    const char digit = at < whole.size()                     ? whole[at]
                       : at - whole.size() < fraction.size() ? fraction[at - whole.size()]
                                                             : '0';
    value = value * 10 + (digit - '0');
  }
  return value;
}

int64_t read_clock(Scanner& in) {
  const int hour = in.number(1, 2, 24);
  int64_t time = in.take(":") || in.at_digit() ? in.number(2, 2, 59) * kMinute : 0;
  if (in.take(":") || in.at_digit()) {
    time += in.number(2, 2, 60) * kSecond;
    if (in.take(".") || in.take(",")) time += scaled({}, in.digits(), kMicroDigits);
  }
  in.require(hour < 24 || time == 0);
  if (in.rest().empty()) return time + hour * kHour;
  if (!in.take(" ") && !in.take("\u202F")) in.take("\u00A0");
  const bool is_pm = in.take("PM") || in.take("p.m.");
  if (!is_pm && !in.take("AM") && !in.take("a.m.")) return time + hour * kHour;
  in.require(hour <= 12);
  return time + (hour % 12 + (is_pm ? 12 : 0)) * kHour;
}

int64_t read_zone(Scanner& in) {
  // Names that stand for several zones, such as CST, IST and BST, are left to --ts-format.
  constexpr std::pair<std::string_view, int> kZones[] = {
      {"Z", 0},    {"EST", -5}, {"EDT", -4}, {"CDT", -5}, {"MST", -7}, {"MDT", -6}, {"PST", -8},
      {"PDT", -7}, {"CET", 1},  {"CEST", 2}, {"EET", 2},  {"EEST", 3}, {"JST", 9}};
  in.take(" ");
  if (in.rest().empty()) return 0;
  for (const auto& [name, hours] : kZones) {
    if (in.take(name)) return hours * kHour;
  }
  if (!in.take("UTC")) in.take("GMT");
  const int sign = in.take("+") ? 1 : in.take("-") ? -1 : 0;
  if (sign == 0) return 0;
  const int64_t hours = in.number(1, 2, 23) * kHour;
  return sign * (in.take(":") || in.at_digit() ? hours + in.number(2, 2, 59) * kMinute : hours);
}

// The rest of a date such as 2024-W05-3. A year's first week is the one with 4 January.
std::chrono::sys_days read_week_date(Scanner& in, std::chrono::year the_year) {
  using namespace std::chrono;
  const sys_days fourth(the_year / January / 4);
  const sys_days monday = fourth - (weekday(fourth) - Monday) + weeks(in.number(2, 2, 53) - 1);
  in.require(in.take("-"));
  const int day_of_week = in.number(1, 1, 7);
  in.require(day_of_week > 0 && year_month_day(monday + days(3)).year() == the_year);
  return monday + days(day_of_week - 1);
}

// A date as its year and then a month and a day, a week and a day, or a day of the year.
std::chrono::sys_days read_iso_date(Scanner& in) {
  using namespace std::chrono;
  const year the_year(in.number(4, 4, 9999));
  const std::string_view mark = in.take("-") ? "-" : in.take("/") ? "/" : "";
  if (mark == "-" && in.take("W")) return read_week_date(in, the_year);
  if (mark == "-" && Scanner(in).digits().size() == 3) {
    const sys_days date = sys_days(the_year / January / 1) + days(in.number(3, 3, 366) - 1);
    in.require(year_month_day(date).year() == the_year);
    return date;
  }
  const size_t least_digits = mark.empty() ? 2 : 1;
  const month the_month(static_cast<unsigned>(in.number(least_digits, 2, 12)));
  in.require(in.take(mark));
  const year_month_day date(the_year, the_month, day(static_cast<unsigned>(in.number(least_digits, 2, 31))));
  in.require(date.ok());
  return date.ok() ? sys_days(date) : sys_days();
}

// ISO 8601 is read here and not by ICU, which stops at milliseconds and takes many times as long.
std::optional<int64_t> read_iso(std::string_view text) {
  Scanner in(text);
  int64_t time = int64_t{read_iso_date(in).time_since_epoch().count()} * kDay;
  if (!in.is_sound()) return std::nullopt;
  const bool is_compact = is_digit(text[4]);
  if (in.take("T") || in.take(" ") || (is_compact && in.at_digit())) time += read_clock(in);
  time -= read_zone(in);
  return in.matched_all() ? std::optional(time) : std::nullopt;
}

// Where the hour of a time such as 8:30 or 8 PM starts.
size_t find_clock(std::string_view text) {
  for (size_t at = 0; at < text.size(); ++at) {
    Scanner in(text.substr(at));
    const size_t size = in.digits().size();
    const std::string_view after = trimmed(in.rest());
    const bool is_hour = in.take(":") || same_word(after, "AM") || same_word(after, "PM");
    if (is_hour && (size == 1 || size == 2)) return at;
    at += size;
  }
  return std::string_view::npos;
}

// Some countries write a time as 8.30, and files' names have _08-30-00. Gives the text with colons, if it ends so.
std::optional<std::string> with_colons(std::string_view text) {
  const size_t gap = text.find_last_of(" _T");
  if (gap == std::string_view::npos) return std::nullopt;
  Scanner in(text.substr(gap + 1));
  in.number(1, 2, 24);
  const char mark = in.rest().starts_with('.') ? '.' : '-';
  int parts = 1;
  for (; in.take({&mark, 1}); ++parts) in.number(2, 2, 60);
  // In 08-05, the 05 could be an offset.
  if (!in.matched_all() || parts > 3 || parts < (mark == '.' ? 2 : 3)) return std::nullopt;
  std::string clock(text.substr(gap + 1));
  std::replace(clock.begin(), clock.end(), mark, ':');
  return fmt::format("{} {}", text.substr(0, gap), clock);
}

bool has_ambiguous_zone(std::string_view text) {
  const std::vector<std::string_view> words = split(text, " ");
  return std::any_of(words.begin(), words.end(), [](std::string_view word) {
    return word == "CST" || word == "IST" || word == "BST" || word == "AST";
  });
}

// After an offset, programs name the zone again: (CET), [Europe/Paris] or CET.
std::string_view without_zone_name(std::string_view rest) {
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  rest = trimmed(rest.substr(0, rest.find_first_of("([")));
  return std::all_of(rest.begin(), rest.end(), is_capital) ? "" : rest;
}

// Spreadsheets count days from 30 December 1899. They keep milliseconds, so the rest is an error of rounding.
int64_t from_day_count(std::string_view whole, std::string_view fraction) {
  constexpr int64_t kDaysBefore1970 = 25569;
  constexpr int kDigits = 11;
  constexpr int64_t kWholeDay = 100'000'000'000;
  const int64_t millis = (scaled({}, fraction, kDigits) * (kDay / 1000) + kWholeDay / 2) / kWholeDay;
  return (std::min<int64_t>(scaled(whole, {}, 0), 1'000'000) - kDaysBefore1970) * kDay + millis * 1000;
}

}  // namespace

Result<TimeReader> TimeReader::make(std::string_view unit, std::string_view format, const std::optional<Locale>& locale,
                                    int64_t now) {
  TimeReader reader(locale, now);
  if (!unit.empty() && !format.empty()) return error("give --ts-unit or --ts-format, not both");
  if (!format.empty()) {
    Result<DatePattern> pattern = DatePattern::from_user(format, locale ? locale->id : "en");
    if (!pattern) {
      return error("--ts-format takes a pattern such as 'dd/MM/yyyy HH:mm', and cannot use '{}': {}", printable(format),
                   pattern.status().message());
    }
    reader.format_ = std::move(*pattern);
  }
  for (int digits = 0; const std::string_view known : {"s", "ms", "us", "ns"}) {
    if (same_word(unit, known)) reader.unit_ = digits;
    digits += 3;
  }
  reader.counts_days_ = same_word(unit, "excel");
  if (!unit.empty() && !reader.unit_ && !reader.counts_days_) {
    return error("--ts-unit takes s, ms, us, ns or excel, not '{}'", printable(unit));
  }
  return reader;
}

Result<int64_t> TimeReader::read_number(std::string_view text, std::string_view whole,
                                        std::string_view fraction) const {
  if (counts_days_) return from_day_count(whole, fraction);
  if (unit_) return scaled(whole, fraction, kMicroDigits - *unit_);

  const size_t size = whole.size();
  const int64_t epoch = scaled(whole, fraction, kMicroDigits - (size <= 11 ? 0 : size <= 14 ? 3 : size <= 17 ? 6 : 9));
  // Digits may instead be a date with nothing between its parts. With an hour or a minute, its year may have two digits
  // or four, so only a whole day or a whole second is read as one.
  std::optional<int64_t> date;
  if (size == 8 || size == 12 || size == 14) date = read_iso(text);
  if (size == 10) date = read_iso(fmt::format("{}00", whole));
  const bool is_date = date && *date >= 0 && *date <= limits::kTimestamp;
  if (is_date && (size == 8 || size == 14)) return *date;
  if (!is_date && epoch >= 10 * kYear && epoch <= now_ + 10 * kYear) return epoch;
  return ambiguous(error(
      "the time '{}' {}; name its unit with --ts-unit (s, ms, us, ns, or excel for a spreadsheet's count of days), or "
      "its pattern with --ts-format, such as yyyyMMddHHmm",
      printable(text), is_date ? "could be a date or an epoch time" : "is no plausible epoch time"));
}

std::optional<int64_t> TimeReader::read_spelled(std::string_view text) {
  if (text.size() > kLongestSpelling) return std::nullopt;
  const size_t clock = find_clock(text);
  date_ = text.substr(0, clock);
  int64_t time = 0;
  if (clock != std::string_view::npos) {
    Scanner in(text.substr(clock));
    time = read_clock(in);
    const bool has_offset = in.rest().find_first_of("+-") < in.rest().find_first_of("([");
    time -= read_zone(in);
    if (!in.is_sound()) return std::nullopt;
    // The year or the whole date may follow.
    date_.append(" ").append(has_offset ? without_zone_name(in.rest()) : in.rest());
  }
  const std::optional<int64_t> day = dates_.read(date_);
  return day ? std::optional(*day + time) : std::nullopt;
}

Result<int64_t> TimeReader::read_any(std::string_view text) {
  if (text.empty()) return error("its time is empty");
  if (format_) {
    if (const auto time = format_->parse(text)) return *time;
    return error("the time '{}' does not fit --ts-format, or does not exist", printable(text));
  }
  Scanner in(text);
  const std::string_view whole = in.digits();
  const std::string_view fraction = in.take(".") || in.take(",") ? in.digits() : "";
  if (!whole.empty() && in.matched_all()) return read_number(text, whole, fraction);
  if (const auto time = read_iso(text)) return *time;
  if (const auto time = read_spelled(text)) return *time;
  if (const std::optional<std::string> respelt = with_colons(text)) {
    if (const auto time = read_iso(*respelt)) return *time;
    if (const auto time = read_spelled(*respelt)) return *time;
  }
  if (has_ambiguous_zone(text)) {
    return ambiguous(error(
        "the zone of the time '{}' has several meanings; give --ts-format, such as 'yyyy-MM-dd HH:mm:ss z', and the "
        "--locale of its country, such as en-US, en-GB or en-IN",
        printable(text)));
  }
  return error("the time '{}' does not exist, or needs its pattern given with --ts-format", printable(text));
}

Result<int64_t> TimeReader::read(std::string_view text) {
  const int64_t time = CELLAR_TRY(read_any(trimmed(text)));
  if (time >= 0 && time <= limits::kTimestamp) return time;
  return error("the time '{}' is outside the years 1970 to 2255, which timestamps cover", printable(text));
}

}  // namespace cellar::tools::transfer
