#include "tools/sql/sql.h"

#include <sqlite3.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "tools/sql/line_editor.h"
#include "tools/sql/query.h"

namespace cellar::tools {
namespace {

struct SqlRequest {
  std::string query;
  bool csv = false;
  bool json = false;
};

std::string_view without_blanks(std::string_view line) {
  line = line.substr(0, line.find_last_not_of(" \t\r\n;") + 1);
  return line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
}

// Gathers lines into statements and dot commands, and runs them. A failure is reported and the rest still run.
class SqlShell {
 public:
  SqlShell(Client& client, ResultFormat format) : client_(client), format_(format) {}

  Status run_dot_command(std::string_view line) {
    const std::string_view command = line.substr(0, line.find_first_of(" \t"));
    const std::string_view argument = without_blanks(line.substr(command.size()));
    if (command == ".schema") return print_schema(client_, argument);
    if (line == ".tables") return print_tables(client_);
    has_quit_ = line == ".quit" || line == ".exit";
    return has_quit_ ? Status() : error("the dot commands are .tables, .schema [TABLE] and .quit");
  }

  Status read_script() {
    for (std::string line; !has_quit_ && std::getline(std::cin, line);) {
      if (add_line(line)) run_entry();
    }
    run_entry();
    return failures_ == 0 ? Status() : error("{} of the statements failed", failures_);
  }

  void converse() {
    fmt::print(stderr, "End a statement with a semicolon. .tables and .schema show the tables, and .quit leaves.\n");
    struct sigaction on_interrupt = {};
    on_interrupt.sa_handler = [](int /*signal*/) { interrupt_statement(); };
    on_interrupt.sa_flags = SA_RESTART;
    sigaction(SIGINT, &on_interrupt, nullptr);
    LineEditor editor;
    for (std::string line; !has_quit_;) {
      const LineEditor::Outcome outcome = editor.read(entry_.empty() ? "cellar> " : "   ...> ", line);
      if (outcome == LineEditor::Outcome::kEnd) return run_entry();
      if (outcome == LineEditor::Outcome::kInterrupted) {
        entry_.clear();
      } else if (add_line(line)) {
        editor.remember(entry_);
        run_entry();
      }
    }
  }

 private:
  // Returns whether that completes a statement or a dot command.
  bool add_line(const std::string& line) {
    if (!entry_.empty()) {
      entry_ += '\n';
    } else if (without_blanks(line).empty() || without_blanks(line).starts_with("--")) {
      return false;
    }
    entry_ += line;
    return is_dot_command() || (line.find(';') != std::string::npos && sqlite3_complete(entry_.c_str()) != 0);
  }

  bool is_dot_command() const { return without_blanks(entry_).starts_with('.'); }

  void run_entry() {
    const Status outcome =
        is_dot_command() ? run_dot_command(without_blanks(entry_)) : run_statements(client_, entry_, format_);
    entry_.clear();
    std::fflush(stdout);
    if (!outcome) fmt::print(stderr, "Error: {}\n", outcome.message());
    failures_ += outcome ? 0 : 1;
  }

  Client& client_;
  ResultFormat format_;
  std::string entry_;
  uint64_t failures_ = 0;
  bool has_quit_ = false;
};

Status run_sql(const Endpoint& server, const SqlRequest& request) {
  if (request.csv && request.json) return error("choose one of --csv and --json");
  const ResultFormat format = request.csv    ? ResultFormat::kCsv
                              : request.json ? ResultFormat::kJson
                                             : ResultFormat::kTable;
  Client client = CELLAR_TRY(Client::connect(server));
  SqlShell shell(client, format);
  if (request.query.starts_with('.')) return shell.run_dot_command(without_blanks(request.query));
  if (!request.query.empty()) return run_statements(client, request.query, format);
  if (isatty(STDIN_FILENO) == 0) return shell.read_script();
  shell.converse();
  return {};
}

}  // namespace

Tool sql_tool() {
  const auto request = std::make_shared<SqlRequest>();
  return {
      .name = "sql",
      .summary = "Query tables with SQLite's SQL",
      .options = {{"QUERY", "", &request->query,
                   "A query, .tables or .schema; without one, statements are read from a prompt"},
                  {"--csv", "", &request->csv, "Print CSV"},
                  {"--json", "", &request->json, "Print a JSON array of objects"}},
      .notes =
          "A table has the column key, and a column \"family:qualifier\" with the newest value of each column.\n"
          "TABLE_cells has key, family, qualifier, ts and value, for every version.\n",
      .example = R"(cellar sql 'SELECT "d:Country", sum("d:Quantity") FROM orders GROUP BY 1')",
      .run = [request](const Endpoint& server) { return run_sql(server, *request); },
  };
}

}  // namespace cellar::tools
