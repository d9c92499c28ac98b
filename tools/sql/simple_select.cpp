#include "tools/sql/simple_select.h"

#include <algorithm>

#include "base/number.h"
#include "base/text.h"
#include "tools/sql/statement_text.h"

namespace cellar::tools {
namespace {

bool is_any_of(std::string_view token, std::initializer_list<std::string_view> words) {
  return std::any_of(words.begin(), words.end(), [&](std::string_view word) { return same_word(token, word); });
}

// The place of the first of those words, or the end.
size_t find_any_of(Tokens tokens, std::initializer_list<std::string_view> words) {
  const auto found = std::find_if(tokens.begin(), tokens.end(), [&](auto token) { return is_any_of(token, words); });
  return static_cast<size_t>(found - tokens.begin());
}

Tokens without_parentheses(Tokens tokens) {
  while (tokens.size() > 2 && tokens[0] == "(" && tokens.back() == ")") {
    int depth = 0;
    for (const std::string_view token : tokens.first(tokens.size() - 1)) {
      depth += token == "(" ? 1 : token == ")" ? -1 : 0;
      if (depth == 0) return tokens;
    }
    tokens = tokens.subspan(1, tokens.size() - 2);
  }
  return tokens;
}

// A literal of the column's own type, as the server stores it. Empty for anything else, and so for '', which no value
// equals in SQL.
std::string stored_literal(Tokens tokens, ColumnType type) {
  std::string text;
  if (type == ColumnType::kText && tokens.size() == 1 && tokens[0][0] == '\'') {
    for (size_t i = 1; i + 1 < tokens[0].size(); i += tokens[0][i] == '\'' ? 2 : 1) text += tokens[0][i];
    return is_sql_text(text) ? text : "";
  }
  for (const std::string_view token : tokens) text += token;
  return type == ColumnType::kInteger && parse_integer(text) ? text : "";
}

// Takes a comparison's operator off the start, and returns the server's word for it, or nothing.
std::string take_comparison(Tokens& tokens) {
  constexpr std::pair<std::string_view, const char*> kOperators[] = {
      {"=", "EQ"}, {"==", "EQ"}, {"!=", "NE"}, {"<>", "NE"}, {"<", "LT"}, {"<=", "LE"}, {">", "GT"}, {">=", "GE"}};
  std::string marks;
  for (; !tokens.empty() && is_any_of(tokens[0], {"=", "!", "<", ">"}); tokens = tokens.subspan(1)) marks += tokens[0];
  for (const auto& [written, word] : kOperators) {
    if (written == marks) return word;
  }
  return "";
}

// These give the server's words for one alternative of an OR, or none.
Words test_of_part(const SimpleSelect& select, Tokens tokens) {
  constexpr size_t kCall = 6;  // instr ( column , text )
  const bool is_alone =
      tokens.size() == kCall || (tokens.size() == kCall + 2 && tokens[kCall] == ">" && tokens.back() == "0");
  if (!is_alone || tokens[1] != "(" || tokens[3] != "," || tokens[kCall - 1] != ")") return {};
  const SqlColumn* column = select.column(tokens[2]);
  const std::string part = stored_literal(tokens.subspan(4, 1), ColumnType::kText);
  if (column == nullptr || column->type != ColumnType::kText || part.empty()) return {};
  return {column->name, "CONTAINS", part};
}

Words test_of_column(const SimpleSelect& select, Tokens tokens) {
  if (same_word(tokens[0], "instr")) return test_of_part(select, tokens);
  const SqlColumn* column = select.column(tokens[0]);
  if (column == nullptr || tokens.size() < 3) return {};
  tokens = tokens.subspan(1);
  Words test = {column->name};
  if (same_word(tokens[0], "IN")) {
    const std::vector<Tokens> items = split_tokens(without_parentheses(tokens.subspan(1)), ",");
    test.insert(test.end(), {"IN", std::to_string(items.size())});
    for (const Tokens item : items) test.push_back(stored_literal(item, column->type));
  } else {
    const std::string comparison = take_comparison(tokens);
    if (column->type == ColumnType::kText && comparison != "EQ") return {};
    if (column->type != ColumnType::kText) test.emplace_back("NUM");
    test.insert(test.end(), {comparison, stored_literal(tokens, column->type)});
  }
  return std::find(test.begin(), test.end(), "") == test.end() ? test : Words();
}

Words bounds_of_key(Tokens tokens) {
  if (tokens.size() < 3 || !names_key(tokens[0])) return {};
  tokens = tokens.subspan(1);
  if (same_word(tokens[0], "GLOB")) {
    const std::string pattern = stored_literal(tokens.subspan(1), ColumnType::kText);
    const bool is_ascii = std::all_of(pattern.begin(), pattern.end(), [](char c) { return (c & 0x80) == 0; });
    if (!is_ascii || !pattern.ends_with('*') || pattern.find_first_of("*?[") + 1 != pattern.size()) return {};
    return {"PREFIX", pattern.substr(0, pattern.size() - 1)};
  }
  const std::string comparison = take_comparison(tokens);
  const std::string key = stored_literal(tokens, ColumnType::kText);
  if (key.empty() || comparison.empty() || comparison == "NE") return {};
  if (comparison == "EQ") return {"FROM", key, "TO", key};
  return {comparison == "GE" ? "FROM" : comparison == "GT" ? "AFTER" : comparison == "LE" ? "TO" : "BEFORE", key};
}

// The words for each alternative, with `joint` between them; none unless all have some.
template <typename Translate>
Words join_alternatives(Tokens term, const char* joint, Translate translate) {
  Words all;
  for (const Tokens alternative : split_tokens(without_parentheses(term), "OR")) {
    const Words words = alternative.empty() ? Words() : translate(without_parentheses(alternative));
    if (words.empty()) return {};
    if (!all.empty()) all.emplace_back(joint);
    all.insert(all.end(), words.begin(), words.end());
  }
  return all;
}

void read_where(Tokens where, SimpleSelect& select) {
  // These have an AND or an OR of their own.
  select.is_fully_decided = find_any_of(where, {"BETWEEN", "CASE"}) == where.size();
  if (!select.is_fully_decided) return;
  where = without_parentheses(where);
  bool has_union = false;
  for (const Tokens term : split_tokens(where, "OR").size() > 1 ? std::vector{where} : split_tokens(where, "AND")) {
    const Words test = join_alternatives(term, "OR", [&](Tokens each) { return test_of_column(select, each); });
    const Words bounds = join_alternatives(term, "UNION", bounds_of_key);
    const bool is_union = find_any_of(term, {"OR"}) < term.size();
    if (!test.empty()) {
      select.tests.emplace_back("WHERE");
      select.tests.insert(select.tests.end(), test.begin(), test.end());
    } else if (!bounds.empty() && (select.bounds.empty() || !(has_union || is_union))) {
      select.bounds.insert(select.bounds.end(), bounds.begin(), bounds.end());
      has_union = is_union;
    } else {
      select.is_fully_decided = false;
    }
  }
}

}  // namespace

std::vector<Tokens> split_tokens(Tokens tokens, std::string_view separator) {
  std::vector<Tokens> runs;
  size_t start = 0;
  int depth = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    depth += tokens[i] == "(" ? 1 : tokens[i] == ")" ? -1 : 0;
    if (depth != 0 || !same_word(tokens[i], separator)) continue;
    runs.push_back(tokens.subspan(start, i - start));
    start = i + 1;
  }
  runs.push_back(tokens.subspan(start));
  return runs;
}

