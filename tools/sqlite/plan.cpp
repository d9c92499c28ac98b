#include "tools/sqlite/plan.h"

#include <algorithm>

#include "base/text.h"
#include "tools/sqlite/terms.h"

namespace cellar::tools {
namespace {

// Guesses at how many rows a scan gives. Only their order matters: it makes joins look rows up by key or index.
constexpr double kRowsInTable = 1e6;
constexpr double kRowsInRange = 1e4;
constexpr double kRowsWithValue = 10;
constexpr double kCostOfRequest = 20;
constexpr int kLastColumnBit = 63;  // in colUsed, it stands for all later columns too

class Planner {
 public:
  Planner(const SqlTable& table, sqlite3_index_info& query) : table_(table), query_(query) {}

  Plan run() && {
    for (int i = 0; i < query_.nConstraint; ++i) consider(i);
    const bool has_key =
        has_term([](const Plan::Term& term) { return term.column == kKeyColumn && is_equality(term.op); });
    const bool has_range = has_term([](const Plan::Term& term) { return term.column == kKeyColumn; });
    rows_ = has_key ? 1 : has_range ? kRowsInRange : kRowsInTable;
    if (!table_.as_cells) {
      choose_index();
      choose_columns();
    }
    const bool by_key = query_.nOrderBy > 0 && query_.aOrderBy[0].iColumn == kKeyColumn;
    if (by_key && plan_.by == 0 && (query_.nOrderBy == 1 || !table_.as_cells)) {
      query_.orderByConsumed = 1;
      plan_.reversed = query_.aOrderBy[0].desc != 0;
    }
    query_.estimatedRows = static_cast<sqlite3_int64>(rows_);
    query_.estimatedCost = kCostOfRequest + rows_ - 0.001 * static_cast<double>(plan_.terms.size());
    query_.idxStr = sqlite3_mprintf("%s", describe(has_key).c_str());
    query_.needToFreeIdxStr = 1;
    return std::move(plan_);
  }

 private:
  bool has_term(FunctionRef<bool(const Plan::Term&)> test) const {
    return std::any_of(plan_.terms.begin(), plan_.terms.end(), test);
  }

  bool is_useful(int column, int op) const {
    if (is_paging(op)) return true;
    if (column == kKeyColumn) return is_comparison(op) || is_pattern(op);
    if (!table_.as_cells) return is_comparison(op) || is_pattern(op) || op == SQLITE_INDEX_CONSTRAINT_ISNOTNULL;
    return column == kTimeColumn ? is_comparison(op) : column != kValueColumn && is_equality(op);
  }

  void consider(int which) {
    const auto& constraint = query_.aConstraint[which];
    const int column = is_paging(constraint.op) ? -1 : constraint.iColumn;
    if (constraint.usable == 0 || !is_useful(column, constraint.op)) return;
    // LIKE 'p%' also arrives as a range that ignores case, and means nothing to the server.
    if (is_comparison(constraint.op) && !same_word(sqlite3_vtab_collation(&query_, which), "BINARY")) return;
    sqlite3_value* operand = nullptr;
    const bool is_constant = sqlite3_vtab_rhs_value(&query_, which, &operand) == SQLITE_OK;
    const bool is_value = column > kKeyColumn && !table_.as_cells;
    kinds_.push_back(is_constant ? kind_of(operand)
                     : is_value  ? table_.column(column).index.value_or(kTextKind)
                                 : kTextKind);
    plan_.terms.push_back({column, constraint.op, is_constant});
    query_.aConstraintUsage[which].argvIndex = static_cast<int>(plan_.terms.size());
  }

  void choose_index() {
    for (size_t i = 0; i < plan_.terms.size(); ++i) {
      const Plan::Term& term = plan_.terms[i];
      if (term.column <= kKeyColumn || table_.column(term.column).index != kinds_[i]) continue;
      const double rows = is_equality(term.op) ? kRowsWithValue : kRowsInRange;
      if (rows >= rows_ || !can_push(table_, plan_, kinds_, i)) continue;
      rows_ = rows;
      plan_.by = term.column;
    }
  }

  void choose_columns() {
    Words used;
    for (int position = 1; position <= std::ssize(table_.layout.columns); ++position) {
      if ((query_.colUsed >> std::min(position, kLastColumnBit) & 1) != 0) used.push_back(table_.column(position).name);
    }
    if (used.empty() || used.size() < table_.layout.columns.size()) plan_.columns = std::move(used);
  }

  std::string describe_term(size_t which) const {
    constexpr const char* kCellsNames[] = {"key", "family", "qualifier", "ts"};
    const Plan::Term& term = plan_.terms[which];
    if (is_paging(term.op)) return term.op == SQLITE_INDEX_CONSTRAINT_LIMIT ? "LIMIT" : "OFFSET";
    if (term.column == kKeyColumn || table_.as_cells) {
      return fmt::format("{} {}", kCellsNames[term.column], is_pattern(term.op) ? "PREFIX" : op_name(term.op));
    }
    return fmt::format("WHERE {} {}", printable(table_.column(term.column).name),
                       can_push(table_, plan_, kinds_, which) ? op_name(term.op) : "EXISTS");
  }

  std::string describe(bool has_key) const {
    std::string text = has_key ? "CGET" : "CSCAN";
    if (plan_.by != 0) text += " BY " + printable(table_.column(plan_.by).name);
    for (size_t i = 0; i < plan_.terms.size(); ++i) text += ", " + describe_term(i);
    if (query_.orderByConsumed != 0) text += plan_.reversed ? ", key order REV" : ", key order";
    if (!plan_.columns) return text;
    text += plan_.columns->empty() ? ", KEYSONLY" : ", columns";
    for (const std::string& column : *plan_.columns) text += " " + printable(column);
    return text;
  }

  const SqlTable& table_;
  sqlite3_index_info& query_;
  Plan plan_;
  std::vector<ValueKind> kinds_;  // a guess, for an operand that is not a constant
  double rows_ = 0;
};

}  // namespace

Plan make_plan(const SqlTable& table, sqlite3_index_info& query) { return Planner(table, query).run(); }

}  // namespace cellar::tools
