#pragma once

#include <chrono>

#include "base/limits.h"
#include "tools/client/client.h"
#include "tools/console/core/exchange.h"

// One function for each path under /api/. docs/console.md lists their parameters, and site/lib/types.js their answers.
namespace cellar::tools::console {

struct ApiCall {
  Client& client;  // a handler that succeeds leaves no reply due
  const Parameters& parameters;
  const Endpoint& server;
  bool may_write;
};

// How many bytes of a value are sent for a list, and for a view of that value alone.
constexpr size_t kPreviewBytes = 200;
constexpr size_t kViewBytes = limits::kMiB;
// A scan whose filter passes little stops after this long with what it has, and its cursor.
constexpr std::chrono::milliseconds kTimeToFillPage{200};

// overview.cpp
Result<Answer> get_overview(const ApiCall& request);

// tables.cpp
Result<Answer> get_tables(const ApiCall& request);
Result<Answer> get_table(const ApiCall& request);
Result<Answer> get_changes(const ApiCall& request);

// rows.cpp
Result<Answer> get_rows(const ApiCall& request);
Result<Answer> get_row(const ApiCall& request);
Result<Answer> get_versions(const ApiCall& request);
Result<Answer> get_value(const ApiCall& request);

// keys.cpp
Result<Answer> get_keys(const ApiCall& request);
Result<Answer> get_key(const ApiCall& request);

// balance.cpp
Result<Answer> get_balance(const ApiCall& request);
Result<Answer> get_what_if(const ApiCall& request);

// search.cpp
Result<Answer> get_search(const ApiCall& request);

// query.cpp. run_command() is the only handler that can change anything.
Result<Answer> run_sql(const ApiCall& request);
Result<Answer> run_command(const ApiCall& request);

// Selects the Redis database that the parameter db names, or else the one that the console was started with.
Status select_database(const ApiCall& request);
// The cells of a reply such as CGET's, as [{column, time, value}], with `deadline` too if the reply has them.
JsonList cells_json(std::span<const Reply> cells);

}  // namespace cellar::tools::console
