#include "tools/sqlite/fetch.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/function_ref.h"
#include "base/limits.h"
#include "base/text.h"

// Before SQLite compares, it may convert either side. A numeric column always makes its operand a number, if it can.
// Text, such as the key, is compared with a number as text if the number is a literal, but as a number if that comes
// from a CAST or a numeric column, and then '007' equals 7. Which of the two applies is not told, so both are allowed
// for.
namespace cellar::tools {
namespace {

bool can_be_key(std::string_view bytes) { return !bytes.empty() && bytes.size() <= limits::kRowKey; }

void append_words(Words& to, const Words& more) { to.insert(to.end(), more.begin(), more.end()); }

// The server's tests for a numeric column; none if it cannot test this.
Words number_tests(const SqlColumn& column, int op, SqlNumber number) {
  // Without its exponent, a large real would be read as an integer.
  const auto test = [&](const char* name, double real) -> Words {
    return std::isfinite(real) ? Words{"WHERE", column.name, "NUM", name, fmt::format("{:.17e}", real)} : Words();
  };
  const auto real = static_cast<double>(number);
  if (column.type == ColumnType::kInteger) {
    if (real == number) return test(op_name(op), real);
    return {"WHERE", column.name, "NUM", op_name(op), std::to_string(static_cast<int64_t>(number))};
  }
  // SQLite and the server may round a stored decimal to neighbouring doubles.
  const double slack = std::abs(real) * 1e-14 + std::numeric_limits<double>::min();
  Words tests = is_upper_bound(op) ? Words() : test("GE", real - slack);
  if (!is_lower_bound(op)) append_words(tests, test("LE", real + slack));
  return tests;
}

// A pattern of the server's that matches all that this one of SQLite's does. SQLite's counts characters, and looks no
// further than a zero byte.
std::string glob_for(bool is_like, std::string_view pattern) {
  constexpr size_t kLongestPart = 5;
  std::string glob;
  for (const char c : pattern) {
    if (c == '\0' || (c == '[' && !is_like) || glob.size() + kLongestPart > limits::kGlob) break;
    const std::string byte(1, c);
    if (c == (is_like ? '_' : '?')) {
      glob += "?*";
    } else if (c == (is_like ? '%' : '*') || (c & 0x80) != 0) {
      glob += '*';
    } else if (is_like && upper_case(byte) != lower_case(byte)) {
      glob += '[' + upper_case(byte) + lower_case(byte) + ']';
    } else {
      glob += (std::string_view("*?[\\").find(c) != std::string_view::npos ? "\\" : "") + byte;
    }
  }
  return glob + '*';
}

Status for_each_in_list(sqlite3_value* list, FunctionRef<Status(sqlite3_value*)> visit) {
  sqlite3_value* each = nullptr;
  int code = sqlite3_vtab_in_first(list, &each);
  for (; code == SQLITE_OK; code = sqlite3_vtab_in_next(list, &each)) CELLAR_TRY(visit(each));
  return code == SQLITE_DONE ? Status() : error("{}", sqlite3_errstr(code));
}

// Turns a plan's terms and their operands into the clauses of a scan, or into a list of keys.
class FetchMaker {
 public:
  FetchMaker(Execution& execution, const Plan& plan, sqlite3_value** operands)
      : execution_(execution),
        table_(execution.table()),
        plan_(plan),
        operands_(operands),
        scan_{.table = table_.name, .all_versions = table_.as_cells, .reads_ahead = true} {}

  Result<ScanRequest> run() && {
    for (size_t i = 0; i < plan_.terms.size(); ++i) CELLAR_TRY(apply(i));
    add_key_clauses();
    add(execution_.catalog().statement_tests);
    table_.as_cells ? select_cells() : select_columns();
    if (page_ > 0) scan_.first_page = page_;
    if (plan_.reversed) add({"REV"});
    if (matches_nothing_) {
      scan_.keys.emplace();
    } else if (plan_.lookup) {
      CELLAR_TRY(look_up(plan_.terms[*plan_.lookup], operands_[*plan_.lookup]));
    }
    return std::move(scan_);
  }

 private:
  struct Bound {
    std::string clause;
    std::string key;
  };

