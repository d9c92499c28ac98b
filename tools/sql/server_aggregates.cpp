#include "tools/sql/server_aggregates.h"

#include <algorithm>
#include <cmath>

#include "base/number.h"
#include "base/text.h"
#include "tools/sql/statement_text.h"

namespace cellar::tools {
namespace {

// Makes the CAGG for a statement, and the SQL that finishes it. In that, each aggregate is a column of a table with one
// row for each group, so SQLite still does the expressions, HAVING, ORDER BY and LIMIT.
class AggregateRewriter {
 public:
  explicit AggregateRewriter(const SimpleSelect& select) : select_(select) {}

  // Returns whether the statement is one for the server.
  bool rewrite() {
    sql_ = "SELECT ";
    if (!select_.is_fully_decided || !read_groups() || !copy(select_.results)) return false;
    sql_ += " FROM \"#groups\" ";
    return copy(select_.rest) && !(keys_.empty() && calls_.empty());
  }

  Words command() const {
    Words words = {"CAGG", select_.table};
    for (const Words* part : {&select_.bounds, &select_.tests}) words.insert(words.end(), part->begin(), part->end());
    for (const SqlColumn* key : keys_) words.insert(words.end(), {"GROUPBY", key->name});
    for (const Words& part : asked_) words.insert(words.end(), part.begin(), part.end());
    return words;
  }

  // Gives nothing if the groups show that SQLite's answer could differ.
  Result<std::optional<GroupsStatement>> finish(const Reply& groups, SqlDatabase database) const {
    std::string columns;
    std::string places;
    for (size_t i = 0; i < keys_.size() + calls_.size(); ++i) {
      columns += i < keys_.size() ? fmt::format(",{} {}", quoted_name(keys_[i]->sql_name), name_of(keys_[i]->type))
                                  : fmt::format(",\"#{}\"", i - keys_.size());
      places += ",?";
    }
    CELLAR_TRY(database.step(CELLAR_TRY(database.prepare("BEGIN"))));
    CELLAR_TRY(database.step(CELLAR_TRY(database.prepare("CREATE TABLE \"#groups\"(" + columns.substr(1) + ")"))));
    const SqlStatement insert =
        CELLAR_TRY(database.prepare("INSERT INTO \"#groups\" VALUES(" + places.substr(1) + ")"));
    for (const Reply& group : groups.elements) {
      if (!bind(insert.get(), group.elements)) return std::nullopt;
      CELLAR_TRY(database.step(insert));
      sqlite3_reset(insert.get());
      sqlite3_clear_bindings(insert.get());
    }
    SqlStatement statement = CELLAR_TRY(database.prepare(sql_));
    return std::optional(GroupsStatement{std::move(database), std::move(statement)});
  }

 private:
  // An aggregate of the statement, with the places of what it needs among `asked_`.
  struct Call {
    std::string function;
    size_t result;
    size_t count = 0;  // these three only for those that add up
    size_t least = 0;
    size_t greatest = 0;
  };

  bool read_groups() {
    const Tokens rest = select_.rest;
    if (rest.empty() || !same_word(rest[0], "GROUP")) return true;
    Tokens terms = rest.subspan(2);
    for (const char* next : {"HAVING", "ORDER", "LIMIT"}) terms = split_tokens(terms, next)[0];
    const std::vector<Tokens> results = split_tokens(select_.results, ",");
    for (Tokens term : split_tokens(terms, ",")) {
      const int64_t place = term.size() == 1 ? parse_integer(term[0]).value_or(0) : 0;
      if (place > 0 && place <= std::ssize(results))
        term = split_tokens(results[static_cast<size_t>(place) - 1], "AS")[0];
      const SqlColumn* column = term.size() == 1 ? select_.column(term[0]) : nullptr;
      // A real has several spellings, which the server would keep apart.
      if (column == nullptr || column->type == ColumnType::kReal) return false;
      if (!is_key(column)) keys_.push_back(column);
    }
    return true;
  }

  bool is_key(const SqlColumn* column) const { return std::find(keys_.begin(), keys_.end(), column) != keys_.end(); }

  // Copies the text, with its aggregates replaced. Returns false at anything that may need the rows themselves.
  bool copy(Tokens tokens) {
    constexpr std::string_view kScalar[] = {"abs",    "coalesce", "format", "ifnull", "length", "lower",
                                            "printf", "quote",    "round",  "substr", "typeof", "upper"};
    for (size_t i = 0; i < tokens.size(); ++i) {
      const std::string_view token = tokens[i];
      const std::string name = lower_case(name_in(token));
      const std::string_view next = i + 1 < tokens.size() ? tokens[i + 1] : ",";
      if (i > 0 && tokens[i - 1].end() != token.begin()) sql_ += ' ';
      if (!name.empty() && next == "(" &&
          std::find(std::begin(kScalar), std::end(kScalar), name) == std::end(kScalar)) {
        const Tokens arguments =
            split_tokens(tokens.subspan(i + 2, std::min<size_t>(tokens.size() - i - 2, 3)), ",")[0];
        const auto size = static_cast<size_t>(std::find(arguments.begin(), arguments.end(), ")") - arguments.begin());
        if (size == arguments.size() || !add_call(name, arguments.first(size))) return false;
        i += 2 + size;
        continue;
      }
      const bool is_other_column = name.find(':') != std::string::npos && !is_key(select_.column(token));
      if (is_other_column || names_key(token) || name.starts_with('#') || name.ends_with("rowid") || name == "oid")
        return false;
      if ((token == "*" && next == ",") || (token == "." && !is_digit(next[0]))) return false;
      sql_ += token;
    }
    return true;
  }