bool names_key(std::string_view token) { return same_word(token, "key") || same_word(name_in(token), "key"); }

const SqlColumn* SimpleSelect::column(std::string_view token) const {
  const std::string name = name_in(token);
  const auto found =
      std::find_if(layout->begin(), layout->end(), [&](const auto& each) { return each.sql_name == name; });
  return found == layout->end() ? nullptr : &*found;
}

Result<std::optional<SimpleSelect>> SimpleSelect::read(Tokens tokens, Catalog& catalog) {
  if (tokens.empty() || !same_word(tokens[0], "SELECT")) return std::nullopt;
  tokens = tokens.subspan(1);
  for (size_t i = 0; i < tokens.size(); ++i) {
    const bool names_table = i > 0 && same_word(tokens[i - 1], "IN") && tokens[i] != "(";
    if (names_table || is_any_of(tokens[i], {"SELECT", "VALUES", "OVER", "WINDOW", "FILTER", "COLLATE"}))
      return std::nullopt;
  }
  const std::vector<Tokens> halves = split_tokens(tokens, "FROM");
  if (halves.size() != 2 || halves[1].empty()) return std::nullopt;
  SimpleSelect select{.results = halves[0]};
  for (const TableForm& form : *CELLAR_TRY(catalog.forms())) {
    if (form.as_cells || form.sql_name != name_in(halves[1][0]) || !catalog.layouts().contains(form.table)) continue;
    select.table = form.table;
    select.layout = &catalog.layouts().at(form.table);
  }
  const Tokens tail = halves[1].subspan(1);
  const size_t end = find_any_of(tail, {"GROUP", "HAVING", "ORDER", "LIMIT"});
  if (select.layout == nullptr || (end > 0 && !same_word(tail[0], "WHERE"))) return std::nullopt;
  select.rest = tail.subspan(end);
  if (end > 0) read_where(tail.subspan(1, end - 1), select);
  return std::optional(std::move(select));
}

}  // namespace cellar::tools