  void add(const Words& words) { append_words(scan_.rows, words); }

  Status apply(size_t which) {
    const Plan::Term& term = plan_.terms[which];
    sqlite3_value* operand = operands_[which];
    const bool has_operand = term.op != SQLITE_INDEX_CONSTRAINT_ISNOTNULL && !term.is_list;
    if (is_equality(term.op) && !term.is_constant && !term.is_list) CELLAR_TRY(check_row_value(term, operand));
    if (is_paging(term.op)) {
      page_ += static_cast<size_t>(std::clamp<sqlite3_int64>(sqlite3_value_int64(operand), 0, INT32_MAX));
    } else if (has_operand && sqlite3_value_type(operand) == SQLITE_NULL) {
      matches_nothing_ = true;
    } else if (term.column == kKeyColumn) {
      if (!is_equality(term.op) && is_text(operand)) return restrict_key(term, operand);
    } else if (!table_.as_cells) {
      return test_value(term, operand);
    } else if (term.column == kTimeColumn) {
      restrict_time(term.op, operand);
    } else if (is_text(operand)) {
      (term.column == kFamilyColumn ? family_ : qualifier_) = bytes_of(operand);
    }
    return {};
  }

  // Another program's statement is seen only now, too late to plan around this.
  Status check_row_value(const Plan::Term& term, sqlite3_value* operand) {
    if (!table_.is_text(term.column) || sqlite3_value_frombind(operand) != 0) return {};
    if (!CELLAR_TRY(execution_.has_row_value_in())) return {};
    if (!is_number(operand) && !CELLAR_TRY(execution_.may_collate())) return {};
    return error(
        "SQLite may miss a virtual table's rows in (a, b) IN (...) with a collation, or with numbers for text; use "
        "EXISTS");
  }

  // Text that is kept in an ordinary table's numeric column is above all text that can be read as a number.
  Result<bool> is_plain_upper_bound(const Plan::Term& term, sqlite3_value* operand) {
    if (term.is_constant || sqlite3_value_frombind(operand) != 0 || bytes_of(operand) >= kNumbersBefore) return true;
    return !CELLAR_TRY(execution_.has_ordinary_tables()) || CELLAR_TRY(execution_.numbers().read(operand)).has_value();
  }

  Status restrict_key(const Plan::Term& term, sqlite3_value* operand) {
    std::string text(bytes_of(operand));
    if (is_pattern(term.op)) {
      restrict_to_pattern(term.op == SQLITE_INDEX_CONSTRAINT_LIKE, text);
    } else if (is_lower_bound(term.op)) {
      raise({term.op == SQLITE_INDEX_CONSTRAINT_GT ? "AFTER" : "FROM", text});
    } else {
      if (!CELLAR_TRY(is_plain_upper_bound(term, operand))) text = kNumbersBefore;
      if (!can_be_key(text) || (upper_ && text >= upper_->key)) return {};
      upper_ = {term.op == SQLITE_INDEX_CONSTRAINT_LT ? "BEFORE" : "TO", text};
    }
    return {};
  }

  void raise(Bound bound) {
    if (can_be_key(bound.key) && (!lower_ || bound.key > lower_->key)) lower_ = std::move(bound);
  }

  // LIKE ignores the case of ASCII letters. Every spelling of its prefix lies between the upper-case and the lower.
  void restrict_to_pattern(bool is_like, const std::string& pattern) {
    const std::string_view wildcards = is_like ? std::string_view("%_\0", 3) : std::string_view("*?[\0", 4);
    const std::string prefix = pattern.substr(0, pattern.find_first_of(wildcards));
    if (prefix.size() + 1 < pattern.size()) add({"WHERE", "KEY", "MATCH", glob_for(is_like, pattern)});
    if (!can_be_key(prefix)) return;
    if (!is_like || upper_case(prefix) == lower_case(prefix)) {
      prefix_ = prefix;
    } else {
      raise({"FROM", upper_case(prefix)});
      last_prefix_ = lower_case(prefix);
    }
  }

