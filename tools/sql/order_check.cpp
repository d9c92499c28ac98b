#include "tools/sql/order_check.h"

#include <algorithm>
#include <map>

// The statement is compiled once more, for empty ordinary tables. EXPLAIN then shows where each compared value comes
// from, through any alias, subquery or grouping.
namespace cellar::tools {
namespace {

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

// A row of EXPLAIN.
struct Instruction {
  bool is(std::initializer_list<std::string_view> names) const { return is_among(opcode, names); }
  bool calls(std::initializer_list<std::string_view> names) const {
    return is_among(std::string_view(p4).substr(0, p4.find('(')), names);
  }

  std::string opcode;
  int p1, p2, p3;
  std::string p4;
  int p5;
};

// What is known of a value: that it is a number, that it is from a text column, or nothing.
struct Origin {
  bool is_number = false;
  const std::string* table = nullptr;
  const std::string* text_column = nullptr;
};

using Origins = std::vector<Origin>;  // of a record's fields

// Follows values through a program's registers and cursors, in the order of its instructions. Constants are set at its
// end, before it jumps back to its start, so it must be taken through twice.
class OriginTracer {
 public:
  // `tables` has the fields of each table, by its root page.
  explicit OriginTracer(std::map<int, Origins> tables) : tables_(std::move(tables)) {}

  Origin of(int which) { return registers_[which]; }

  void follow(const Instruction& step, int address) {
    // In coalesce(x, 0), a value that is not NULL jumps over its substitute.
    if (const auto jump = jumps_.extract(address)) registers_[jump.mapped().first] = jump.mapped().second;
    if (step.is({"NotNull"}) && of(step.p1).text_column != nullptr) jumps_[step.p2] = {step.p1, of(step.p1)};
    follow_values(step);
    follow_records(step);
  }

 private:
  static constexpr Origin kNumber{.is_number = true};

  void follow_values(const Instruction& step) {
    if (step.is({"Integer", "Int64", "Real", "Count", "Rowid", "IdxRowid", "NewRowid", "Sequence", "IntCopy", "Not",
                 "BitNot", "IsTrue", "ZeroOrNull"})) {
      registers_[step.p2] = kNumber;
    }
    if (step.is({"Add", "Subtract", "Multiply", "Divide", "Remainder", "BitAnd", "BitOr", "ShiftLeft", "ShiftRight",
                 "And", "Or"})) {
      registers_[step.p3] = kNumber;
    }
    if (step.is({"String8", "String", "Blob", "Null", "Variable"})) registers_[step.p2] = {};
    if (step.is({"VColumn", "Concat"})) registers_[step.p3] = {};
    if (step.is({"Cast"})) registers_[step.p1] = {.is_number = step.p2 > 'B'};
    if (step.is({"Function", "PureFunc", "AggStep"})) registers_[step.p3] = result_of(step);
    if (step.is({"AggValue"})) registers_[step.p3] = of(step.p1);
    const int copied = step.is({"Copy", "SCopy"}) ? step.p3 + 1 : step.is({"Move"}) ? step.p3 : 0;
    for (int i = 0; i < copied; ++i) registers_[step.p2 + i] = of(step.p1 + i);
  }

  Origin result_of(const Instruction& call) {
    if (call.calls({"min", "max", "nullif"})) return of(call.p2);
    if (call.calls({"trim", "ltrim", "rtrim"})) return of(call.p2).is_number ? Origin() : of(call.p2);
    return {.is_number = call.calls(
                {"abs", "avg", "count", "instr", "julianday", "length", "round", "sum", "total", "unixepoch"})};
  }

