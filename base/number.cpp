#include "base/number.h"

#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "base/c_locale.h"
#include "base/limits.h"
#include "base/text.h"

namespace cellar {
namespace {

static_assert(std::numeric_limits<Number>::digits >= 64);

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

}  // namespace

std::optional<int64_t> parse_integer(std::string_view text) {
  if (text.size() > 1 && (text[0] == '0' || text.starts_with("-0"))) return std::nullopt;
  return whole_integer(text);
}

std::optional<Number> parse_number(std::string_view text) {
  if (text.empty() || text.size() > limits::kNumberText) return std::nullopt;
  // With only these characters, what strtod takes whole is exactly the contract's pattern.
  if (text.find_first_not_of("0123456789+-.eE") != std::string_view::npos) return std::nullopt;
  const bool plus = text.size() > 1 && text[0] == '+' && is_digit(text[1]);
  if (const auto integer = whole_integer(text.substr(plus ? 1 : 0))) return static_cast<Number>(*integer);

  char terminated[limits::kNumberText + 1] = {};
  text.copy(terminated, text.size());
  char* end = nullptr;
  const double value = strtod_l(terminated, &end, c_locale());
  if (end != terminated + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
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
