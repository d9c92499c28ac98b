#include "tools/sqlite/tokens.h"

#include <algorithm>

#include "base/text.h"

namespace cellar::tools {
namespace {

// Up to and with `end`, which is looked for from `from` on; all of it, if that is missing.
size_t size_through(std::string_view sql, std::string_view end, size_t from) {
  const size_t at = sql.find(end, from);
  return at == std::string_view::npos ? sql.size() : at + end.size();
}

// Of the space or the comment at the start; 0 if there is none.
size_t blank_size(std::string_view sql) {
  if (sql.starts_with("--")) return size_through(sql, "\n", 2);
  if (sql.starts_with("/*")) return size_through(sql, "*/", 2);
  if (sql.starts_with("\xEF\xBB\xBF")) return 3;
  return std::string_view(" \t\n\f\r").find(sql[0]) == std::string_view::npos ? 0 : 1;
}

size_t token_size(std::string_view sql) {
  if (sql[0] == '[') return size_through(sql, "]", 1);
  if (is_word_byte(sql[0]))
    return static_cast<size_t>(std::find_if_not(sql.begin(), sql.end(), is_word_byte) - sql.begin());
  if (sql[0] != '\'' && sql[0] != '"' && sql[0] != '`') return 1;
  // A doubled quote stands for one.
  size_t size = 0;
  while (size < sql.size() && sql[size] == sql[0]) size = size_through(sql, sql.substr(0, 1), size + 1);
  return size;
}

// Whether a parenthesis after this token can start a test, and is not a function's.
bool precedes_test(std::string_view token) {
  constexpr std::string_view kWords[] = {"(", "WHERE", "ON", "HAVING", "AND", "OR"};
  return std::any_of(std::begin(kWords), std::end(kWords), [&](auto word) { return same_word(token, word); });
}

}  // namespace

bool is_word_byte(char c) {
  return (to_lower(c) >= 'a' && to_lower(c) <= 'z') || is_digit(c) || c == '_' || c == '$' || (c & 0x80) != 0;
}

std::vector<std::string_view> sql_tokens(std::string_view sql) {
  std::vector<std::string_view> tokens;
  while (!sql.empty()) {
    const size_t blank = blank_size(sql);
    if (blank == 0) tokens.push_back(sql.substr(0, token_size(sql)));
    sql.remove_prefix(blank == 0 ? tokens.back().size() : blank);
  }
  return tokens;
}

bool has_row_value_in(const std::vector<std::string_view>& tokens) {
  struct Group {
    bool can_be_test;
    bool is_row = false;
  };
  std::vector<Group> open;
  bool ends_row = false;
  for (size_t i = 1; i < tokens.size(); ++i) {
    if (ends_row && same_word(tokens[i], "IN")) return true;
    const bool closes = tokens[i] == ")" && !open.empty();
    ends_row = closes && (ends_row || open.back().is_row) && open.back().can_be_test;
    if (closes) open.pop_back();
    if (tokens[i] == "(") open.push_back({precedes_test(tokens[i - 1])});
    if (tokens[i] == "," && !open.empty()) open.back().is_row = true;
  }
  return false;
}

}  // namespace cellar::tools
