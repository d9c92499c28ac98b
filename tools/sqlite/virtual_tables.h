#pragma once

#include <memory>

#include "tools/sqlite/catalog.h"

struct sqlite3;
struct sqlite3_api_routines;

// The entry point that SQLite finds in cellar.so. It adds the SQL function cellar_connect().
extern "C" [[gnu::visibility("default")]] int sqlite3_cellar_init(sqlite3* database, char** failure,
                                                                  const sqlite3_api_routines* api);

namespace cellar::tools {

// Makes each table of the catalog's server appear as `name` and `name_cells`, in place of any from an earlier call, and
// returns those names. sqlite3_cellar_init() must have run.
Result<Words> add_virtual_tables(sqlite3* database, const std::shared_ptr<Catalog>& catalog);

}  // namespace cellar::tools
