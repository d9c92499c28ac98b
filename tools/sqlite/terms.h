#pragma once

#include "tools/sqlite/api.h"
#include "tools/sqlite/plan.h"

// What planning a scan and starting it must agree on.
namespace cellar::tools {

inline bool is_equality(int op) { return op == SQLITE_INDEX_CONSTRAINT_EQ; }
inline bool is_lower_bound(int op) { return op == SQLITE_INDEX_CONSTRAINT_GT || op == SQLITE_INDEX_CONSTRAINT_GE; }
inline bool is_upper_bound(int op) { return op == SQLITE_INDEX_CONSTRAINT_LT || op == SQLITE_INDEX_CONSTRAINT_LE; }
inline bool is_comparison(int op) { return is_equality(op) || is_lower_bound(op) || is_upper_bound(op); }
inline bool is_pattern(int op) { return op == SQLITE_INDEX_CONSTRAINT_LIKE || op == SQLITE_INDEX_CONSTRAINT_GLOB; }
inline bool is_paging(int op) { return op == SQLITE_INDEX_CONSTRAINT_LIMIT || op == SQLITE_INDEX_CONSTRAINT_OFFSET; }

// As the server's tests name it.
inline const char* op_name(int op) {
  switch (op) {
    case SQLITE_INDEX_CONSTRAINT_EQ: return "EQ";
    case SQLITE_INDEX_CONSTRAINT_GT: return "GT";
    case SQLITE_INDEX_CONSTRAINT_GE: return "GE";
    case SQLITE_INDEX_CONSTRAINT_LT: return "LT";
    case SQLITE_INDEX_CONSTRAINT_LE: return "LE";
    default: return "EXISTS";
  }
}

inline ValueKind kind_of(sqlite3_value* value) {
  const int type = sqlite3_value_type(value);
  return type == SQLITE_INTEGER || type == SQLITE_FLOAT ? kNumberKind : type == SQLITE_BLOB ? kBlobKind : kTextKind;
}

// Whether the server's test keeps every row that SQLite's comparison would. In SQLite `x > 5` holds for all text, and
// `x < 'a'` for all numbers, so a range must be closed against the other kinds, or the column's values must be of one.
// `kinds` has the kind of each term's operand.
inline bool can_push(const SqlTable& table, const Plan& plan, const std::vector<ValueKind>& kinds, size_t which) {
  const Plan::Term& term = plan.terms[which];
  if (!is_comparison(term.op)) return false;
  if (is_equality(term.op) || (kinds[which] == kNumberKind && is_upper_bound(term.op))) return true;
  const SqlColumn& column = table.column(term.column);
  if (column.kinds == kinds[which] && (table.layout.saw_all_rows || column.index == kinds[which])) return true;
  for (size_t i = 0; i < plan.terms.size(); ++i) {
    const Plan::Term& other = plan.terms[i];
    const bool is_opposite = is_lower_bound(term.op) ? is_upper_bound(other.op) : is_lower_bound(other.op);
    if (other.column == term.column && is_opposite && kinds[i] == kinds[which]) return true;
  }
  return false;
}

}  // namespace cellar::tools
