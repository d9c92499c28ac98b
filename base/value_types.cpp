#include "base/value_types.h"

#include <charconv>
#include <limits>

#include "base/number.h"
#include "base/text.h"

namespace cellar {
namespace {

constexpr int64_t kLargestExactInteger = int64_t{1} << std::numeric_limits<double>::digits;
// An integer with no more digits than this is below that.
constexpr size_t kExactDigits = std::numeric_limits<double>::digits10;

// Takes the digits off the start of `text`, and returns their number.
size_t skip_digits(std::string_view& text) {
  size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  text.remove_prefix(count);
  return count;
}

bool skip_one_of(std::string_view& text, char one, char other) {
  if (text.empty() || (text[0] != one && text[0] != other)) return false;
  text.remove_prefix(1);
  return true;
}

// `rest` is what follows the whole part of `value`, and is not empty.
bool ends_real(std::string_view value, std::string_view rest, bool has_whole_part) {
  const bool has_point = rest[0] == '.';
  if (has_point) rest.remove_prefix(1);
  if (has_point ? skip_digits(rest) == 0 : !has_whole_part) return false;
  if (rest.empty()) return true;
  if (!skip_one_of(rest, 'e', 'E') || !skip_one_of(rest, '+', '-') || skip_digits(rest) == 0) return false;
  double real = 0;
  return rest.empty() && std::from_chars(value.begin(), value.end(), real).ec == std::errc();
}

}  // namespace

std::string_view name_of(ColumnType type) {
  constexpr std::string_view kNames[] = {"integer", "real", "text"};
  return kNames[static_cast<size_t>(type)];
}

ColumnType ColumnTyper::type_of(std::string_view value) {
  ColumnTyper typer;
  typer.add(value);
  return typer.type();
}

void ColumnTyper::add(std::string_view value) {
  if (value.empty()) return;
  std::string_view rest = value.substr(value[0] == '-' ? 1 : 0);
  const bool starts_with_zero = rest.starts_with('0');
  const size_t digits = skip_digits(rest);
  if (starts_with_zero && digits > 1) {
    has_text_ = true;
  } else if (!rest.empty()) {
    (ends_real(value, rest, digits > 0) ? has_real_ : has_text_) = true;
  } else if (digits == 0 || digits > kExactDigits || starts_with_zero) {
    const std::optional<int64_t> integer = parse_integer(value);
    has_text_ |= !integer;
    has_large_integer_ |= integer && (*integer > kLargestExactInteger || *integer < -kLargestExactInteger);
  }
}

}  // namespace cellar
