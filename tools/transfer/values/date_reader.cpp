#include "tools/transfer/values/date_reader.h"

#include <algorithm>

#include "base/text.h"
#include "base/trim.h"

namespace cellar::tools::transfer {
namespace {

constexpr size_t kMostKnownDates = 8192;
constexpr int64_t kYearMicros = int64_t{366} * 24 * 60 * 60 * 1'000'000;

bool is_word_byte(char c) { return (to_lower(c) >= 'a' && to_lower(c) <= 'z') || (c & 0x80) != 0; }

// The numbers and words of a date, but for words that say nothing.
std::vector<std::string_view> date_parts(std::string_view text) {
  constexpr std::string_view kFillers[] = {"st", "nd", "rd", "th", "er", "of", "at", "de", "um",
                                           "à",  "t",  "年", "月", "日", "년", "월", "일", "\u00A0"};
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const auto belongs = is_digit(text[0]) ? is_digit : is_word_byte;
    const std::string_view part(text.begin(), std::find_if_not(text.begin(), text.end(), belongs));
    const auto is_part = [&](std::string_view filler) { return same_word(filler, part); };
    if (!part.empty() && std::none_of(std::begin(kFillers), std::end(kFillers), is_part)) parts.push_back(part);
    text.remove_prefix(std::max<size_t>(part.size(), 1));
  }
  return parts;
}

// "2024 Jan 31", with a year of two digits put between 1970 and 2069. Empty if the lengths do not fit.
std::string in_order(std::string_view year, std::string_view month, std::string_view day) {
  if ((year.size() != 2 && year.size() != 4) || day.size() > 2 || (is_digit(month[0]) && month.size() > 2)) return {};
  return fmt::format("{}{} {} {}", year.size() == 4 ? "" : year < "70" ? "20" : "19", year, month, day);
}

}  // namespace

std::optional<int64_t> DateReader::parse(const std::string& pattern, const std::string& text) {
  if (text.empty()) return std::nullopt;
  std::vector<std::string> languages = {"en"};
  if (pattern.find("MMM") != std::string::npos || pattern.starts_with('E')) {
    languages.insert(languages.end(), {"en_GB", "de", "fr", "es", "it", "pt", "nl"});
    if (locale_) languages.insert(languages.begin(), locale_->id);
  }
  for (const std::string& language : languages) {
    auto opened = patterns_.find(language + pattern);
    if (opened == patterns_.end())
      opened = patterns_.emplace(language + pattern, DatePattern::open(pattern, language)).first;
    if (const auto day = opened->second ? opened->second->parse(text) : std::nullopt) return day;
  }
  return std::nullopt;
}

DateReader::Readings DateReader::numeric_readings(const std::vector<std::string_view>& numbers, char separator) {
  const auto day_of = [&](size_t year, size_t month, size_t day) {
    return parse("y M d", in_order(numbers[year], numbers[month], numbers[day]));
  };
  Readings readings{{day_of(2, 1, 0), day_of(2, 0, 1), day_of(0, 1, 2)},
                    fmt::format("{}{}{}", separator, numbers[0].size() == 4, numbers[2].size() == 4)};
  // 31/01/24 is not in 2031 while that is years away.
  auto& [day_first, month_first, year_first] = readings.days;
  const bool is_usual = locale_ && locale_->order == kYearFirst;
  if ((day_first || month_first) && year_first > now_ + kYearMicros && !is_usual) year_first.reset();
  return readings;
}

DateReader::Readings DateReader::readings_of(std::string_view text) {
  std::vector<std::string_view> parts = date_parts(text);
  if (parts.size() == 4) {  // the first may name the day of the week
    if (is_digit(parts[0][0]) || !parse("EEE", std::string(parts[0]))) return {};
    parts.erase(parts.begin());
  }
  if (parts.size() != 3 || !is_digit(parts[2][0])) return {};
  const bool starts_with_word = !is_digit(parts[0][0]);
  if (!starts_with_word && is_digit(parts[1][0])) return numeric_readings(parts, parts[0].data()[parts[0].size()]);
  const std::optional<int64_t> day = parse("y MMM d", starts_with_word       ? in_order(parts[2], parts[0], parts[1])
                                                      : parts[0].size() == 4 ? in_order(parts[0], parts[1], parts[2])
                                                                             : in_order(parts[2], parts[1], parts[0]));
  return {{day, day, day}, "names"};
}

std::optional<int64_t> DateReader::read(std::string_view text) {
  if (known_.size() >= kMostKnownDates) known_.clear();
  const auto [known, is_new] = known_.try_emplace(std::string(text));
  std::optional<int64_t>& day = known->second;
  if (!is_new) return day;

  const Readings readings = readings_of(text);
  bool is_guess = false;
  for (const std::optional<int64_t>& reading : readings.days) {
    if (!day) day = reading;
    is_guess |= reading && reading != day;
  }
  if (!day) return day;
  Habit& habit = habits_[readings.habit];
  for (size_t order = 0; order < habit.possible.size(); ++order)
    habit.possible[order] &= readings.days[order].has_value();
  if (is_guess && habit.order) day = readings.days[*habit.order];
  if (is_guess && !habit.order && habit.guessed.empty()) habit.guessed = trimmed(text);
  return day;
}

Result<bool> DateReader::settle() {
  bool guessed = false;
  for (auto& [name, habit] : habits_) {
    if (habit.guessed.empty()) continue;
    const std::array<bool, 3>& possible = habit.possible;
    if (std::count(possible.begin(), possible.end(), true) == 1) {
      habit.order = static_cast<DateOrder>(std::find(possible.begin(), possible.end(), true) - possible.begin());
    } else if (locale_ && locale_->order && possible[*locale_->order]) {
      habit.order = locale_->order;
    } else if (name.starts_with('.') && possible[kDayFirst] && !possible[kYearFirst]) {
      habit.order = kDayFirst;  // as everywhere that dates have points
    } else {
      return error(
          "the date '{}' could be read in more than one way, and the column's other dates do not settle it; say which "
          "with --locale, such as en-US or en-GB, or --ts-format, such as 'dd/MM/yyyy HH:mm'",
          printable(habit.guessed));
    }
    habit.guessed.clear();
    guessed = true;
  }
  if (guessed) known_.clear();
  return guessed;
}

}  // namespace cellar::tools::transfer
