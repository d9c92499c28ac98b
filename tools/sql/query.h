#pragma once

#include <functional>

#include "tools/client/client.h"
#include "tools/sql/result_writer.h"

namespace cellar::tools {

// Where the results of statements go.
struct ResultTarget {
  // Called for each statement, with a heading for each column. Both outlive the writer.
  std::function<std::unique_ptr<ResultWriter>(sqlite3_stmt* statement, const std::vector<std::string>& names)> writer;
  // Asked now and then while a statement runs. True makes it fail.
  std::function<bool()> is_interrupted;
};

// Runs each statement in `sql` on the server's tables as they then are. Stops at a failure.
Status run_statements(Client& client, std::string_view sql, ResultTarget target);
// The same, printing the results.
Status run_statements(Client& client, std::string_view sql, ResultFormat format);

// Makes the statement that is being printed fail soon. A signal handler may call it.
void interrupt_statement();

// What .tables and .schema print. With no name, the schema is that of every table.
Status print_tables(Client& client);
Status print_schema(Client& client, std::string_view name);

}  // namespace cellar::tools
