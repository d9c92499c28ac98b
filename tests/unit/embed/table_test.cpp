// The library's operations on rows and ranges.
#include <cmath>

#include "tests/unit/embed/support.h"

namespace cellar::test {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

#ifndef __clang__  // version 14 cannot read libstdc++'s ranges
static_assert(std::ranges::input_range<Scan>);
#endif
static_assert(std::input_iterator<Scan::Iterator>);

struct InMemory {
  Database database = Database::in_memory();
  Table table = database.table("t");
};

TEST_CASE_METHOD(InMemory, "the library writes, reads and erases any bytes") {
  CHECK(table.get("r", "f:a") == std::nullopt);
  CHECK(table.erase("r") == 0);
  CHECK(database.table_names().empty());

  const Timestamp first = table.put("r\0\xff"s, "f:\0:"s, "v\0"s);
  CHECK(table.put("r\0\xff"s, "f:", std::string_view()) > first);
  CHECK(table.get("r\0\xff"s, "f:\0:"s) == "v\0"s);
  CHECK(table.get("r\0\xff"s, "f:") == "");
  CHECK(table.get_row("r\0\xff"s)->cells.at(1) == Cell{"f:\0:"s, first, "v\0"s});
  CHECK(database.table_names() == std::vector{"t"s});

  CHECK(table.put("s", {{"g:b", "1"}, {"f:a", "2"}, {"g:b", "3"}}, {.timestamp = 7}) == 7);
  CHECK(cells_of(table.get_row("s")) == "f:a@7=2 g:b@7=3");
  CHECK(table.get_row("s")->value("g:b") == "3");
  CHECK(table.stats().cells == 4);
  CHECK(table.erase("s", {.families = {"g"}}) == 1);
  CHECK(table.erase("s") == 1);
  CHECK(cells_of(table.get_row("s")) == "none");
  CHECK(table.stats().rows == 1);
}

TEST_CASE_METHOD(InMemory, "the library selects columns and versions") {
  for (const Timestamp time : {1, 2, 3, 4}) table.put("r", "f:a", std::to_string(time), {.timestamp = time});
  table.put("r", {{"f:ab", "x"}, {"f:b", "y"}, {"g:", "z"}}, {.timestamp = 3});
  const auto read = [&](const ReadOptions& options) { return cells_of(table.get_row("r", options)); };

  CHECK(read({.select = {.columns = {"f:a"}}, .versions = kAllVersions}) == "f:a@4=4 f:a@3=3 f:a@2=2 f:a@1=1");
  CHECK(read({.select = {.columns = {"f:a"}}, .versions = 2, .oldest_first = true}) == "f:a@1=1 f:a@2=2");
  CHECK(read({.select = {.families = {"g"}, .prefixes = {"f:a"}}}) == "f:a@4=4 f:ab@3=x g:@3=z");
  CHECK(read({.select = {.from = "f:ab", .before = "g:"}}) == "f:ab@3=x f:b@3=y");
  CHECK(read({.select = {.after = "f:ab", .to = "g:"}}) == "f:b@3=y g:@3=z");
  CHECK(read({.select = {.until = 3}}) == "f:a@2=2");
  CHECK(read({.select = {.since = 4}}) == "f:a@4=4");
  CHECK(read({.reverse_columns = true, .column_limit = 2}) == "g:@3=z f:b@3=y");
  CHECK(table.erase("r", {.columns = {"f:a"}, .since = 3}) == 2);
  CHECK(table.get("r", "f:a") == "2");
}

TEST_CASE_METHOD(InMemory, "the library's conditional writes change nothing unless every condition holds") {
  CHECK_FALSE(table.put_if({Condition::row_exists()}, "r", {{"f:n", "1"}}));
  CHECK(database.table_names().empty());
  const std::optional<Timestamp> written = table.put_if({Condition::row_missing()}, "r", {{"f:n", "10"}});
  REQUIRE(written);

  const auto holds = [&](const Condition& condition) { return table.put_if({condition}, "r", {{"f:x", ""}}); };
  for (const Condition& condition :
       {Condition::exists("f:n"), Condition::missing("f:m"), Condition::equals("f:n", "10"),
        Condition::bytes("f:n", Compare::kLess, "9"), Condition::number("f:n", Compare::kGreater, 9.5),
        Condition::number("f:n", Compare::kLessOrEqual, 10), Condition::number("f:n", Compare::kGreaterOrEqual, 10),
        Condition::starts_with("f:n", "1"), Condition::matches("f:n", "?0"), Condition::written_at("f:n", *written)}) {
    CHECK(holds(condition));
  }
  for (const Condition& condition :
       {Condition::exists("f:m"), Condition::missing("f:n"), Condition::equals("f:n", "1"),
        Condition::bytes("f:m", Compare::kNotEqual, "9"), Condition::number("f:n", Compare::kLess, 10),
        Condition::number("f:n", Compare::kNotEqual, 10), Condition::starts_with("f:n", "0"),
        Condition::matches("f:n", "?"), Condition::written_at("f:n", *written + 1)}) {
    CHECK_FALSE(holds(condition));
  }

  const Conditions below_12 = {Condition::row_exists(), Condition::number("f:n", Compare::kLess, 12)};
  CHECK(table.increment_if(below_12, "r", "f:n", 2) == 12);
  CHECK(table.increment_if(below_12, "r", "f:n", 2) == std::nullopt);
  CHECK(table.erase_if(below_12, "r") == std::nullopt);
  CHECK(table.increment("r", "f:n", -1) == 11);
  CHECK(table.erase_if(below_12, "r", {.columns = {"f:n"}}) == 3);
  CHECK(table.increment("new", "new:n") == 1);
}

TEST_CASE_METHOD(InMemory, "the library compares long integers exactly") {
  table.put("a", "f:n", "18446744073709551000");
  table.put("b", "f:n", "18446744073709551615");
  table.put("c", "f:n", "340282366920938463463374607431768211455");
  const auto equal_to = [&](auto number) {
    return keys_of(table.scan({.where = {Condition::number("f:n", Compare::kEqual, number)}}));
  };
  CHECK(equal_to(UINT64_MAX) == "b");
  CHECK(equal_to("340282366920938463463374607431768211455") == "c");
  CHECK(equal_to("340282366920938463463374607431768211454").empty());
  CHECK_THROWS_AS(equal_to("many"), Error);
}

TEST_CASE_METHOD(InMemory, "the library refuses a ttl that would remove versions stamped in milliseconds") {
  table.put("r", "f:a", "v", {.timestamp = 1'700'000'000'000});
  CHECK_THROWS_AS(database.alter_table(table.name(), {.families = {{.name = "f", .ttl = 24h}}}), Error);
  CHECK(table.get("r", "f:a") == "v");
}

TEST_CASE_METHOD(InMemory, "the library sets, keeps and removes deadlines") {
  const auto deadline = [&](const std::string& column) {
    return table.get_row("r", {.select = {.columns = {column}}}).value().cells.at(0).deadline;
  };
  const Deadline later = std::chrono::ceil<std::chrono::seconds>(std::chrono::system_clock::now() + 1h);
  table.put("r", {{"f:a", "1"}, {"f:b", "1"}}, {.expiry = later});
  table.put("r", "f:a", "2", {.expiry = Expiry::keep()});
  table.put("r", "f:b", "2");
  CHECK(deadline("f:a") == later);
  CHECK(deadline("f:b") == std::nullopt);
  table.increment("r", "f:a", 1, 5h);
  table.increment("r", "f:c", 1, 5h);
  CHECK(deadline("f:a") == later);
  CHECK(deadline("f:c") > later + 3h);

  CHECK(table.expire("r", Expiry::never(), {.columns = {"f:a"}}) == 1);
  CHECK(deadline("f:a") == std::nullopt);
  CHECK(table.expire("r", 1ns) == 3);
  CHECK(eventually([&] { return !table.get_row("r") && table.stats().rows == 0; }));
}

TEST_CASE_METHOD(InMemory, "the library scans, counts and erases ranges") {
  for (const std::string key : {"a", "b|1", "b|2", "c"}) table.put(key, "f:key", key);
  table.put("b|2", "g:only", "here");
  CHECK(keys_of(table.scan()) == "a b|1 b|2 c");
  CHECK(keys_of(table.scan({.prefix = "b|"}, {.reverse = true})) == "b|2 b|1");
  CHECK(keys_of(table.scan({.from = "b|1", .before = "c"})) == "b|1 b|2");
  CHECK(keys_of(table.scan({.after = "b|1", .to = "c"})) == "b|2 c");
  CHECK(keys_of(table.scan({.to_prefix = "b"})) == "a b|1 b|2");
  CHECK(keys_of(table.scan({.after_prefix = "b"})) == "c");
  CHECK(keys_of(table.scan({.where = {Condition::matches("f:key", "?")}})) == "a c");
  CHECK(keys_of(table.scan({}, {.read = {.select = {.families = {"g"}}}, .keys_only = true})) == "b|2");
  CHECK(table.scan({}, {.keys_only = true}).begin()->cells.empty());
  CHECK(table.scan().begin()->value("f:key") == "a");
  CHECK(keys_of(database.table("missing").scan()).empty());

  CHECK(table.count() == 4);
  CHECK(table.count({.prefix = "b"}, {.families = {"g"}}) == 1);
  CHECK(table.erase_range({.prefix = "b"}, {.families = {"f"}}) == 2);
  CHECK(keys_of(table.scan()) == "a b|2 c");

  const Table pages = database.table("pages");
  for (const char* url : {"cnn.com", "https://www.cnn.com/a", "cnnfn.com"}) pages.put(url_key(url), "f:", "");
  CHECK(keys_of(pages.scan({.domain = "cnn.com"})) == "com.cnn com.cnn.www/a");
  CHECK(keys_of(pages.scan({.host = "cnn.com"})) == "com.cnn");
  CHECK(key_url("com.cnn.www/a") == "https://www.cnn.com/a");
  CHECK(format_key("{1}|{2:pad:6}", {"acme", "42"}) == "acme|000042");
  CHECK(pages.bucket_of("abc") == 9);  // RFC 1321 gives its MD5 as 9001...
}

TEST_CASE_METHOD(InMemory, "a scan's loop may write, and sees each row once however many pages it skips") {
  constexpr int kRows = 12000;
  for (int i = 0; i < kRows; ++i) table.put(fmt::format("{:05}", i), "f:n", std::to_string(i));
  CHECK(keys_of(table.scan({.where = {Condition::equals("f:n", "11999")}})) == "11999");

  int seen = 0;
  for (const Row& row : table.scan({.before = "01000"})) {
    if (row.key != fmt::format("{:05}", seen++)) FAIL(row.key);
    database.table("copy").put(row.key, "new:n", *row.value("f:n"));
    table.erase(row.key);
  }
  CHECK(seen == 1000);
  CHECK(table.erase_range({.from = "02000"}) == kRows - 2000);
  CHECK(table.count() == 1000);
}

TEST_CASE_METHOD(InMemory, "the library scans by an index") {
  table.put("a", "f:n", "10");
  table.put("b", "f:n", "9");
  check_invalid("index", [&] { table.scan({}, {.by = "f:n"}); });
  table.create_index("f:n", IndexOrder::kNumbers);
  table.put("c", "f:n", "0.1");
  CHECK(keys_of(table.scan({}, {.by = "f:n"})) == "c b a");
  CHECK(keys_of(table.scan({.where = {Condition::number("f:n", Compare::kEqual, 0.1)}}, {.by = "f:n"})) == "c");
  check_invalid("already has", [&] { table.create_index("f:n"); });
  CHECK(table.drop_index("f:n"));
  CHECK_FALSE(table.drop_index("f:n"));
  table.create_index("f:n");
  CHECK(keys_of(table.scan({}, {.by = "f:n"})) == "c a b");
}

TEST_CASE_METHOD(InMemory, "the library refuses bad arguments by name, and changes nothing") {
  table.put("r", "f:a", "text", {.timestamp = 1});
  check_invalid("table", [&] { database.table("no spaces"); });
  check_invalid("row key", [&] { table.put("", "f:a", "v"); });
  check_invalid("row key", [&] { table.get(std::string(32768, 'k'), "f:a"); });
  check_invalid("family:qualifier", [&] { table.put("r", {{"f:a", "v"}, {"bare", "v"}}); });
  check_invalid("needs a column", [&] { table.put("r", std::vector<ColumnValue>()); });
  check_invalid("microseconds", [&] { table.put("r", "f:a", "v", {.timestamp = -1}); });
  check_invalid("microseconds", [&] { table.get_row("r", {.select = {.since = int64_t{1} << 53}}); });
  check_invalid("microseconds", [&] { Condition::written_at("f:a", -1); });
  check_invalid("above zero", [&] { table.put("r", "f:a", "v", {.expiry = 0s}); });
  check_invalid("100 years", [&] { table.put("r", "f:a", "v", {.expiry = std::chrono::hours::max()}); });
  check_invalid("deadline", [&] { table.expire("r", Deadline::max()); });
  check_invalid("never()", [&] { table.expire("r", Expiry::keep()); });
  check_invalid("until", [&] { table.expire("r", 1s, {.until = 5}); });
  check_invalid("not an integer", [&] { table.increment("r", "f:a"); });
  check_invalid("finite", [&] { Condition::number("f:a", Compare::kLess, NAN); });
  check_invalid("versions", [&] { table.get_row("r", {.versions = 0}); });
  check_invalid("column_limit", [&] { table.get_row("r", {.column_limit = 0}); });
  check_invalid("names no column", [&] { table.erase("r", {.columns = {}}); });
  check_invalid("TRUNCATE", [&] { table.erase_range({}); });
  check_invalid("TRUNCATE", [&] { table.erase_range({.prefix = ""}); });
  check_invalid("above", [&] { table.scan({.from = "b", .to = "a"}); });
  check_invalid("ROW", [&] { table.count({.where = {Condition::row_exists()}}); });
  check_invalid("ftp", [&] { url_key("ftp://example.com"); });
  CHECK(table.get_row("r", {.versions = kAllVersions}) == Row{"r", {{"f:a", 1, "text"}}});
}

}  // namespace
}  // namespace cellar::test
