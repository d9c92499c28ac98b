#include "tests/model/clauses.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <set>

namespace cellar::model {

std::optional<Decimal> number_in(const std::string& text) {
  if (text.empty() || text.find_first_not_of("+-.eE0123456789") != std::string::npos) return {};
  constexpr int kWholeDigits = 2000;     // more than any test writes
  constexpr int kFractionDigits = 1074;  // enough for any double
  char* end = nullptr;
  const double real = std::strtod(text.c_str(), &end);
  if (*end != '\0') return {};
  std::string digits = text.substr(text.find_first_not_of("+-")) + "." + std::string(kFractionDigits, '0');
  if (text.find_first_of(".eE") != std::string::npos) {
    if (text.size() > 64 || !std::isfinite(real)) return {};
    digits.resize(kWholeDigits + kFractionDigits);
    digits.resize(std::snprintf(digits.data(), digits.size(), "%.*f", kFractionDigits, std::fabs(real)));
  }
  std::erase(digits, '.');
  digits.insert(0, kWholeDigits + kFractionDigits - digits.size(), '0');
  if (real >= 0) return Decimal{1, digits};
  for (char& digit : digits) digit = static_cast<char>('9' - digit + '0');
  return Decimal{-1, digits};
}

namespace {

template <typename T>
bool compare(const T& left, const std::string& how, const T& right) {
  if (left < right) return how == "LT" || how == "LE" || how == "NE";
  if (left > right) return how == "GT" || how == "GE" || how == "NE";
  return how == "EQ" || how == "LE" || how == "GE";
}

// Only `*` and `?` are special.
bool matches(std::string_view glob, std::string_view text) {
  if (glob.empty()) return text.empty();
  if (glob[0] != '*') {
    return !text.empty() && (glob[0] == '?' || glob[0] == text[0]) && matches(glob.substr(1), text.substr(1));
  }
  for (size_t skipped = 0; skipped <= text.size(); ++skipped) {
    if (matches(glob.substr(1), text.substr(skipped))) return true;
  }
  return false;
}

bool under_host(const std::string& key, const std::string& host, std::string_view continuations) {
  std::string reversed;
  std::string rest = host;
  for (size_t dot = 0; (dot = rest.rfind('.')) != std::string::npos; rest.resize(dot)) {
    reversed += rest.substr(dot + 1) + ".";
  }
  reversed += rest;
  return key == reversed ||
         (key.starts_with(reversed) && continuations.find(key[reversed.size()]) != std::string::npos);
}

template <typename Read>
void check_order(const Clauses& clauses, const Words& lowers, const Words& uppers, Read read) {
  for (const std::string& lower : lowers) {
    for (const std::string& upper : uppers) {
      if (!clauses.has(lower) || !clauses.has(upper)) continue;
      if (read(clauses.options.at(lower)) > read(clauses.options.at(upper))) throw Refusal();
    }
  }
}

}  // namespace

ColumnName column_name(const std::string& text) {
  const size_t colon = text.find(':');
  return {text.substr(0, colon), text.substr(colon + 1)};
}

std::optional<int64_t> plain_integer(const std::string& text) {
  const int64_t value = std::strtoll(text.c_str(), nullptr, 10);
  return std::to_string(value) == text ? std::optional(value) : std::nullopt;
}

bool Predicate::passes(const Versions::value_type* version) const {
  const std::string& kind = words[0];
  if (version == nullptr || kind == "MISSING") return version == nullptr && kind == "MISSING";
  if (kind == "EXISTS") return true;
  const auto& [timestamp, value] = *version;
  if (kind == "TS") return timestamp == std::stoll(words[1]);
  if (kind == "PREFIX") return value.starts_with(words[1]);
  if (kind == "MATCH") return matches(words[1], value);
  if (kind == "CONTAINS") return value.find(words[1]) != std::string::npos;
  if (kind == "IN") return std::find(words.begin() + 2, words.end(), value) != words.end();
  if (kind == "BYTES") return compare(value, words[1], words[2]);
  if (kind != "NUM") return compare(value, kind, words[1]);
  return number_in(value) && compare(number_in(value), words[1], number_in(words[2]));
}

Clauses::Clauses(const Words& words, size_t start, bool takes_values) {
  static const std::set<std::string> flags = {"ALL",     "OLDEST", "COLREV",   "WITHEXPIRY", "KEEPTTL",
                                              "PERSIST", "REV",    "KEYSONLY", "WITHEMPTY",  "DESC"};
  static const std::set<std::string> aggregate_names = {"ROWS", "COUNT", "DISTINCT", "SUM", "AVG",
                                                        "MIN",  "MAX",   "FIRST",    "LAST"};
  size_t at = start;
  const auto next = [&] { return words.at(at++); };
  const auto take = [&](const char* word) { return at < words.size() && words[at] == word && ++at > 0; };
  const auto test_words = [&] {
    Words test = {next()};
    if (test[0] != "EXISTS" && test[0] != "MISSING") test.push_back(next());
    if (test[0] == "NUM" || test[0] == "BYTES") test.push_back(next());
    if (test[0] == "IN" && test[1] == "0") throw Refusal();
    while (test[0] == "IN" && test.size() < 2 + std::stoul(test[1])) test.push_back(next());
    return test;
  };
  const auto end_row_group = [&](bool needs_clause) {
    check_order(*this, {"FROM", "AFTER"}, {"TO", "BEFORE"}, [](const std::string& key) { return key; });
    Options& group = row_groups.emplace_back();
    for (const char* name : {"FROM", "AFTER", "TO", "BEFORE", "PREFIX", "TOPREFIX", "AFTERPREFIX", "HOST", "DOMAIN"}) {
      group.insert(options.extract(name));
    }
    if (needs_clause && group.empty()) throw Refusal();
  };
  while (at < words.size()) {
    std::string word = next();
    const bool deletes = word == "DEL";
    if (deletes) word = next();
    if (word.find(':') != std::string::npos) {
      if (takes_values && !deletes) {
        values[column_name(word)] = next();
      } else {
        selectors.push_back({column_name(word), false});
      }
    } else if (word == "FAMILY") {
      selectors.push_back({{next(), ""}, true});
    } else if (word == "COLPREFIX") {
      selectors.push_back({column_name(next()), true});
    } else if (word == "IF" || word == "WHERE") {
      predicates.emplace_back();
      do {
        Predicate& test = predicates.back().emplace_back();
        test.is_inverted = take("NOT");
        const std::string subject = next();
        if (subject == "NOT" || subject == (word == "IF" ? "KEY" : "ROW")) throw Refusal();
        if (subject != "ROW" && subject != "KEY") test.column = column_name(subject);
        test.words = test_words();
      } while (take("OR"));
    } else if (word == "VALUE") {
      value_tests.push_back({{}, test_words()});
      if (std::set<std::string>{"EXISTS", "MISSING", "TS"}.contains(value_tests.back().words[0])) throw Refusal();
    } else if (word == "UNION") {
      end_row_group(true);
    } else if (word == "PUT" || word == "INCRBY" || word == "INCRBYFLOAT" || word == "APPEND") {
      changes.insert(changes.end(), {word, next(), next()});
      if (!values.emplace(column_name(changes.end()[-2]), word == "PUT" ? changes.back() : "").second) throw Refusal();
    } else if (word == "GROUPBY") {
      Words& key = group_keys.emplace_back(Words{next()});
      if (key[0] == "PREFIX" || key[0] == "FIELDS" || key[0] == "TIME") key.push_back(next());
      if (key[0] == "FIELDS") key.push_back(next());
    } else if (words[0] == "CAGG" && aggregate_names.contains(word)) {
      aggregates.push_back({word, word == "ROWS" ? "" : next()});
    } else if (!options.emplace(word, flags.contains(word) ? "" : next()).second) {
      throw Refusal();
    }
  }
  end_row_group(!row_groups.empty());
  check_order(*this, {"COLFROM", "COLAFTER"}, {"COLTO", "COLBEFORE"}, column_name);
  check_order(*this, {"SINCE"}, {"UNTIL", "AT"}, plain_integer);
  earliest = std::max(number("SINCE", 0), number("TS", 0));
  latest = std::min({number("UNTIL", INT64_MAX) - 1, number("AT", INT64_MAX), number("TS", INT64_MAX)});
}

int64_t Clauses::number(const std::string& keyword, int64_t otherwise) const {
  if (!has(keyword)) return otherwise;
  return options.at(keyword) == "ALL" ? INT64_MAX : std::stoll(options.at(keyword));
}

bool Clauses::groups_by_time() const {
  return std::any_of(group_keys.begin(), group_keys.end(), [](const Words& key) { return key[0] == "TIME"; });
}

bool Clauses::selects_row(const std::string& key) const {
  const auto allows = [&](const auto& option) {
    const auto& [keyword, bound] = option;
    if (keyword == "FROM") return key >= bound;
    if (keyword == "AFTER") return key > bound;
    if (keyword == "TO") return key <= bound;
    if (keyword == "BEFORE") return key < bound;
    if (keyword == "PREFIX") return key.starts_with(bound);
    if (keyword == "TOPREFIX") return key < bound || key.starts_with(bound);
    if (keyword == "AFTERPREFIX") return key > bound && !key.starts_with(bound);
    if (keyword == "HOST") return under_host(key, bound, "/:");
    if (keyword == "DOMAIN") return under_host(key, bound, "./:");
    return true;
  };
  return std::any_of(row_groups.begin(), row_groups.end(),
                     [&](const Options& group) { return std::all_of(group.begin(), group.end(), allows); });
}

bool Clauses::selects_column(const ColumnName& column) const {
  for (const auto& [keyword, bound] : options) {
    if (keyword[0] != 'C') continue;
    if (keyword == "COLFROM" && column < column_name(bound)) return false;
    if (keyword == "COLAFTER" && column <= column_name(bound)) return false;
    if (keyword == "COLTO" && column > column_name(bound)) return false;
    if (keyword == "COLBEFORE" && column >= column_name(bound)) return false;
  }
  return selectors.empty() || std::any_of(selectors.begin(), selectors.end(), [&](const Selector& selector) {
           if (!selector.is_prefix) return column == selector.column;
           return column.first == selector.column.first && column.second.starts_with(selector.column.second);
         });
}

int64_t Clauses::deadline(int64_t now) const {
  if (has("EX")) return now / 1000 + number("EX", 0) * 1000;
  if (has("PX")) return now / 1000 + number("PX", 0);
  return number("PXAT", -1);
}

}  // namespace cellar::model
