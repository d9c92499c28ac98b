#pragma once

#include "tools/transfer/values/locale.h"

namespace cellar::tools::transfer {

// Reads times by one of ICU's patterns, such as "d MMM y", in the Gregorian calendar and by default in UTC.
class DatePattern {
 public:
  static Result<DatePattern> open(std::string_view pattern, const std::string& locale);
  // For a pattern as people type it: ICU's, strftime's (%d/%m/%Y) or a spreadsheet's (DD/MM/YYYY). One that ICU would
  // follow to a wrong time, such as dd/mm/yyyy, is refused.
  static Result<DatePattern> from_user(std::string_view pattern, const std::string& locale);

  // Microseconds since 1970, if the whole text fits and the day exists.
  std::optional<int64_t> parse(std::string_view text) const;

 private:
  DatePattern() = default;

  std::unique_ptr<void*, void (*)(void**)> format_{nullptr, nullptr};
  bool has_fraction_ = false;
};

}  // namespace cellar::tools::transfer
