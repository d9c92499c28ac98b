#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "base/text.h"
#include "tools/sqlite/terms.h"

namespace cellar::tools {
namespace {

bool can_be_key(std::string_view bytes) { return !bytes.empty() && bytes.size() <= limits::kRowKey; }

// Turns a plan's terms and their operands into the clauses of a scan.
class FetchMaker {
 public:
  FetchMaker(const SqlTable& table, const Plan& plan, sqlite3_value** operands)
      : table_(table), plan_(plan), operands_(operands), fetch_{{.table = table.name, .all_versions = table.as_cells}} {
    for (size_t i = 0; i < plan.terms.size(); ++i) kinds_.push_back(kind_of(operands[i]));
  }

  Fetch run() && {
    for (size_t i = 0; i < plan_.terms.size(); ++i) apply(i);
    add_key_clauses();
    table_.as_cells ? select_cells() : select_columns();
    if (page_ > 0) fetch_.scan.first_page = page_;
    if (plan_.reversed) add({"REV"});
    return std::move(fetch_);
  }

 private:
  struct Bound {
    std::string clause;
    std::string key;
  };

  void add(const Words& words) { fetch_.scan.rows.insert(fetch_.scan.rows.end(), words.begin(), words.end()); }

  void apply(size_t which) {
    const Plan::Term& term = plan_.terms[which];
    sqlite3_value* operand = operands_[which];
    if (is_paging(term.op)) {
      page_ += static_cast<size_t>(std::clamp<sqlite3_int64>(sqlite3_value_int64(operand), 0, INT32_MAX));
    } else if (term.op != SQLITE_INDEX_CONSTRAINT_ISNOTNULL && sqlite3_value_type(operand) == SQLITE_NULL) {
      fetch_.matches_nothing = true;
    } else if (term.column == kKeyColumn) {
      restrict_key(term, operand, kinds_[which]);
    } else if (!table_.as_cells) {
      test_value(which);
    } else if (term.column == kTimeColumn) {
      restrict_time(term.op, operand);
    } else if (kinds_[which] == kTextKind) {
      (term.column == kFamilyColumn ? family_ : qualifier_) = bytes_of(operand);
    }
  }

  void restrict_key(const Plan::Term& term, sqlite3_value* operand, ValueKind kind) {
    const std::string text(bytes_of(operand));
    if (is_equality(term.op)) {
      fetch_.scan.only_key = text;
      fetch_.matches_nothing |= !can_be_key(text);
      fetch_.has_numeric_key = kind == kNumberKind && !term.is_constant;
    } else if (kind != kTextKind) {
      return;
    } else if (is_pattern(term.op)) {
      restrict_to_pattern(term.op == SQLITE_INDEX_CONSTRAINT_LIKE, text);
    } else if (is_lower_bound(term.op)) {
      raise({term.op == SQLITE_INDEX_CONSTRAINT_GT ? "AFTER" : "FROM", text});
    } else if (can_be_key(text) && (!upper_ || text < upper_->key)) {
      upper_ = {term.op == SQLITE_INDEX_CONSTRAINT_LT ? "BEFORE" : "TO", text};
    }
  }

  void raise(Bound bound) {
    if (can_be_key(bound.key) && (!lower_ || bound.key > lower_->key)) lower_ = std::move(bound);
  }

  // LIKE ignores the case of ASCII letters. Every spelling of its prefix lies between the upper-case and the lower.
  void restrict_to_pattern(bool is_like, const std::string& pattern) {
    const std::string_view wildcards = is_like ? std::string_view("%_\0", 3) : std::string_view("*?[\0", 4);
    const std::string prefix = pattern.substr(0, pattern.find_first_of(wildcards));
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
    fetch_.matches_nothing |= lower_ && upper_ && lower_->key > upper_->key;
  }

  void test_value(size_t which) {
    const Plan::Term& term = plan_.terms[which];
    const SqlColumn& column = table_.column(term.column);
    sqlite3_value* operand = operands_[which];
    const bool is_real = sqlite3_value_type(operand) == SQLITE_FLOAT;
    has_test_ = true;
    if (!can_push(table_, plan_, kinds_, which) || (is_real && !std::isfinite(sqlite3_value_double(operand)))) {
      return add({"WHERE", column.name, "EXISTS"});
    }
    // A real's own text has only 15 digits, and without its exponent a large one would be read as an integer.
    const std::string text =
        is_real ? fmt::format("{:.17e}", sqlite3_value_double(operand)) : std::string(bytes_of(operand));
    add({"WHERE", column.name, kinds_[which] == kNumberKind ? "NUM" : "BYTES", op_name(term.op), text});
    can_seek_ |= term.column == plan_.by && column.index == kinds_[which];
  }

  void restrict_time(int op, sqlite3_value* operand) {
    if (sqlite3_value_type(operand) != SQLITE_INTEGER) return;
    const int64_t time = std::clamp<int64_t>(sqlite3_value_int64(operand), -1, limits::kTimestamp + 1);
    if (!is_upper_bound(op)) since_ = std::max(since_, op == SQLITE_INDEX_CONSTRAINT_GT ? time + 1 : time);
    if (!is_lower_bound(op)) until_ = std::min(until_, op == SQLITE_INDEX_CONSTRAINT_LT ? time : time + 1);
  }

  void select_cells() {
    fetch_.matches_nothing |= since_ >= until_;
    if (since_ > 0) fetch_.scan.since = since_;
    if (until_ <= limits::kTimestamp) fetch_.scan.until = until_;
    if (!family_) return;
    fetch_.matches_nothing |=
        std::find(table_.families.begin(), table_.families.end(), *family_) == table_.families.end();
    const bool is_one_column = qualifier_ && qualifier_->size() <= limits::kQualifier;
    fetch_.scan.columns = is_one_column ? Words{*family_ + ":" + *qualifier_} : Words{"FAMILY", *family_};
  }

  void select_columns() {
    if (can_seek_) add({"BY", table_.column(plan_.by).name});
    if (!plan_.columns) return;
    fetch_.scan.columns = *plan_.columns;
    fetch_.scan.keys_only = plan_.columns->empty();
    // A column that is tested is among those used, and the rows that pass have it.
    fetch_.needs_other_keys = !fetch_.scan.keys_only && !has_test_;
  }

  const SqlTable& table_;
  const Plan& plan_;
  sqlite3_value** operands_;
  std::vector<ValueKind> kinds_;
  Fetch fetch_;

  std::optional<Bound> lower_;
  std::optional<Bound> upper_;
  std::string prefix_;
  std::string last_prefix_;
  std::optional<std::string> family_;
  std::optional<std::string> qualifier_;
  int64_t since_ = 0;
  int64_t until_ = limits::kTimestamp + 1;
  size_t page_ = 0;
  bool has_test_ = false;
  bool can_seek_ = false;
};

}  // namespace

Fetch make_fetch(const SqlTable& table, const Plan& plan, sqlite3_value** operands) {
  return FetchMaker(table, plan, operands).run();
}

}  // namespace cellar::tools
