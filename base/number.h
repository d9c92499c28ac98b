#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"

// Numbers as text.
namespace cellar {

// Redis's integers: decimal, within 64 bits, with no +, spaces or leading zeros.
std::optional<int64_t> parse_integer(std::string_view text);

// An integer in decimal, without an allocation.
class IntegerText {
 public:
  explicit IntegerText(int64_t value);
  operator std::string_view() const { return {text_, size_}; }

 private:
  char text_[20];
  uint8_t size_;
};

// Redis's doubles, such as scores: what strtod takes, but for NaN, leading space and what is out of range.
std::optional<double> parse_double(std::string_view text);

// The numbers of NUM tests and indexes: an integer of any length if written as one, else the nearest double. They
// compare by exact value.
struct Number {
  // Exact for a double or a 64-bit integer. For a longer integer, the nearest finite double.
  long double value = 0;
  // Only for a longer integer: its digits, with no sign or leading zero. They are borrowed from its text.
  std::string_view digits;

  std::weak_ordering operator<=>(const Number& other) const;
  bool operator==(const Number& other) const { return std::is_eq(*this <=> other); }
};
std::optional<Number> parse_number(std::string_view text);

// Operands and results of INCRBYFLOAT.
std::optional<long double> parse_float(std::string_view text);
std::string format_float(long double value);

// The arithmetic of INCRBY and INCRBYFLOAT, with Redis's errors. A missing value is 0.
Result<int64_t> increment(std::optional<std::string_view> value, int64_t delta);
Result<std::string> increment_float(std::optional<std::string_view> value, long double delta);

Status not_an_integer();
Status not_a_float();

}  // namespace cellar
