#include "tools/sql/sql.h"

#include <sqlite3.h>
#include <unistd.h>

#include <iostream>

#include "base/text.h"
#include "tools/sql/result_writer.h"
#include "tools/sqlite/virtual_tables.h"

namespace cellar::tools {
namespace {

struct SqlRequest {
  std::string query;
  bool csv = false;
  bool json = false;
  uint64_t sample = 20000;
};

using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

// Whether a statement may ask for all of a table's columns, as count(*) does not.
bool has_wildcard(std::string_view sql) {
  for (size_t star = sql.find('*'); star != std::string_view::npos; star = sql.find('*', star + 1)) {
    const std::string before = lower_case(sql.substr(0, sql.find_last_not_of(" \t\r\n", star - 1) + 1));
    for (const std::string_view ending : {"select", "distinct", "all", ",", "."}) {
      if (before.ends_with(ending)) return true;
    }
  }
  return false;
}

// An empty database in memory that shows the server's tables as they are now.
class Database {
 public:
  Database(Client& client, const SqlRequest& request)
      : request_(request), catalog_(std::make_shared<Catalog>(client, request.sample)) {}

  // Runs each statement in `sql`.
  Status run(const std::string& sql) {
    CELLAR_TRY(open());
    for (const char* rest = sql.c_str(); *rest != '\0';) {
      const Statement statement = CELLAR_TRY(prepare(rest));
      if (statement) CELLAR_TRY(write_result(statement.get()));
    }
    return {};
  }

  Status list_tables() {
    CELLAR_TRY(open());
    for (const std::string& name : tables_) fmt::print("{}\n", name);
    return {};
  }

 private:
  // SQLite's last error. Newer versions quote a missing column's name and add advice, which this takes off again.
  std::string message() const {
    constexpr std::string_view kQuoted = "no such column: \"";
    const std::string_view said = sqlite3_errmsg(handle_.get());
    const size_t advice = said.rfind("\" - should this be a string literal");
    if (!said.starts_with(kQuoted) || advice == std::string_view::npos) return std::string(said);
    return fmt::format("no such column: {}", said.substr(kQuoted.size(), advice - kQuoted.size()));
  }

  Status failure() const {
    const std::string why = message();
    const std::string shown = for_terminal(why);
    if (why.starts_with("no such table")) return error("{}; CTABLE LIST names the tables", shown);
    if (why.starts_with("unrecognized token: \":") || why.starts_with("near \":")) {
      return error("{}; put a column's name in double quotes, as in \"d:name\"", shown);
    }
    if (why.starts_with("no such column"))
      return error("{}; columns are written \"family:qualifier\", and text 'like this'", shown);
    return error("{}", shown);
  }

