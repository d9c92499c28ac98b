#pragma once

#include <array>
#include <map>
#include <unordered_map>
#include <vector>

#include "tools/transfer/values/date_pattern.h"

namespace cellar::tools::transfer {

// Reads one column's dates, such as 31.01.2024 or Wed, Jan 31st 2024, and learns from all of them whether 01/02/2024
// has the day or the month first.
class DateReader {
 public:
  DateReader(std::optional<Locale> locale, int64_t now) : locale_(std::move(locale)), now_(now) {}

  // The day's start, in microseconds since 1970. Until settle() has been called, it may be a guess.
  std::optional<int64_t> read(std::string_view text);
  // For when all dates have been read. Says whether any was a guess, and fails if one still is.
  Result<bool> settle();

 private:
  // The dates that have the same separator, and years of the same length, are taken to have one order.
  struct Habit {
    std::array<bool, 3> possible{true, true, true};  // for each DateOrder
    std::optional<DateOrder> order;
    std::string guessed;  // the first date that was a guess
  };

  struct Readings {
    std::array<std::optional<int64_t>, 3> days;  // for each DateOrder
    std::string habit;                           // its separator, and the length of its year
  };

  Readings readings_of(std::string_view text);
  Readings numeric_readings(const std::vector<std::string_view>& numbers, char separator);
  std::optional<int64_t> parse(const std::string& pattern, const std::string& text);

  std::optional<Locale> locale_;
  int64_t now_;
  std::map<std::string, Result<DatePattern>> patterns_;  // by language and pattern, opened when first needed
  std::map<std::string, Habit> habits_;
  std::unordered_map<std::string, std::optional<int64_t>> known_;
};

}  // namespace cellar::tools::transfer
