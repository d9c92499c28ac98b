#include "tools/sql/database.h"

#include "base/text.h"
#include "tools/cli/text_table.h"
#include "tools/sqlite/virtual_tables.h"

namespace cellar::tools {
namespace {

// Newer versions of SQLite quote a missing column's name and add advice, which this takes off again.
std::string without_advice(std::string_view said) {
  constexpr std::string_view kQuoted = "no such column: \"";
  const size_t advice = said.rfind("\" - should this be a string literal");
  if (!said.starts_with(kQuoted) || advice == std::string_view::npos) return std::string(said);
  return fmt::format("no such column: {}", said.substr(kQuoted.size(), advice - kQuoted.size()));
}

// A statement may read tables and no more. So it cannot connect to another server, hand SQLite a pointer, or set a
// pragma, some of which hold for the whole process.
int authorize(void* /*data*/, int action, const char* first, const char* second, const char* /*schema*/,
              const char* /*view*/) {
  if (action == SQLITE_FUNCTION) {
    return same_word(second, "cellar_connect") || same_word(second, "fts3_tokenizer") ? SQLITE_DENY : SQLITE_OK;
  }
  const bool has_value = action == SQLITE_PRAGMA && second != nullptr;
  return has_value && !lower_case(first).starts_with("table_") ? SQLITE_DENY : SQLITE_OK;
}

}  // namespace

Result<SqlDatabase> SqlDatabase::open(const std::shared_ptr<Catalog>& catalog) {
  sqlite3_auto_extension(reinterpret_cast<void (*)()>(sqlite3_cellar_init));
  sqlite3* handle = nullptr;
  const int code = sqlite3_open_v2(":memory:", &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  SqlDatabase database;
  database.handle_.reset(handle);
  if (code != SQLITE_OK) return database.failure();
  // Otherwise a misspelt "d:column" would be a string, and match nothing in silence.
  sqlite3_db_config(handle, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
  sqlite3_limit(handle, SQLITE_LIMIT_ATTACHED, 0);
  sqlite3_set_authorizer(handle, authorize, nullptr);
  CELLAR_TRY(add_virtual_tables(handle, catalog));
  return database;
}

Result<SqlStatement> SqlDatabase::prepare(const std::string& sql) const {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(handle(), sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK) return failure();
  return SqlStatement(prepared, sqlite3_finalize);
}

Result<bool> SqlDatabase::step(const SqlStatement& statement) const {
  const int code = sqlite3_step(statement.get());
  if (code != SQLITE_ROW && code != SQLITE_DONE) return failure();
  return code == SQLITE_ROW;
}

Status SqlDatabase::failure() const {
  const std::string why = without_advice(sqlite3_errmsg(handle()));
  // Backslashes stay, since Cellar's own messages have had their values escaped already.
  std::string shown;
  for (const std::string_view piece : split(why, "\\")) shown += for_terminal(piece) + '\\';
  shown.pop_back();
  if (why.starts_with("no such table")) return error("{}; CTABLE LIST names the tables", shown);
  if (why.starts_with("unrecognized token: \":") || why.starts_with("near \":")) {
    return error("{}; put a column's name in double quotes, as in \"d:name\"", shown);
  }
  if (why.starts_with("no such column")) {
    return error("{}; columns are written \"family:qualifier\", and text 'like this'", shown);
  }
  return error("{}", shown);
}

}  // namespace cellar::tools
