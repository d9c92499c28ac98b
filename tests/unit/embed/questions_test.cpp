#include "tests/unit/embed/support.h"

namespace cellar::test {
namespace {

using namespace std::chrono_literals;

Table sample_orders(Database& database) {
  Table table = database.table("t");
  table.put("eu|1", {{"d:city", "Paris"}, {"d:n", "50"}}, {.timestamp = 5});
  table.put("eu|1", "d:n", "2", {.timestamp = 10});
  table.put("eu|2", {{"d:city", "Parma"}, {"d:n", "3"}}, {.timestamp = 11});
  table.put("us|1", "d:n", "0.5", {.timestamp = 25});
  return table;
}

TEST_CASE("the library joins ranges, combines conditions and filters cells") {
  Database database = Database::in_memory();
  const Table table = sample_orders(database);
  CHECK(keys_of(table.scan({.prefix = "us", .unions = {{.to = "eu|1"}}})) == "eu|1 us|1");
  CHECK(keys_of(table.scan({.unions = {{.prefix = "eu|2"}, {.from = "u"}}})) == "eu|2 us|1");
  CHECK(keys_of(table.scan({.where = {!Condition::contains("d:city", "ris")}})) == "eu|2 us|1");
  CHECK(keys_of(table.scan({.where = {Condition::one_of("d:n", {"3", "7"}) || Condition::key_matches("u*")}})) ==
        "eu|2 us|1");
  const ValueTests large = {ValueTest::number(Compare::kGreater, 10)};
  CHECK(cells_of(table.get_row("eu|1", {.values = large})) == "none");
  CHECK(cells_of(table.get_row("eu|1", {.versions = 2, .values = large})) == "d:n@5=50");
  CHECK(table.count({}, {}, {.versions = kAllVersions, .values = large}) == 1);
  check_invalid("!a and !b", [] { !(Condition::exists("d:a") || Condition::exists("d:b")); });
  check_invalid("needs a bound", [&] { table.erase_range({.prefix = "a", .unions = {Range()}}); });
  check_invalid("WHERE", [&] { table.erase_if({Condition::key_matches("*")}, "eu|1"); });
}

TEST_CASE("the library aggregates") {
  using Groups = std::vector<Group>;
  Database database = Database::in_memory();
  const Table table = sample_orders(database);
  CHECK(table.aggregate({}, {Aggregate::rows(), Aggregate::sum("d:n"), Aggregate::last("d:city")},
                        {.group_by = {GroupBy::fields(1, "|")}}) ==
        Groups{{{"eu"}, {2, "5", "Parma"}}, {{"us"}, {1, "0.5", Field()}}});
  CHECK(table.aggregate({}, {Aggregate::average("d:n"), Aggregate::count("d:n")},
                        {.group_by = {GroupBy::time(10us)}, .order_by = 0, .descending = true, .limit = 2}) ==
        Groups{{{0}, {"50", 1}}, {{10}, {"2.5", 2}}});
  check_invalid("'Paris'", [&] { table.aggregate({.to = "eu|1"}, {Aggregate::greatest("d:city")}); });
  check_invalid("needs an aggregate", [&] { table.aggregate({}, {}); });
}

TEST_CASE("the library makes several changes to a row, all or none") {
  Database database = Database::in_memory();
  const Table table = sample_orders(database);
  const MutationResult made = table.mutate("eu|1", {Mutation::increment("d:n", 5), Mutation::append("d:city", "Rome"),
                                                    Mutation::erase("d:city"), Mutation::increment_real("d:r", 0.1)});
  CHECK(made.results == std::vector<Field>{7, 4, "0.1"});
  const std::string cells = fmt::format("d:city@{0}=Rome d:n@{0}=7 d:r@{0}=0.1", made.timestamp);
  CHECK(cells_of(table.get_row("eu|1")) == cells);
  CHECK(!table.mutate_if({Condition::row_missing()}, "eu|1", {Mutation::put("d:n", "0")}));
  check_invalid("integer", [&] { table.mutate("eu|1", {Mutation::put("d:n", "0"), Mutation::increment("d:city")}); });
  check_invalid("other than", [&] { table.mutate("eu|1", {Mutation::erase_family("d")}); });
  CHECK(cells_of(table.get_row("eu|1")) == cells);
}

}  // namespace
}  // namespace cellar::test
