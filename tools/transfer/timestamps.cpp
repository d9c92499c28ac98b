#include "tools/transfer/timestamps.h"

#include <algorithm>
#include <chrono>

#include "base/limits.h"
#include "base/text.h"
#include "base/trim.h"

namespace cellar::tools {
namespace {

constexpr int kMicroDigits = 6;
constexpr int64_t kSecond = 1'000'000;
constexpr int64_t kMinute = 60 * kSecond;
constexpr int64_t kHour = 60 * kMinute;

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
    const std::string_view found = rest_.substr(0, std::min(most, rest_.find_first_not_of("0123456789")));
    rest_.remove_prefix(found.size());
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
  bool matched_all() const { return sound_ && rest_.empty(); }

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

int64_t read_time_of_day(Scanner& in) {
  int64_t time = in.number(1, 2, 23) * kHour;
  in.take(":");
  time += in.number(2, 2, 59) * kMinute;
  if (!in.take(":") && !in.at_digit()) return time;
  time += in.number(2, 2, 60) * kSecond;
  return in.take(".") || in.take(",") ? time + scaled({}, in.digits(), kMicroDigits) : time;
}

int64_t read_offset(Scanner& in) {
  in.take(" ");
  if (in.take("Z")) return 0;
  if (!in.take("UTC")) in.take("GMT");
  const int sign = in.take("+") ? 1 : in.take("-") ? -1 : 0;
  if (sign == 0) return 0;
  const int64_t hours = in.number(2, 2, 23) * kHour;
  return sign * (in.take(":") || in.at_digit() ? hours + in.number(2, 2, 59) * kMinute : hours);
}

std::optional<int64_t> parse_date(std::string_view text) {
  using namespace std::chrono;
  Scanner in(text);
  const year the_year(in.number(4, 4, 9999));
  const std::string_view mark = in.take("-") ? "-" : in.take("/") ? "/" : "";
  const size_t least_digits = mark.empty() ? 2 : 1;
  const month the_month(static_cast<unsigned>(in.number(least_digits, 2, 12)));
  in.require(in.take(mark));
  const year_month_day date(the_year, the_month, day(static_cast<unsigned>(in.number(least_digits, 2, 31))));
  in.require(date.ok());
  int64_t time = int64_t{sys_days(date).time_since_epoch().count()} * 24 * kHour;
  if (in.take("T") || in.take(" ")) time += read_time_of_day(in);
  time -= read_offset(in);
  return in.matched_all() ? std::optional(time) : std::nullopt;
}

Result<int64_t> parse_unchecked(std::string_view text, std::optional<int> unit) {
  Scanner in(text);
  const std::string_view whole = in.digits();
  const std::string_view fraction = in.take(".") ? in.digits() : "";
  const std::optional<int64_t> date = parse_date(text);
  if (whole.empty() || !in.matched_all()) {
    if (date) return *date;
    return error("the time '{}' is neither an ISO date, such as 2024-01-31 08:30:00, nor an epoch number",
                 printable(text));
  }
  if (!unit && date && *date >= 0 && *date <= limits::kTimestamp) {
    return error("the time '{}' could be a date or an epoch number; write the date with hyphens, or say --ts-unit s",
                 text);
  }
  // Spreadsheets count days since 1900, which have five digits from 1927 to 2173.
  if (!unit && whole.size() == 5) {
    return error("the time '{}' looks like a spreadsheet's count of days; save it as YYYY-MM-DD, or say --ts-unit s",
                 printable(text));
  }
  const int by_size = whole.size() <= 11 ? 0 : whole.size() <= 14 ? 3 : whole.size() <= 17 ? 6 : 9;
  return scaled(whole, fraction, kMicroDigits - unit.value_or(by_size));
}

}  // namespace

Result<int> parse_time_unit(std::string_view name) {
  for (int digits = 0; const std::string_view known : {"s", "ms", "us", "ns"}) {
    if (same_word(name, known)) return digits;
    digits += 3;
  }
  return error("--ts-unit takes s, ms, us or ns, not '{}'", printable(name));
}

Result<int64_t> parse_timestamp(std::string_view text, std::optional<int> unit) {
  const int64_t time = CELLAR_TRY(parse_unchecked(trimmed(text), unit));
  if (time >= 0 && time <= limits::kTimestamp) return time;
  return error("the time '{}' is outside the years 1970 to 2255, which timestamps cover", printable(text));
}

}  // namespace cellar::tools
