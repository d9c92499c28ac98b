#include "tools/sql/query.h"

#include <algorithm>
#include <atomic>

#include "base/text.h"
#include "tools/cli/text_table.h"
#include "tools/sql/order_check.h"
#include "tools/sql/server_aggregates.h"
#include "tools/sql/statement_text.h"
#include "tools/sqlite/tokens.h"

namespace cellar::tools {
namespace {

std::atomic<bool> is_interrupted = false;

struct Query {
  std::shared_ptr<Catalog> catalog;
  Respellings names;
  std::string sql;
  SqlDatabase database;
  SqlStatement statement;
};

Result<Respellings> find_respellings(Catalog& catalog) {
  Respellings names;
  std::set<std::string_view> tables;
  const std::vector<TableForm>& forms = *CELLAR_TRY(catalog.forms());
  for (const TableForm& form : forms) tables.insert(form.table);
  for (const TableForm& form : forms) {
    const std::string name = form.as_cells ? form.table + "_cells" : form.table;
    if (name != form.sql_name && !(form.as_cells && tables.contains(name))) names[name] = form.sql_name;
  }
  catalog.share_suffixes();
  for (const auto& [table, layout] : catalog.layouts()) {
    for (const SqlColumn& column : layout) {
      if (column.name != column.sql_name) names[column.name] = column.sql_name;
    }
  }
  return names;
}

// SQL ignores the case of names, so an exact spelling wins only if it is replaced by the name with its suffix. Which
// names have one is known once SQLite has opened the statement's tables, and then it is prepared again.
Result<Query> prepare_query(Client& client, const StatementText& text, StatementNeeds needed) {
  const auto catalog = std::make_shared<Catalog>(client, std::move(needed));
  for (Respellings names = CELLAR_TRY(find_respellings(*catalog));;) {
    std::string sql = text.respelt(names);
    SqlDatabase database = CELLAR_TRY(SqlDatabase::open(catalog));
    Result<SqlStatement> statement = database.prepare(sql);
    Respellings found = CELLAR_TRY(find_respellings(*catalog));
    if (found != names) {
      names = std::move(found);
      continue;
    }
    if (!statement) return statement.status();
    return Query{catalog, std::move(names), std::move(sql), std::move(database), std::move(*statement)};
  }
}

Result<Query> prepare_query(Client& client, const StatementText& text) {
  StatementNeeds needed = text.needs();
  Result<Query> query = prepare_query(client, text, needed);
  // It may have spelt a column's name in another case.
  if (query || needed.all || query.status().message().find("column") == std::string_view::npos) return query;
  needed.all = true;
  return prepare_query(client, text, std::move(needed));
}

Status write_results(const SqlDatabase& database, const SqlStatement& statement, const Words& headings,
                     ResultTarget& target) {
  constexpr int kStepsBetweenChecks = 1000;
  const auto check = [](void* asked) { return static_cast<ResultTarget*>(asked)->is_interrupted() ? 1 : 0; };
  sqlite3_progress_handler(database.handle(), kStepsBetweenChecks, check, &target);
  const auto writer = target.writer(statement.get(), headings);
  while (CELLAR_TRY(database.step(statement))) CELLAR_TRY(writer->add_row());
  return writer->finish();
}

Status run_query(const Query& query, ResultTarget& target) {
  sqlite3_stmt* statement = query.statement.get();
  if (sqlite3_stmt_readonly(statement) == 0 || sqlite3_column_count(statement) == 0) {
    return error("SQL is read-only here; write with CPUT or cellar import");
  }
  if (sqlite3_stmt_isexplain(statement) == 0) CELLAR_TRY(check_order_comparisons(query.sql, query.catalog));
  Words headings(static_cast<size_t>(sqlite3_column_count(statement)));
  for (size_t i = 0; i < headings.size(); ++i) {
    headings[i] = heading_as_typed(sqlite3_column_name(statement, static_cast<int>(i)), query.names);
  }
  const std::vector<std::string_view> tokens = sql_tokens(query.sql);
  if (const std::optional<SimpleSelect> select = CELLAR_TRY(SimpleSelect::read(tokens, *query.catalog))) {
    const std::optional<GroupsStatement> groups = CELLAR_TRY(aggregate_on_server(*select, query.catalog));
    if (groups) return write_results(groups->database, groups->statement, headings, target);
    if (select->tests.size() <= Catalog::kMostTestWords) query.catalog->statement_tests = select->tests;
  }
  return write_results(query.database, query.statement, headings, target);
}

}  // namespace

Status run_statements(Client& client, std::string_view sql, ResultTarget target) {
  if (sql.find('\0') != std::string_view::npos) return error("the SQL has a zero byte in it; save it as UTF-8");
  for (const StatementText& text : StatementText::split(sql)) {
    CELLAR_TRY(run_query(CELLAR_TRY(prepare_query(client, text)), target));
  }
  return {};
}

Status run_statements(Client& client, std::string_view sql, ResultFormat format) {
  is_interrupted = false;
  const auto writer = [format](sqlite3_stmt* statement, const Words& names) {
    return ResultWriter::make(format, statement, names);
  };
  return run_statements(client, sql, {writer, [] { return is_interrupted.load(); }});
}

void interrupt_statement() { is_interrupted = true; }

Status print_tables(Client& client) {
  Catalog catalog(client, {});
  for (const TableForm& form : *CELLAR_TRY(catalog.forms())) fmt::print("{}\n", form.sql_name);
  return {};
}

Status print_schema(Client& client, std::string_view name) {
  Catalog catalog(client, {});
  std::vector<TableForm> forms = *CELLAR_TRY(catalog.forms());
  if (!name.empty()) {
    if (name.size() > 2 && name.front() == '"' && name.back() == '"') name = name.substr(1, name.size() - 2);
    const Respellings names = CELLAR_TRY(find_respellings(catalog));
    const auto exact = names.find(std::string(name));
    const std::string_view wanted = exact == names.end() ? name : exact->second;
    std::erase_if(forms, [&](const TableForm& form) { return !same_word(form.sql_name, wanted); });
    if (forms.empty()) return error("no such table: {}; .tables names them", printable(name));
  }
  for (const TableForm& form : forms) {
    Layout layout = form.as_cells ? Layout() : *CELLAR_TRY(catalog.layout(form.table));
    for (SqlColumn& column : layout) column.sql_name = for_terminal(column.name);
    fmt::print("CREATE TABLE {} (\n  {}\n);\n", quoted_name(form.sql_name), column_definitions(form, layout, "\n  "));
  }
  return {};
}

}  // namespace cellar::tools
