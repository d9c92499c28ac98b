#include "tests/unit/embed/support.h"

namespace cellar::test {
namespace {

TEST_CASE("the library lists a table's columns with their types") {
  using Columns = std::vector<ColumnSummary>;
  Database database = Database::in_memory();
  const Table table = database.table("t");
  CHECK(table.columns().empty());
  table.put("a", {{"f:n", "1"}, {"f:zip", "007"}, {"g:x", "2.5"}});
  table.put("b", {{"f:n", ""}, {"f:zip", "10"}});
  CHECK(table.columns() ==
        Columns{{"f:n", 2, ColumnType::kInteger}, {"f:zip", 2, ColumnType::kText}, {"g:x", 1, ColumnType::kReal}});
  CHECK(table.columns({.from = "b"}, {.after = "f:n"}) == Columns{{"f:zip", 1, ColumnType::kInteger}});
  CHECK(table.columns({}, {}, 1).size() == 1);
  check_invalid("no where", [&] { table.columns({.where = {Condition::exists("f:n")}}); });
  check_invalid("since", [&] { table.columns({}, {.since = 1}); });
  check_invalid("at least one", [&] { table.columns({}, {}, 0); });
}

}  // namespace
}  // namespace cellar::test
