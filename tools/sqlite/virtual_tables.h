#pragma once

#include <memory>

#include "tools/sqlite/catalog.h"

struct sqlite3;
struct sqlite3_api_routines;

// The entry point that SQLite finds in cellar.so. It adds cellar_connect() and the other SQL functions.
extern "C" [[gnu::visibility("default")]] int sqlite3_cellar_init(sqlite3* database, char** failure,
                                                                  const sqlite3_api_routines* api);

namespace cellar::tools {

// Makes each of the catalog's forms appear, in place of any from an earlier call. sqlite3_cellar_init() must have run.
Status add_virtual_tables(sqlite3* database, const std::shared_ptr<Catalog>& catalog);

}  // namespace cellar::tools
