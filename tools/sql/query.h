#pragma once

#include "tools/client/client.h"
#include "tools/sql/result_writer.h"

namespace cellar::tools {

// Runs each statement in `sql` on the server's tables as they then are, and prints its result. Stops at a failure.
Status run_statements(Client& client, std::string_view sql, ResultFormat format);

// Makes the running statement fail soon. A signal handler may call it.
void interrupt_statement();

// What .tables and .schema print. With no name, the schema is that of every table.
Status print_tables(Client& client);
Status print_schema(Client& client, std::string_view name);

}  // namespace cellar::tools
