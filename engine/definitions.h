#pragma once

#include "engine/context.h"

// Creating and altering tables and their indexes, by name. Each checks the whole change before it makes any, and needs
// the exclusive gate. What goes on in slices of about a millisecond needs only the shared one, which may be released
// between them; a slice returns whether it was the last.
namespace cellar {

// Null when it is missing. The gate may be shared.
Result<Table*> named_table(const Engine& engine, std::string_view name);
Result<Table*> existing_table(const Engine& engine, std::string_view name);

// False if the table exists, and is then left as it is.
Result<bool> create_table(Context& context, std::string_view name, const Schema& base, const SchemaChange& change);

Result<TableId> start_alter(Context& context, std::string_view name, const SchemaChange& change);
bool continue_alter(Context& context, TableId id);

// Columns are as users write them.
struct IndexBuild {
  // An index of the same type that exists already is no error.
  static Result<IndexBuild> start(Context& context, std::string_view table, std::string_view column, bool numeric);
  Result<bool> step(Context& context) const;

  std::string table;  // looked up afresh for each slice, since TRUNCATE replaces it
  std::string column;
  std::shared_ptr<void> interest;  // see ColumnIndex::awaited
};

// Returns whether there was one.
Result<bool> drop_index(Context& context, std::string_view table, std::string_view column);

}  // namespace cellar
