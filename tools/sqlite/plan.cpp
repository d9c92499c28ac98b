#include "tools/sqlite/plan.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"

namespace cellar::tools {
namespace {

// Guesses at how many rows a scan gives. Only their order matters: it makes joins look rows up by key or index.
constexpr double kRowsInTable = 1e6;
constexpr double kRowsInRange = 1e4;
constexpr double kRowsWithUnindexedValue = 100;
constexpr double kRowsWithValue = 10;
constexpr double kRowsInList = 5;
constexpr double kCostOfRequest = 20;
// Grouping holds the rows in memory, whereas SQLite's sorter moves them to a file.
constexpr int64_t kLargestGrouped = limits::kGiB;
constexpr int kLastColumnBit = 63;  // in colUsed, it stands for all later columns too
constexpr int kMostLists = 32;      // SQLite says whether a constraint is an IN only for this many

class Planner {
 public:
  Planner(const SqlTable& table, const StatementNeeds& statement, sqlite3_index_info& query)
      : table_(table), statement_(statement), query_(query) {}

  Plan run() && {
    for (int i = 0; i < query_.nConstraint; ++i) consider(i);
    choose_access();
    take_terms();
    if (!table_.as_cells) choose_columns();
    const bool by_key = query_.nOrderBy > 0 && query_.aOrderBy[0].iColumn == kKeyColumn;
    if (by_key && plan_.by == 0 && (query_.nOrderBy == 1 || !table_.as_cells)) {
      query_.orderByConsumed = 1;
      plan_.reversed = query_.aOrderBy[0].desc != 0;
    }
    choose_grouping();
    query_.estimatedRows = static_cast<sqlite3_int64>(rows_);
    query_.estimatedCost = kCostOfRequest + rows_ - 0.001 * static_cast<double>(plan_.terms.size());
    query_.idxStr = sqlite3_mprintf("%s", describe().c_str());
    query_.needToFreeIdxStr = 1;
    return std::move(plan_);
  }

 private:
  struct Candidate : Plan::Term {
    int constraint = 0;
    bool can_test = false;  // the server probably can, to judge by the operand's type
  };

  bool is_useful(int column, int op) const {
    if (is_paging(op)) return true;
    if (column == kKeyColumn) return is_comparison(op) || is_pattern(op);
    if (!table_.as_cells) return is_comparison(op) || is_pattern(op) || op == SQLITE_INDEX_CONSTRAINT_ISNOTNULL;
    return column == kTimeColumn ? is_comparison(op) : column != kValueColumn && is_equality(op);
  }

  bool is_value(int column) const { return column > kKeyColumn && !table_.as_cells; }

  void consider(int which) {
    const auto& constraint = query_.aConstraint[which];
    const int column = is_paging(constraint.op) ? -1 : constraint.iColumn;
    if (constraint.usable == 0 || !is_useful(column, constraint.op)) return;
    if (is_equality(constraint.op) && which >= kMostLists) return;
    // LIKE 'p%' also arrives as a range that ignores case, and means nothing to the server.
    if (is_comparison(constraint.op) && !same_word(sqlite3_vtab_collation(&query_, which), "BINARY")) return;
    sqlite3_value* operand = nullptr;
    const bool is_constant = sqlite3_vtab_rhs_value(&query_, which, &operand) == SQLITE_OK;
    const bool is_list = is_equality(constraint.op) && sqlite3_vtab_in(&query_, which, -1) != 0;
    const bool may_be_row_value = statement_.has_row_value_in && is_equality(constraint.op) && !is_constant && !is_list;
    if (may_be_row_value && table_.is_text(column)) return;
    const bool can_test = is_value(column) && is_comparison(constraint.op) &&
                          (!is_constant || is_text(operand) || !table_.is_text(column));
    candidates_.push_back({{column, constraint.op, is_constant, is_list}, which, can_test});
  }

  double rows_through(const Candidate& term) const {
    if (term.column == kKeyColumn) return !is_equality(term.op) ? kRowsInRange : term.is_list ? kRowsInList : 1;
    if (!term.can_test) return kRowsInTable;
    if (table_.column(term.column).is_indexed) return is_equality(term.op) ? kRowsWithValue : kRowsInRange + 1;
    return is_equality(term.op) && !term.is_constant && !term.is_list ? kRowsWithUnindexedValue : kRowsInTable;
  }