  Status open() {
    sqlite3_auto_extension(reinterpret_cast<void (*)()>(sqlite3_cellar_init));
    sqlite3* handle = nullptr;
    const int code = sqlite3_open(":memory:", &handle);
    handle_.reset(handle);
    if (code != SQLITE_OK) return failure();
    // Otherwise a misspelt "d:column" would be a string, and match nothing in silence.
    sqlite3_db_config(handle, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
    sqlite3_limit(handle, SQLITE_LIMIT_ATTACHED, 0);
    tables_ = CELLAR_TRY(add_virtual_tables(handle, catalog_));
    return {};
  }

  // Takes the first statement off `sql`. It is null for spaces and comments.
  Result<Statement> prepare(const char*& sql) {
    for (;;) {
      sqlite3_stmt* prepared = nullptr;
      const char* rest = nullptr;
      if (sqlite3_prepare_v2(handle_.get(), sql, -1, &prepared, &rest) == SQLITE_OK) {
        sql = rest;
        return Statement(prepared, sqlite3_finalize);
      }
      const Status why = failure();
      if (!CELLAR_TRY(find_missing_column(message()))) return why;
      CELLAR_TRY(add_virtual_tables(handle_.get(), catalog_));
    }
  }

  // The column may be in rows that were not sampled.
  Result<bool> find_missing_column(std::string_view said) {
    constexpr std::string_view kMissing = "no such column: ";
    if (!said.starts_with(kMissing)) return false;
    said.remove_prefix(kMissing.size());
    // It may have a table's name and a dot in front, and a family may have dots too.
    for (; said.find(':') != std::string_view::npos; said.remove_prefix(said.find('.') + 1)) {
      if (CELLAR_TRY(catalog_->look_for(std::string(said)))) return true;
      if (said.find('.') == std::string_view::npos) break;
    }
    return false;
  }

  Status write_result(sqlite3_stmt* statement) {
    if (sqlite3_stmt_readonly(statement) == 0 || sqlite3_column_count(statement) == 0) {
      return error("SQL is read-only here; write with CPUT or cellar import");
    }
    for (const std::string& table : has_wildcard(sqlite3_sql(statement)) ? catalog_->sampled_tables() : Words()) {
      catalog_->remark(
          fmt::format("* stands for the columns in the first rows of '{}'; --sample 0 searches them all", table));
    }
    const auto writer = ResultWriter::make(request_.csv    ? ResultFormat::kCsv
                                           : request_.json ? ResultFormat::kJson
                                                           : ResultFormat::kTable,
                                           statement);
    for (int code; (code = sqlite3_step(statement)) != SQLITE_DONE;) {
      CELLAR_TRY(code == SQLITE_ROW ? writer->add_row() : failure());
    }
    return writer->finish();
  }

  const SqlRequest& request_;
  std::shared_ptr<Catalog> catalog_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> handle_{nullptr, sqlite3_close};
  Words tables_;
};

// Reads statements from standard input. A failure is reported and the rest still run.
Status converse(Client& client, const SqlRequest& request) {
  const bool on_terminal = isatty(STDIN_FILENO) == 1;
  if (on_terminal)
    fmt::print(stderr, "End a statement with a semicolon. .tables lists the tables, and .quit leaves.\n");
  uint64_t failures = 0;
  const auto note = [&](const Status& outcome) {
    std::fflush(stdout);
    if (!outcome) fmt::print(stderr, "Error: {}\n", outcome.message());
    failures += outcome ? 0 : 1;
  };
  std::string sql;
  for (std::string line;;) {
    if (on_terminal) fmt::print(stderr, "{}", sql.empty() ? "cellar> " : "   ...> ");
    if (!std::getline(std::cin, line)) break;
    const std::string command = line.substr(0, line.find_last_not_of(" \t\r;") + 1);
    if (sql.empty() && (command == ".quit" || command == ".exit")) break;
    if (sql.empty() && command.starts_with('.')) {
      note(command == ".tables" ? Database(client, request).list_tables()
                                : error("the only dot commands are .tables and .quit"));
    } else if (!sql.empty() || !command.empty()) {
      sql += line + '\n';
      if (line.find(';') != std::string::npos && sqlite3_complete(sql.c_str()) != 0)
        note(Database(client, request).run(std::exchange(sql, {})));
    }
  }
  if (!sql.empty()) note(Database(client, request).run(sql));
  return failures == 0 || on_terminal ? Status() : error("{} of the statements failed", failures);
}

Status run_sql(const Endpoint& server, const SqlRequest& request) {
  if (request.csv && request.json) return error("choose one of --csv and --json");
  Client client = CELLAR_TRY(Client::connect(server));
  return request.query.empty() ? converse(client, request) : Database(client, request).run(request.query);
}

}  // namespace

Tool sql_tool() {
  const auto request = std::make_shared<SqlRequest>();
  return {
      .name = "sql",
      .summary = "Query tables with SQLite's SQL",
      .options = {{"QUERY", "", &request->query, "The query; without one, statements are read from a prompt"},
                  {"--csv", "", &request->csv, "Print CSV"},
                  {"--json", "", &request->json, "Print a JSON array of objects"},
                  {"--sample", "ROWS", Count{&request->sample, 0, INT64_MAX},
                   "Rows to search for the columns of *; 0 is all"}},
      .notes =
          "A table has the column key, and a column \"family:qualifier\" with the newest value of each column.\n"
          "TABLE_cells has key, family, qualifier, ts and value, for every version.\n",
      .example = R"(cellar sql 'SELECT "d:Country", sum("d:Quantity") FROM orders GROUP BY 1')",
      .run = [request](const Endpoint& server) { return run_sql(server, *request); },
  };
}

}  // namespace cellar::tools
