#include <thread>

#include "tests/unit/embed/support.h"

namespace cellar::test {

using namespace std::chrono_literals;

TEST_CASE("the library tells a table's changes, also after the folder is opened again") {
  const TempDir folder;
  std::string position;
  {
    Database database = Database::open(folder.path());
    database.create_table("t", {.history = 1h});
    const Table table = database.table("t");
    table.put("a", "d:x", "1", {.timestamp = 5});
    table.erase("a");
    const ChangePage page = table.changes(kOldestChange, {.most = 1});
    CHECK(page.changes == std::vector<Change>{{Change::Kind::kPut, "a", {{"d:x", 5, "1"}}}});
    position = page.position;
  }
  Database database = Database::open(folder.path());
  const Table table = database.table("t");
  const ChangePage rest = table.changes(position);
  CHECK(rest.changes == std::vector<Change>{{Change::Kind::kDelete, "a"}});

  std::jthread writer([&] { table.put("b", "d:x", "2"); });
  CHECK(table.changes(rest.position, {.wait = 1h}).changes.at(0).row == "b");
  writer.join();

  database.alter_table("t", {.history = 0s});
  check_throws(Error::Code::kInvalid, "HISTORY", [&] { table.changes(position); });
  database.alter_table("t", {.history = 1h});
  check_throws(Error::Code::kGone, "NOW", [&] { table.changes(position); });

  const std::string latest = table.changes(kNow).position;
  const std::jthread closer([&] { database.close(); });
  check_throws(Error::Code::kClosed, "closed", [&] { table.changes(latest, {.wait = 1h}); });
}

TEST_CASE("the library undoes a mistake with a copy from the past") {
  const TempDir folder;
  Database database = Database::open(folder.path());
  const Table table = database.table("t");
  table.put("a", "d:x", "1");
  CHECK_FALSE(table.stats().history_since);
  database.alter_table("t", {.history = 1h});
  const std::optional<Timestamp> since = table.stats().history_since;
  REQUIRE(since);
  std::this_thread::sleep_for(1ms);
  database.truncate_table("t");
  database.copy_table("t", "past", {.as_of = since});
  check_throws(Error::Code::kInvalid, "REPLACE", [&] { database.rename_table("past", "t"); });
  database.rename_table("past", "t", true);
  CHECK(table.get("a", "d:x") == "1");
  CHECK(database.table_names() == std::vector<std::string>{"t"});
}

TEST_CASE("a database in memory copies and re-salts tables and finds hot rows, but keeps no history") {
  Database database = Database::in_memory();
  const Table table = database.table("t");
  for (int i = 0; i < 3000; ++i) table.put(i % 2 == 0 ? "hot" : "r|" + std::to_string(i), "d:x", "1");
  CHECK(table.hot_rows(1).at(0).row == "hot");
  database.copy_table("t", "copy", {.buckets = 1});
  database.alter_table("t", {.buckets = 200, .salt = Salt::fields(1, "|")});
  CHECK(table.bucket_of("r|1") == table.bucket_of("r|2"));
  CHECK(table.count({.prefix = "r|"}) == 1500);
  CHECK(database.table("copy").count() == 1501);
  CHECK(database.table("copy").bucket_of("r|1") == 0);
  check_throws(Error::Code::kInvalid, "appendonly", [&] { database.alter_table("t", {.history = 1h}); });
}

}  // namespace cellar::test
