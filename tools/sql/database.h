#pragma once

#include <sqlite3.h>

#include <memory>

#include "tools/sqlite/catalog.h"

namespace cellar::tools {

using SqlStatement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

// An empty database in memory that shows a catalog's tables.
class SqlDatabase {
 public:
  static Result<SqlDatabase> open(const std::shared_ptr<Catalog>& catalog);

  sqlite3* handle() const { return handle_.get(); }
  // `sql` is one statement.
  Result<SqlStatement> prepare(const std::string& sql) const;
  // Returns whether there is a row.
  Result<bool> step(const SqlStatement& statement) const;

 private:
  // SQLite's last error, with advice.
  Status failure() const;

  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> handle_{nullptr, sqlite3_close};
};

}  // namespace cellar::tools
