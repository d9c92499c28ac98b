#pragma once

struct sqlite3;

namespace cellar::tools {

// Adds md5(), url_key() and key_url(), and replaces sum(), total() and avg() with ones that refuse what is not a
// number. Returns SQLite's result code.
int add_functions(sqlite3* database);

}  // namespace cellar::tools
