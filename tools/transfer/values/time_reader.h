#pragma once

#include "tools/transfer/values/date_reader.h"

namespace cellar::tools::transfer {

// Reads the column that --ts names.
class TimeReader {
 public:
  // `unit` and `format` are those of --ts-unit and --ts-format, and may be empty. `now` is in microseconds.
  static Result<TimeReader> make(std::string_view unit, std::string_view format, const std::optional<Locale>& locale,
                                 int64_t now);

  // Microseconds since 1970. A time with no zone is in UTC. The failure for digits that are no plausible epoch time is
  // ambiguous().
  Result<int64_t> read(std::string_view text);
  // For when all times have been read. Says whether they must be read again, since the order of day and month was
  // guessed; fails if it is still not known.
  Result<bool> settle() { return dates_.settle(); }

 private:
  TimeReader(const std::optional<Locale>& locale, int64_t now) : dates_(locale, now), now_(now) {}

  Result<int64_t> read_any(std::string_view text);
  Result<int64_t> read_number(std::string_view text, std::string_view whole, std::string_view fraction) const;
  std::optional<int64_t> read_spelled(std::string_view text);

  DateReader dates_;
  int64_t now_;
  std::optional<DatePattern> format_;
  std::optional<int> unit_;  // the digits of a second that a number has: 0 for seconds, 3 for milliseconds
  bool counts_days_ = false;
  std::string date_;
};

}  // namespace cellar::tools::transfer