  // Records pass through sorters and temporary tables. A pseudo-table's one row is the record in a register.
  void follow_records(const Instruction& step) {
    if (step.is({"OpenRead"})) cursors_[step.p1] = tables_[step.p2];
    if (step.is({"OpenDup"})) same_rows_[step.p1] = step.p2;
    if (step.is({"OpenPseudo"})) pseudo_tables_[step.p1] = step.p2;
    if (step.is({"Insert", "IdxInsert", "SorterInsert"})) rows_of(step.p1) = records_[step.p2];
    if (step.is({"SorterData", "RowData"})) records_[step.p2] = rows_of(step.p1);
    if (step.is({"MakeRecord"})) {
      Origins& record = records_[step.p3] = {};
      for (int i = 0; i < step.p2; ++i) record.push_back(of(step.p1 + i));
    }
    if (!step.is({"Column"})) return;
    const Origins& row = rows_of(step.p1);
    registers_[step.p3] = step.p2 < std::ssize(row) ? row[static_cast<size_t>(step.p2)] : Origin();
  }

  Origins& rows_of(int cursor) {
    if (pseudo_tables_.contains(cursor)) return records_[pseudo_tables_[cursor]];
    return cursors_[same_rows_.contains(cursor) ? same_rows_[cursor] : cursor];
  }

  std::map<int, Origins> tables_;
  std::map<int, Origin> registers_;
  std::map<int, Origins> records_;  // by register
  std::map<int, Origins> cursors_;
  std::map<int, int> same_rows_;                 // a cursor, and the one that it duplicates
  std::map<int, int> pseudo_tables_;             // a cursor, and its register
  std::map<int, std::pair<int, Origin>> jumps_;  // an address, and a register as a jump to it leaves it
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

// An ordinary table hides the virtual one of its name. Returns their fields, by their root pages.
Result<std::map<int, Origins>> add_empty_tables(const SqlDatabase& database, Catalog& catalog) {
  sqlite3_db_config(database.handle(), SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, nullptr);  // for names like sqlite_x
  std::map<int, Origins> tables;
  for (const TableForm& form : *CELLAR_TRY(catalog.forms())) {
    if (form.as_cells || !catalog.layouts().contains(form.table)) continue;
    std::string sql = fmt::format("CREATE TABLE {}(key TEXT", quoted_name(form.sql_name));
    Origins fields(1);
    for (const SqlColumn& column : catalog.layouts().at(form.table)) {
      sql += fmt::format(", {} {}", quoted_name(column.sql_name), name_of(column.type));
      fields.push_back(column.type == ColumnType::kText ? Origin{.table = &form.table, .text_column = &column.name}
                                                        : Origin{.is_number = true});
    }
    CELLAR_TRY(database.step(CELLAR_TRY(database.prepare(sql + ")"))));
    const SqlStatement root = CELLAR_TRY(database.prepare("SELECT rootpage FROM sqlite_schema ORDER BY rowid DESC"));
    CELLAR_TRY(database.step(root));
    tables[sqlite3_column_int(root.get(), 0)] = std::move(fields);
  }
  return tables;
}

}  // namespace

Status check_order_comparisons(const std::string& sql, const std::shared_ptr<Catalog>& catalog) {
  constexpr int kAffinityBits = 0x47;
  constexpr int kNumericAffinity = 'C';  // from here on, text that is a number is compared as one
  const SqlDatabase database = CELLAR_TRY(SqlDatabase::open(catalog));
  std::map<int, Origins> tables = CELLAR_TRY(add_empty_tables(database, *catalog));
  if (tables.empty()) return {};

  const std::vector<Instruction> program = CELLAR_TRY(explain(database, sql));
  OriginTracer origins(std::move(tables));
  for (int address = 0; const Instruction& step : program) origins.follow(step, address++);
  for (int address = 0; const Instruction& step : program) {
    origins.follow(step, address++);
    if (!step.is({"Lt", "Le", "Gt", "Ge"}) || (step.p5 & kAffinityBits) >= kNumericAffinity) continue;
    Origin text = origins.of(step.p1);
    Origin other = origins.of(step.p3);
    if (text.is_number) std::swap(text, other);
    if (text.text_column != nullptr && other.is_number) {
      CELLAR_TRY(catalog->check_order_with_number(*text.table, *text.text_column));
    }
  }
  return {};
}

}  // namespace cellar::tools
