#pragma once

#include "tools/sql/database.h"
#include "tools/sql/simple_select.h"

namespace cellar::tools {

// A statement over a table of groups, which gives what another would have given from the rows.
struct GroupsStatement {
  SqlDatabase database;
  SqlStatement statement;
};

// Has CAGG work out a statement's aggregates. Gives nothing unless the answer is sure to be SQLite's own: the server
// must decide all of the WHERE, the groups must be of integer or text columns, and only counts and the sums, averages
// and extremes of integers may be asked for.
Result<std::optional<GroupsStatement>> aggregate_on_server(const SimpleSelect& select,
                                                           const std::shared_ptr<Catalog>& catalog);

}  // namespace cellar::tools
