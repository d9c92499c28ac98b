#include "tools/sql/statement_text.h"

#include <sqlite3.h>

#include <algorithm>

#include "base/text.h"
#include "tools/sqlite/tokens.h"

namespace cellar::tools {

std::string name_in(std::string_view token) {
  if (is_word_byte(token[0])) {
    return sqlite3_keyword_check(token.data(), static_cast<int>(token.size())) == 0 ? std::string(token) : "";
  }
  const char end = token[0] == '[' ? ']' : token[0];
  if ((end != ']' && end != '"' && end != '`') || token.size() < 2 || token.back() != end) return "";
  std::string name;
  for (size_t i = 1; i + 1 < token.size(); i += token[i] == end ? 2 : 1) name += token[i];
  return name;
}

std::vector<StatementText> StatementText::split(std::string_view sql) {
  std::vector<StatementText> statements(1);
  for (const std::string_view token : sql_tokens(sql)) {
    StatementText& last = statements.back();
    if (token == ";") {
      statements.emplace_back();
    } else {
      last.tokens_.push_back(token);
      last.text_ = {last.tokens_[0].begin(), token.end()};
    }
  }
  std::erase_if(statements, [](const StatementText& each) { return each.tokens_.empty(); });
  return statements;
}

StatementNeeds StatementText::needs() const {
  StatementNeeds needed{.all = false, .has_row_value_in = has_row_value_in(tokens_)};
  for (size_t i = 0; i < tokens_.size(); ++i) {
    const std::string_view token = tokens_[i];
    std::string name = name_in(token);
    // Neither count(*) nor a product is followed by one of these.
    const bool is_wildcard = i > 0 && tokens_[i - 1] == "*" && (token == "," || same_word(token, "FROM"));
    needed.all |= is_wildcard || same_word(token, "NATURAL") || same_word(token, "PRAGMA") ||
                  lower_case(name).starts_with("pragma_");
    if (name.find(':') != std::string::npos) needed.named.insert(std::move(name));
  }
  return needed;
}

std::string StatementText::respelt(const Respellings& names) const {
  std::string sql;
  const char* copied = text_.begin();
  for (const std::string_view token : tokens_) {
    const auto found = names.find(name_in(token));
    if (found == names.end()) continue;
    sql.append(copied, token.begin()).append(quoted_name(found->second));
    copied = token.end();
  }
  return sql.append(copied, text_.end());
}

std::string heading_as_typed(std::string heading, const Respellings& names) {
  for (const auto& [name, sql_name] : names) {
    if (heading == sql_name) return name;
    const std::string from = quoted_name(sql_name);
    const std::string to = quoted_name(name);
    for (size_t at = 0; (at = heading.find(from, at)) != std::string::npos; at += to.size()) {
      heading.replace(at, from.size(), to);
    }
  }
  return heading;
}

}  // namespace cellar::tools