  size_t ask(const Words& aggregate) {
    const auto place = static_cast<size_t>(std::find(asked_.begin(), asked_.end(), aggregate) - asked_.begin());
    if (place == asked_.size()) asked_.push_back(aggregate);
    return keys_.size() + place;
  }

  bool add_call(const std::string& function, Tokens arguments) {
    const SqlColumn* column = arguments.empty() ? nullptr : select_.column(arguments.back());
    const bool is_plain = column != nullptr && arguments.size() == 1;
    const bool is_integer = is_plain && column->type == ColumnType::kInteger;
    if (function == "count" && arguments.size() == 1 && (is_plain || arguments[0] == "*")) {
      calls_.push_back({function, ask(is_plain ? Words{"COUNT", column->name} : Words{"ROWS"})});
    } else if (function == "count" && column != nullptr && same_word(arguments[0], "DISTINCT") &&
               column->type != ColumnType::kReal) {
      calls_.push_back({function, ask({"DISTINCT", column->name})});
    } else if (is_integer && (function == "min" || function == "max")) {
      calls_.push_back({function, ask({function, column->name})});
    } else if (is_integer && (function == "sum" || function == "total" || function == "avg")) {
      calls_.push_back({function, ask({"SUM", column->name}), ask({"COUNT", column->name}), ask({"min", column->name}),
                        ask({"max", column->name})});
    } else {
      return false;
    }
    // It stays an aggregate, of its group's one row, so that the statement keeps its form.
    sql_ += fmt::format(" max(\"#{}\")", calls_.size() - 1);
    return true;
  }

  bool bind(sqlite3_stmt* insert, const std::vector<Reply>& fields) const {
    int place = 0;
    for (const SqlColumn* key : keys_) {
      const std::string& value = fields.at(static_cast<size_t>(place++)).text;
      if (value.empty()) continue;
      if (key->type == ColumnType::kInteger && !parse_integer(value)) return false;
      is_sql_text(value) ? sqlite3_bind_text64(insert, place, value.data(), value.size(), SQLITE_STATIC, SQLITE_UTF8)
                         : sqlite3_bind_blob64(insert, place, value.data(), value.size(), SQLITE_STATIC);
    }
    return std::all_of(calls_.begin(), calls_.end(),
                       [&](const Call& each) { return bind_result(insert, ++place, each, fields); });
  }

  static bool bind_result(sqlite3_stmt* insert, int place, const Call& each, const std::vector<Reply>& fields) {
    const Reply& field = fields.at(each.result);
    if (each.function == "count") return sqlite3_bind_int64(insert, place, field.integer) == SQLITE_OK;
    if (field.text.empty()) return each.function != "total" || sqlite3_bind_double(insert, place, 0) == SQLITE_OK;
    const std::optional<int64_t> result = parse_integer(field.text);
    if (!result) return false;
    if (each.function == "min" || each.function == "max")
      return sqlite3_bind_int64(insert, place, *result) == SQLITE_OK;
    // Below this, no order of adding can overflow an integer or round a double.
    constexpr double kExact = 0x1p52;
    const auto count = static_cast<double>(fields.at(each.count).integer);
    for (const size_t extreme : {each.least, each.greatest}) {
      if (std::fabs(parse_double(fields.at(extreme).text).value_or(kExact)) * count >= kExact) return false;
    }
    if (each.function == "sum") return sqlite3_bind_int64(insert, place, *result) == SQLITE_OK;
    return sqlite3_bind_double(insert, place, static_cast<double>(*result) / (each.function == "avg" ? count : 1)) ==
           SQLITE_OK;
  }

  const SimpleSelect& select_;
  std::vector<const SqlColumn*> keys_;
  std::vector<Words> asked_ = {{"ROWS"}};  // with it, every row's group exists
  std::vector<Call> calls_;
  std::string sql_;
};

}  // namespace

Result<std::optional<GroupsStatement>> aggregate_on_server(const SimpleSelect& select,
                                                           const std::shared_ptr<Catalog>& catalog) {
  AggregateRewriter rewriter(select);
  if (!rewriter.rewrite()) return std::nullopt;
  // The server may refuse, as for too many groups or a user's rights. A scan then does the work, or says what is wrong.
  const Result<Reply> groups = call(catalog->client(), rewriter.command());
  if (!groups) return std::nullopt;
  return rewriter.finish(*groups, CELLAR_TRY(SqlDatabase::open(catalog)));
}

}  // namespace cellar::tools