  void choose_access() {
    const Candidate* best = nullptr;
    for (const Candidate& term : candidates_) {
      if (rows_through(term) >= rows_) continue;
      rows_ = rows_through(term);
      best = &term;
    }
    if (best == nullptr) return;
    if (is_equality(best->op) && (best->column == kKeyColumn || !best->is_constant)) {
      lookup_ = best;
    } else {
      plan_.by = best->column;
    }
  }

  // An IN is taken whole or not at all. Given its values one at a time, SQLite would test the rows with = instead, and
  // so without the affinity and the collation of a subquery.
  void take_terms() {
    for (const Candidate& term : candidates_) {
      if (term.is_list && &term != lookup_ && (lookup_ != nullptr || !is_value(term.column))) continue;
      if (term.is_list) sqlite3_vtab_in(&query_, term.constraint, 1);
      if (&term == lookup_) plan_.lookup = plan_.terms.size();
      plan_.terms.push_back(term);
      taken_.push_back(term);
      query_.aConstraintUsage[term.constraint].argvIndex = static_cast<int>(plan_.terms.size());
    }
  }

  // The order is the only thing promised: SQLite still finds where each group ends, and adds it up.
  void choose_grouping() {
    constexpr int kIsGroupBy = 1;
    if (sqlite3_vtab_distinct(&query_) != kIsGroupBy || plan_.lookup || table_.bytes > kLargestGrouped) return;
    const std::span order(query_.aOrderBy, static_cast<size_t>(query_.nOrderBy));
    if (order.empty() || !std::all_of(order.begin(), order.end(), [&](const auto& by) { return is_value(by.iColumn); }))
      return;
    for (const auto& by : order) plan_.grouping.emplace_back(by.iColumn, by.desc != 0);
    query_.orderByConsumed = 1;
  }

  void choose_columns() {
    plan_.uses_key = (query_.colUsed & 1) != 0;
    for (int position = 1; position <= std::ssize(table_.layout); ++position) {
      if ((query_.colUsed >> std::min(position, kLastColumnBit) & 1) == 0) continue;
      plan_.columns.push_back(table_.column(position).name);
    }
  }

  std::string describe_term(const Candidate& term) const {
    constexpr const char* kCellsNames[] = {"key", "family", "qualifier", "ts"};
    if (is_paging(term.op)) return term.op == SQLITE_INDEX_CONSTRAINT_LIMIT ? "LIMIT" : "OFFSET";
    const char* op = term.is_list ? "IN" : op_name(term.op);
    if (!is_value(term.column))
      return fmt::format("{} {}", kCellsNames[term.column], is_pattern(term.op) ? "PREFIX" : op);
    if (!term.can_test) op = is_pattern(term.op) && table_.is_text(term.column) ? "MATCH" : "EXISTS";
    return fmt::format("WHERE {} {}", printable(table_.column(term.column).name), op);
  }

  std::string describe() const {
    const int through = plan_.lookup ? plan_.terms[*plan_.lookup].column : plan_.by;
    std::string text = plan_.lookup && through == kKeyColumn ? "CGET" : "CSCAN";
    if (through != kKeyColumn) {
      const SqlColumn& column = table_.column(through);
      text += (column.is_indexed ? " BY " : " AUTOMATIC INDEX ON ") + printable(column.name);
    }
    for (const Candidate& term : taken_) text += ", " + describe_term(term);
    if (query_.orderByConsumed != 0)
      text += !plan_.grouping.empty() ? ", grouped" : plan_.reversed ? ", key order REV" : ", key order";
    if (table_.as_cells) return text;
    text += plan_.columns.empty() ? ", KEYSONLY" : ", columns";
    for (const std::string& column : plan_.columns) text += " " + printable(column);
    return text;
  }

  const SqlTable& table_;
  const StatementNeeds& statement_;
  sqlite3_index_info& query_;
  Plan plan_;
  std::vector<Candidate> candidates_;
  std::vector<Candidate> taken_;  // the plan's terms
  const Candidate* lookup_ = nullptr;
  double rows_ = kRowsInTable;
};

}  // namespace

Plan make_plan(const SqlTable& table, const StatementNeeds& statement, sqlite3_index_info& query) {
  return Planner(table, statement, query).run();
}

}  // namespace cellar::tools
