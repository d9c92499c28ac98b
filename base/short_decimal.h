#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/inline.h"

namespace cellar {

// A number as most are written: an optional minus, and up to 15 digits with perhaps a point among them. Both its digits
// and their divisor are exact doubles, so one division rounds it correctly, in a small part of strtod's time.
struct ShortDecimal {
  CELLAR_INLINE static std::optional<ShortDecimal> parse(std::string_view text) {
    constexpr size_t kLongest = 15;
    const bool is_negative = text.starts_with('-');
    text.remove_prefix(is_negative ? 1 : 0);
    if (text.empty() || text.size() > kLongest || text == ".") return std::nullopt;
    ShortDecimal number;
    for (const char c : text) {
      if (c >= '0' && c <= '9') {
        number.digits = number.digits * 10 + (c - '0');
        number.divisor *= 10;
      } else if (c == '.' && number.is_integer()) {
        number.divisor = 1;
      } else {
        return std::nullopt;
      }
    }
    if (is_negative) number.digits = -number.digits;
    return number;
  }

  bool is_integer() const { return divisor == 0; }
  double value() const {
    return is_integer() ? static_cast<double>(digits) : static_cast<double>(digits) / static_cast<double>(divisor);
  }

  int64_t digits = 0;
  int64_t divisor = 0;  // 0 if it has no point
};

}  // namespace cellar
