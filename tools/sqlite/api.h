#pragma once

// The virtual tables call SQLite through the table of functions that it gives to an extension, so the same objects
// serve `cellar sql` and any program that loads them. Only this folder's sources include this header.
#include <sqlite3ext.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/status.h"

SQLITE_EXTENSION_INIT3

namespace cellar::tools {

// A number gives the text that SQLite prints for it.
inline std::string_view bytes_of(sqlite3_value* value) {
  const auto* bytes = sqlite3_value_type(value) == SQLITE_BLOB ? sqlite3_value_blob(value) : sqlite3_value_text(value);
  return {static_cast<const char*>(bytes), static_cast<size_t>(sqlite3_value_bytes(value))};
}

inline bool is_number(sqlite3_value* value) {
  return sqlite3_value_type(value) == SQLITE_INTEGER || sqlite3_value_type(value) == SQLITE_FLOAT;
}
inline bool is_text(sqlite3_value* value) { return sqlite3_value_type(value) == SQLITE_TEXT; }

inline void give_text(sqlite3_context* result, std::string_view text) {
  sqlite3_result_text64(result, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

inline void give_failure(sqlite3_context* result, const Status& failure) {
  sqlite3_result_error(result, std::string(failure.message()).c_str(), -1);
}

struct FinalizeStatement {
  void operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }
};
using OwnStatement = std::unique_ptr<sqlite3_stmt, FinalizeStatement>;

inline Result<OwnStatement> prepare_own(sqlite3* database, const std::string& sql) {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(database, sql.c_str(), -1, &prepared, nullptr) == SQLITE_OK) return OwnStatement(prepared);
  return error("{}", sqlite3_errmsg(database));
}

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

}  // namespace cellar::tools