  void add_key_clauses() {
    if (lower_) add({lower_->clause, lower_->key});
    if (upper_) add({upper_->clause, upper_->key});
    if (!prefix_.empty()) add({"PREFIX", prefix_});
    if (!last_prefix_.empty()) add({"TOPREFIX", last_prefix_});
    matches_nothing_ |= lower_ && upper_ && lower_->key > upper_->key;
  }

  Status test_value(const Plan::Term& term, sqlite3_value* operand) {
    const SqlColumn& column = table_.column(term.column);
    const bool is_order = is_lower_bound(term.op) || is_upper_bound(term.op);
    if (is_order && column.type == ColumnType::kText && is_number(operand)) {
      CELLAR_TRY(execution_.catalog().check_order_with_number(table_.name, column.name));
    }
    has_test_ = true;
    Words tests;
    if (is_comparison(term.op) && !plan_.lookup) {
      tests = CELLAR_TRY(term.is_list ? tests_for_list(column, operand) : tests_for(term, operand));
    } else if (is_pattern(term.op) && column.type == ColumnType::kText && is_text(operand)) {
      tests = {"WHERE", column.name, "MATCH", glob_for(term.op == SQLITE_INDEX_CONSTRAINT_LIKE, bytes_of(operand))};
    }
    add(tests.empty() ? Words{"WHERE", column.name, "EXISTS"} : tests);
    can_seek_ |= term.column == plan_.by && !tests.empty();
    return {};
  }

  // The server's tests that keep every row which SQLite's comparison would; none if there are none.
  Result<Words> tests_for(const Plan::Term& term, sqlite3_value* operand) {
    const SqlColumn& column = table_.column(term.column);
    if (column.type != ColumnType::kText) {
      const std::optional<SqlNumber> number = CELLAR_TRY(execution_.numbers().read(operand));
      return number ? number_tests(column, term.op, *number) : Words();
    }
    if (!is_text(operand)) return Words();
    if (is_upper_bound(term.op) && !CELLAR_TRY(is_plain_upper_bound(term, operand))) return Words();
    // Every blob is above all text, whatever its bytes.
    if (is_lower_bound(term.op) && !has_text_above(term.column) &&
        CELLAR_TRY(execution_.catalog().has_blobs(table_.name, column.name))) {
      return Words();
    }
    return Words{"WHERE", column.name, "BYTES", op_name(term.op), std::string(bytes_of(operand))};
  }

  // The same for IN.
  Result<Words> tests_for_list(const SqlColumn& column, sqlite3_value* list) {
    const bool is_text_column = column.type == ColumnType::kText;
    if (column.type == ColumnType::kReal || (is_text_column && CELLAR_TRY(execution_.may_collate()))) return Words();
    Words values;
    bool can_test = true;
    CELLAR_TRY(for_each_in_list(list, [&](sqlite3_value* value) -> Status {
      can_test = can_test && values.size() < Catalog::kMostTestWords && !(is_text_column && is_number(value));
      if (!can_test || sqlite3_value_type(value) == SQLITE_NULL) return {};
      if (is_text_column) {
        values.emplace_back(bytes_of(value));
      } else if (const std::optional<SqlNumber> number = CELLAR_TRY(execution_.numbers().read(value))) {
        // An integer column's values are written plainly, so each has one spelling.
        if (*number >= INT64_MIN && *number <= INT64_MAX)
          values.push_back(std::to_string(static_cast<int64_t>(*number)));
      }
      return {};
    }));
    if (!can_test || values.empty()) return Words();
    Words tests = {"WHERE", column.name, "IN", std::to_string(values.size())};
    append_words(tests, values);
    return tests;
  }

  bool has_text_above(int column) const {
    for (size_t i = 0; i < plan_.terms.size(); ++i) {
      if (plan_.terms[i].column == column && is_upper_bound(plan_.terms[i].op) && is_text(operands_[i])) return true;
    }
    return false;
  }

  Status look_up(const Plan::Term& term, sqlite3_value* operand) {
    Words keys;
    if (term.is_list) {
      if (table_.is_text(term.column) && CELLAR_TRY(execution_.may_collate())) return {};
      CELLAR_TRY(for_each_in_list(operand, [&](sqlite3_value* each) { return add_keys(term, each, keys); }));
    } else {
      CELLAR_TRY(add_keys(term, operand, keys));
    }
    std::erase_if(keys, [](const std::string& key) { return !can_be_key(key); });
    std::sort(keys.begin(), keys.end());
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
    if (plan_.reversed) std::reverse(keys.begin(), keys.end());
    scan_.keys = std::move(keys);
    return {};
  }

