#include "tools/sql/order_check.h"

#include <algorithm>

#include "base/number.h"

// The statement is compiled once more, for empty tables in which each text column has a collation of its own. EXPLAIN
// shows the collation of every comparison, and so which column it is about, through any alias, subquery or grouping.
namespace cellar::tools {
namespace {

// A row of EXPLAIN.
struct Instruction {
  bool is(std::initializer_list<std::string_view> names) const {
    return std::find(names.begin(), names.end(), opcode) != names.end();
  }

  std::string opcode;
  int p1, p2, p3;
  std::string p4;
  int p5;
};

// Follows which registers hold numbers. Constants are set at a program's end, before it jumps back to its start, so
// it must be taken through twice.
class NumericRegisters {
 public:
  bool has(int which) const { return numeric_.contains(which); }

  void follow(const Instruction& step) {
    if (step.is({"Integer", "Int64", "Real", "Count"})) set(step.p2, true);
    if (step.is({"Add", "Subtract", "Multiply", "Divide", "Remainder"})) set(step.p3, true);
    if (step.is({"String8", "String", "Blob", "Null", "Variable"})) set(step.p2, false);
    if (step.is({"Column", "VColumn", "Concat"})) set(step.p3, false);
    if (step.is({"Function", "PureFunc"})) set(step.p3, gives_number(step.p4));
    if (step.is({"AggFinal"})) set(step.p1, gives_number(step.p4));
    if (step.is({"Cast"})) set(step.p1, step.p2 > 'B');
    if (!step.is({"Copy", "SCopy"})) return;
    for (int i = 0; i <= step.p3; ++i) set(step.p2 + i, has(step.p1 + i));
  }

 private:
  static bool gives_number(std::string_view call) {
    constexpr std::string_view kNumeric[] = {"abs", "avg", "count", "length", "round", "sum", "total"};
    return std::find(std::begin(kNumeric), std::end(kNumeric), call.substr(0, call.find('('))) != std::end(kNumeric);
  }

  void set(int which, bool is_numeric) {
    if (is_numeric) {
      numeric_.insert(which);
    } else {
      numeric_.erase(which);
    }
  }

  std::set<int> numeric_;
};

Result<std::vector<Instruction>> explain(const SqlDatabase& database, const std::string& sql) {
  const SqlStatement rows = CELLAR_TRY(database.prepare("EXPLAIN " + sql));
  const auto number = [&](int column) { return sqlite3_column_int(rows.get(), column); };
  const auto text = [&](int column) -> std::string {
    const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(rows.get(), column));
    return bytes == nullptr ? "" : bytes;
  };
  std::vector<Instruction> program;
  while (CELLAR_TRY(database.step(rows)))
    program.push_back({text(1), number(2), number(3), number(4), text(5), number(6)});
  return program;
}

// A table and a column, by the number in their collation's name.
using MarkedColumns = std::vector<std::pair<std::string, std::string>>;

// An ordinary table hides the virtual one of its name.
Result<MarkedColumns> add_marked_tables(const SqlDatabase& database, Catalog& catalog) {
  const auto unused = [](void* /*data*/, int /*size*/, const void* /*one*/, int /*size*/, const void* /*other*/) {
    return 0;
  };
  sqlite3_db_config(database.handle(), SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, nullptr);  // for names like sqlite_x
  MarkedColumns marked;
  for (const TableForm& form : *CELLAR_TRY(catalog.forms())) {
    if (form.as_cells || !catalog.layouts().contains(form.table)) continue;
    std::string sql = fmt::format("CREATE TABLE {}(key TEXT", quoted_name(form.sql_name));
    for (const SqlColumn& column : catalog.layouts().at(form.table)) {
      sql += fmt::format(", {} {}", quoted_name(column.sql_name), name_of(column.type));
      if (column.type != ColumnType::kText) continue;
      const std::string collation = fmt::format("c{}", marked.size());
      sqlite3_create_collation(database.handle(), collation.c_str(), SQLITE_UTF8, nullptr, unused);
      sql += " COLLATE " + collation;
      marked.emplace_back(form.table, column.name);
    }
    CELLAR_TRY(database.step(CELLAR_TRY(database.prepare(sql + ")"))));
  }
  return marked;
}

}  // namespace

Status check_order_comparisons(const std::string& sql, const std::shared_ptr<Catalog>& catalog) {
  constexpr int kAffinityBits = 0x47;
  constexpr int kTextAffinity = 'B';
  const SqlDatabase database = CELLAR_TRY(SqlDatabase::open(catalog));
  const MarkedColumns marked = CELLAR_TRY(add_marked_tables(database, *catalog));
  if (marked.empty()) return {};

  const std::vector<Instruction> program = CELLAR_TRY(explain(database, sql));
  NumericRegisters numbers;
  for (const Instruction& step : program) numbers.follow(step);
  for (const Instruction& step : program) {
    numbers.follow(step);
    if (!step.is({"Lt", "Le", "Gt", "Ge"}) || (step.p5 & kAffinityBits) != kTextAffinity) continue;
    if (!step.p4.starts_with('c') || !(numbers.has(step.p1) || numbers.has(step.p3))) continue;
    // The collation's name is followed by a hyphen and its encoding.
    const auto which = static_cast<size_t>(parse_integer(step.p4.substr(1, step.p4.find('-') - 1)).value_or(-1));
    if (which < marked.size()) CELLAR_TRY(catalog->check_order_with_number(marked[which].first, marked[which].second));
  }
  return {};
}

}  // namespace cellar::tools
