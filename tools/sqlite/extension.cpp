#include "tools/sqlite/api.h"
#include "tools/sqlite/functions.h"
#include "tools/sqlite/virtual_tables.h"

SQLITE_EXTENSION_INIT1

namespace cellar::tools {
namespace {

struct Connection {
  explicit Connection(Client connected) : client(std::move(connected)) {}

  Client client;
  Catalog catalog{client, {}};
};

// `place` is a URI, the path of a Unix socket, or empty for the usual address.
Result<std::string> connect(sqlite3* database, const std::string& place) {
  ConnectionFlags flags;
  (place.find('/') == std::string::npos || place.find("://") != std::string::npos ? flags.uri : flags.socket) = place;
  const auto connection =
      std::make_shared<Connection>(CELLAR_TRY(Client::connect(CELLAR_TRY(resolve_endpoint(flags)))));
  CELLAR_TRY(add_virtual_tables(database, {connection, &connection->catalog}));
  std::string list;
  for (const TableForm& form : *CELLAR_TRY(connection->catalog.forms()))
    list += (list.empty() ? "" : " ") + form.sql_name;
  return list;
}

void connect_function(sqlite3_context* result, int count, sqlite3_value** arguments) {
  const Result<std::string> tables =
      connect(sqlite3_context_db_handle(result), count == 0 ? "" : std::string(bytes_of(arguments[0])));
  tables ? give_text(result, *tables) : give_failure(result, tables.status());
}

}  // namespace
}  // namespace cellar::tools

int sqlite3_cellar_init(sqlite3* database, char** failure, const sqlite3_api_routines* api) {
  SQLITE_EXTENSION_INIT2(api)
  constexpr int kOldestVersion = 3'038'000;  // the first to show a virtual table its operands and LIMIT
  if (sqlite3_libversion_number() < kOldestVersion) {
    *failure = sqlite3_mprintf("Cellar's tables need SQLite 3.38 or later, and this is %s", sqlite3_libversion());
    return SQLITE_ERROR;
  }
  // Direct only, so that no view or trigger in a database file can open a connection.
  for (const int arguments : {0, 1}) {
    const int code = sqlite3_create_function(database, "cellar_connect", arguments, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                             nullptr, cellar::tools::connect_function, nullptr, nullptr);
    if (code != SQLITE_OK) return code;
  }
  return cellar::tools::add_functions(database);
}
