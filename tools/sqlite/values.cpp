#include "tools/sqlite/values.h"

#include "base/number.h"
#include "base/text.h"

namespace cellar::tools {

SqlValue SqlValue::of(std::string_view bytes) {
  const std::optional<Number> number = parse_number(bytes);
  if (!number) return {is_utf8(bytes) && bytes.find('\0') == std::string_view::npos ? kTextKind : kBlobKind};
  const std::string_view digits = bytes.substr(bytes[0] == '-' || bytes[0] == '+' ? 1 : 0);
  if (digits.size() > 1 && digits[0] == '0' && is_digit(digits[1])) return {kTextKind};
  if (digits.find_first_of(".eE") != std::string_view::npos) {
    return {.kind = kNumberKind, .real = static_cast<double>(number->value)};
  }
  const std::optional<int64_t> integer = number->value == 0 ? 0 : parse_integer(bytes[0] == '+' ? digits : bytes);
  return integer ? SqlValue{.kind = kNumberKind, .is_integer = true, .integer = *integer} : SqlValue{kTextKind};
}

}  // namespace cellar::tools