  // Adds the keys of the rows in which the term's column may equal `value`.
  Status add_keys(const Plan::Term& term, sqlite3_value* value, Words& keys) {
    if (sqlite3_value_type(value) == SQLITE_NULL) return {};
    bool compares_numbers = is_number(value);
    if (term.column == kKeyColumn) {
      if (sqlite3_value_type(value) != SQLITE_INTEGER) keys.emplace_back(bytes_of(value));
      if (!compares_numbers) return {};
    } else {
      const SqlColumn& column = table_.column(term.column);
      compares_numbers |= column.type != ColumnType::kText;
      // One lookup costs the server a scan at most, which is less than making an index here.
      Words tests = CELLAR_TRY(tests_for(term, value));
      if (!tests.empty() && (column.is_indexed || execution_.is_first_lookup(term.column))) {
        if (column.is_indexed) append_words(tests, {"BY", column.name});
        const ScanRequest scan{.table = table_.name, .rows = std::move(tests), .keys_only = true};
        return for_each_row(execution_.catalog().client(), scan, [&](const Row& row) {
          keys.push_back(row.key);
          return Status();
        });
      }
    }
    const AutomaticIndex* index = CELLAR_TRY(execution_.automatic_index(term.column));
    const auto add_range = [&](auto found) {
      for (; found.first != found.second; ++found.first) keys.push_back(found.first->second);
    };
    const auto number = compares_numbers ? CELLAR_TRY(execution_.numbers().read(value)) : std::nullopt;
    if (number) add_range(index->by_number.equal_range(*number));
    add_range(index->by_text.equal_range(std::string(bytes_of(value))));
    return {};
  }

  void restrict_time(int op, sqlite3_value* operand) {
    if (sqlite3_value_type(operand) != SQLITE_INTEGER) return;
    const int64_t time = std::clamp<int64_t>(sqlite3_value_int64(operand), -1, limits::kTimestamp + 1);
    if (!is_upper_bound(op)) since_ = std::max(since_, op == SQLITE_INDEX_CONSTRAINT_GT ? time + 1 : time);
    if (!is_lower_bound(op)) until_ = std::min(until_, op == SQLITE_INDEX_CONSTRAINT_LT ? time : time + 1);
  }

  void select_cells() {
    matches_nothing_ |= since_ >= until_;
    if (since_ > 0) scan_.since = since_;
    if (until_ <= limits::kTimestamp) scan_.until = until_;
    if (!family_) return;
    matches_nothing_ |= std::find(table_.families.begin(), table_.families.end(), *family_) == table_.families.end();
    const bool is_one_column = qualifier_ && qualifier_->size() <= limits::kQualifier;
    scan_.columns = is_one_column ? Words{*family_ + ":" + *qualifier_} : Words{"FAMILY", *family_};
  }

  void select_columns() {
    if (can_seek_) add({"BY", table_.column(plan_.by).name});
    scan_.columns = plan_.columns;
    scan_.keys_only = plan_.columns.empty();
    // A column that is tested is among those used, and the rows that pass have it.
    scan_.with_empty = !scan_.keys_only && !has_test_;
  }

  Execution& execution_;
  const SqlTable& table_;
  const Plan& plan_;
  sqlite3_value** operands_;
  ScanRequest scan_;

  std::optional<Bound> lower_;
  std::optional<Bound> upper_;
  std::string prefix_;
  std::string last_prefix_;
  std::optional<std::string> family_;
  std::optional<std::string> qualifier_;
  int64_t since_ = 0;
  int64_t until_ = limits::kTimestamp + 1;
  size_t page_ = 0;
  bool matches_nothing_ = false;
  bool has_test_ = false;
  bool can_seek_ = false;
};

}  // namespace

Result<ScanRequest> make_fetch(Execution& execution, const Plan& plan, sqlite3_value** operands) {
  return FetchMaker(execution, plan, operands).run();
}

}  // namespace cellar::tools
