#pragma once

#include <cstdint>

#include "base/status.h"

namespace cellar::tools::transfer {

// What stands before a number's fraction. Both enumerations are used as indexes.
enum DecimalMark : uint8_t { kPoint, kComma };
enum DateOrder : uint8_t { kDayFirst, kMonthFirst, kYearFirst };

// How people somewhere write numbers and dates, as ICU knows it.
struct Locale {
  // From a name such as de, en-GB or fr_FR.UTF-8.
  static Result<Locale> find(const std::string& name);

  std::string id;
  DecimalMark mark = kPoint;
  std::optional<DateOrder> order;  // English has none without a country
};

// Text as ICU's functions take it. Bytes that are not UTF-8 become replacement characters.
std::u16string to_utf16(std::string_view text);

}  // namespace cellar::tools::transfer
