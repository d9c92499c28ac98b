#include "tools/sqlite/values.h"

#include <limits>

#include "base/number.h"
#include "base/text.h"
#include "tools/sqlite/catalog.h"

namespace cellar::tools {
namespace {

static_assert(std::numeric_limits<SqlNumber>::digits >= 64);

// A short decimal that is not close to halfway between two doubles, so that every SQLite rounds it the same way.
std::optional<double> read_clear_decimal(std::string_view text) {
  constexpr size_t kLongest = 18;
  constexpr SqlNumber kDoubt = 0x1p-60L;
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative ? 1 : 0);
  const size_t point = text.find('.');
  if (text.size() > kLongest || text.size() < 2 || point == std::string_view::npos) return std::nullopt;
  int64_t digits = 0;
  int64_t divisor = 1;
  for (size_t i = 0; i < text.size(); ++i) {
    if (i == point) continue;
    if (!is_digit(text[i])) return std::nullopt;
    digits = digits * 10 + (text[i] - '0');
    if (i > point) divisor *= 10;
  }
  const SqlNumber exact = static_cast<SqlNumber>(is_negative ? -digits : digits) / static_cast<SqlNumber>(divisor);
  const auto rounded = static_cast<double>(exact * (1 - kDoubt));
  return rounded == static_cast<double>(exact * (1 + kDoubt)) ? std::optional(rounded) : std::nullopt;
}

SqlNumber number_in(sqlite3_value* value) {
  if (sqlite3_value_type(value) == SQLITE_INTEGER) return static_cast<SqlNumber>(sqlite3_value_int64(value));
  return sqlite3_value_double(value);
}

}  // namespace

Result<std::optional<SqlNumber>> NumberReader::read(std::string_view text) {
  if (const std::optional<double> real = read_clear_decimal(text)) return std::optional<SqlNumber>(*real);
  if (const std::optional<int64_t> integer = parse_integer(text)) return std::optional<SqlNumber>(*integer);
  if (text.empty() || text.find_first_not_of("0123456789+-.eE \t\n\v\f\r") != std::string_view::npos) {
    return std::nullopt;
  }
  // Only a statement can make the value that SQLite converts.
  if (!echo_) echo_ = CELLAR_TRY(prepare_own(database_, "SELECT ?"));
  sqlite3_bind_text64(echo_.get(), 1, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
  const std::unique_ptr<sqlite3_value, void (*)(sqlite3_value*)> value(
      sqlite3_step(echo_.get()) == SQLITE_ROW ? sqlite3_value_dup(sqlite3_column_value(echo_.get(), 0)) : nullptr,
      sqlite3_value_free);
  sqlite3_reset(echo_.get());
  if (!value) return error("{}", sqlite3_errmsg(database_));
  if (sqlite3_value_numeric_type(value.get()) == SQLITE_TEXT) return std::nullopt;
  return std::optional(number_in(value.get()));
}

Result<std::optional<SqlNumber>> NumberReader::read(sqlite3_value* value) {
  if (is_text(value)) return read(bytes_of(value));
  return is_number(value) ? std::optional(number_in(value)) : std::nullopt;
}

void give_bytes(sqlite3_context* result, std::string_view bytes) {
  if (bytes.empty()) return sqlite3_result_null(result);
  if (is_sql_text(bytes)) return give_text(result, bytes);
  sqlite3_result_blob64(result, bytes.data(), bytes.size(), SQLITE_TRANSIENT);
}

Result<bool> give_number(sqlite3_context* result, std::string_view bytes, ColumnType type, NumberReader& numbers) {
  if (bytes.empty()) {
    sqlite3_result_null(result);
  } else if (const auto integer = type == ColumnType::kInteger ? parse_integer(bytes) : std::nullopt) {
    sqlite3_result_int64(result, *integer);
  } else if (ColumnTyper::type_of(bytes) != ColumnType::kText) {
    sqlite3_result_double(result, static_cast<double>(CELLAR_TRY(numbers.read(bytes)).value_or(0)));
  } else {
    return false;
  }
  return true;
}

Status changed_type(std::string_view column, std::string_view key, std::string_view value) {
  return error(
      "{} has changed its type: row '{}' now has '{}'. Run the query again, in SQLite's own shell after "
      "cellar_connect()",
      quoted_name(column), printable(key), printable(value));
}

Status give_untyped(sqlite3_context* result, std::string_view bytes, NumberReader& numbers) {
  if (const std::optional<int64_t> integer = parse_integer(bytes)) {
    sqlite3_result_int64(result, *integer);
    return {};
  }
  if (ColumnTyper::type_of(bytes) == ColumnType::kReal) {
    const auto real = static_cast<double>(CELLAR_TRY(numbers.read(bytes)).value_or(0));
    char printed[32];
    if (bytes == sqlite3_snprintf(sizeof printed, printed, "%!.15g", real)) {
      sqlite3_result_double(result, real);
      return {};
    }
  }
  give_bytes(result, bytes);
  return {};
}

}  // namespace cellar::tools
