#include "base/number.h"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "base/c_locale.h"
#include "base/limits.h"
#include "base/short_decimal.h"
#include "base/text.h"

namespace cellar {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64);

constexpr size_t kFloatText = 5 * limits::kKiB;  // Redis's limit; the largest long double has 4,933 digits

std::optional<int64_t> whole_integer(std::string_view text) {
  int64_t value = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  if (failure != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

template <typename Float>
std::optional<Float> whole_float(std::string_view text, Float (*convert)(const char*, char**, locale_t)) {
  if (text.empty() || std::isspace(static_cast<unsigned char>(text[0]))) return std::nullopt;
  const std::string terminated(text);
  char* end = nullptr;
  errno = 0;
  const Float value = convert(terminated.c_str(), &end, c_locale());
  const bool out_of_range = errno == ERANGE && (std::isinf(value) || value == 0);
  if (end != terminated.c_str() + text.size() || out_of_range || std::isnan(value)) return std::nullopt;
  return value;
}

// `digits` are those of an integer that does not fit 64 bits.
Number long_integer(bool negative, std::string_view digits) {
  digits.remove_prefix(digits.find_first_not_of('0'));
  double size = std::numeric_limits<double>::max();  // from_chars leaves this if the integer is larger still
  std::from_chars(digits.begin(), digits.end(), size);
  return {negative ? -size : size, digits};
}

}  // namespace

std::optional<int64_t> parse_integer(std::string_view text) {
  if (text.size() > 1 && (text[0] == '0' || text.starts_with("-0"))) return std::nullopt;
  return whole_integer(text);
}

std::weak_ordering Number::operator<=>(const Number& other) const {
  if (value != other.value) return value < other.value ? std::weak_ordering::less : std::weak_ordering::greater;
  if (digits.empty() && other.digits.empty()) return std::weak_ordering::equivalent;
  // One is a long integer, so the value that they share is a double too large to have a fraction.
  char text[std::numeric_limits<double>::max_exponent10 + 1];
  const double size = std::fabs(static_cast<double>(value));
  const std::string_view shared(text, std::to_chars(text, std::end(text), size, std::chars_format::fixed, 0).ptr);
  const auto magnitude = [&](const Number& number) {
    const std::string_view exact = number.digits.empty() ? shared : number.digits;
    return std::pair(exact.size(), exact);
  };
  return value > 0 ? magnitude(*this) <=> magnitude(other) : magnitude(other) <=> magnitude(*this);
}

std::optional<Number> parse_number(std::string_view text) {
  if (const std::optional<ShortDecimal> decimal = ShortDecimal::parse(text)) return Number{decimal->value()};
  const bool negative = text.starts_with('-');
  const std::string_view digits = text.substr(negative || text.starts_with('+') ? 1 : 0);
  if (digits.empty()) return std::nullopt;
  if (std::all_of(digits.begin(), digits.end(), is_digit)) {
    const std::optional<int64_t> integer = whole_integer(negative ? text : digits);
    return integer ? Number{static_cast<long double>(*integer)} : long_integer(negative, digits);
  }

  if (text.size() > limits::kNumberText) return std::nullopt;
  // With only these characters, what strtod takes whole is exactly the contract's pattern.
  if (text.find_first_not_of("0123456789+-.eE") != std::string_view::npos) return std::nullopt;
  char terminated[limits::kNumberText + 1] = {};
  text.copy(terminated, text.size());
  char* end = nullptr;
  const double value = strtod_l(terminated, &end, c_locale());
  if (end != terminated + text.size() || !std::isfinite(value)) return std::nullopt;
  return Number{value};
}

IntegerText::IntegerText(int64_t value)
    : size_(static_cast<uint8_t>(std::to_chars(text_, std::end(text_), value).ptr - text_)) {}

std::optional<double> parse_double(std::string_view text) {
  double value = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  if (failure == std::errc() && end == text.end() && !std::isnan(value)) return value;
  return whole_float(text, strtod_l);
}

std::optional<long double> parse_float(std::string_view text) {
  return text.size() < kFloatText ? whole_float(text, strtold_l) : std::nullopt;
}

std::string format_float(long double value) {
  char digits[kFloatText];
  std::string_view text(digits, std::to_chars(digits, std::end(digits), value, std::chars_format::fixed, 17).ptr);
  text = text.substr(0, text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.remove_suffix(1);
  return std::string(text == "-0" ? "0" : text);
}

Result<int64_t> increment(std::optional<std::string_view> value, int64_t delta) {
  const std::optional<int64_t> current = value ? parse_integer(*value) : 0;
  if (!current) return not_an_integer();
  int64_t sum = 0;
  if (__builtin_add_overflow(*current, delta, &sum)) return error("increment or decrement would overflow");
  return sum;
}

Result<std::string> increment_float(std::optional<std::string_view> value, long double delta) {
  const std::optional<long double> current = value ? parse_float(*value) : 0;
  if (!current) return not_a_float();
  if (!std::isfinite(*current + delta)) return error("increment would produce NaN or Infinity");
  return format_float(*current + delta);
}

Status not_an_integer() { return error("value is not an integer or out of range"); }

Status not_a_float() { return error("value is not a valid float"); }

}  // namespace cellar
