// Which versions a column keeps, and what a write does to its deadline.
#include "tests/unit/server/tables/copies.h"

namespace cellar::test {
namespace {

int64_t versions_kept(Commander& server, const std::string& table, const std::string& family) {
  return server.call({"CTABLE", "INFO", table}).field("families").field(family).field("versions").integer();
}

TEST_CASE("a family keeps all versions if a write with TS or a declaration with a TTL creates it") {
  Copies copies;
  copies.run({"CPUT t r stamped:a 1 TS 1", "CPUT t r plain:a 1", "CPUT t r plain:a 2 TS 2", "CINCRBY t r counted:a 1",
              "CTABLE ALTER t FAMILY bare FAMILY aging TTL 60 FAMILY ageless TTL 0 FAMILY both TTL 60 VERSIONS 2",
              "CTABLE ALTER t FAMILY bare TTL 60", "CTABLE CREATE c CACHE yes FAMILY aging TTL 60",
              "CPUT c r stamped:a 1 TS 1"});
  copies.in_each([](Commander& server) {
    for (const char* family : {"stamped", "aging"}) {
      CHECK(versions_kept(server, "t", family) == 0);
      CHECK(versions_kept(server, "c", family) == 1);
    }
    for (const char* family : {"plain", "counted", "bare", "ageless"}) CHECK(versions_kept(server, "t", family) == 3);
    CHECK(versions_kept(server, "t", "both") == 2);
  });
}

TEST_CASE("a back-dated write leaves its column's deadline alone") {
  Copies copies;
  copies.run({"CPUT t r f:brief new TS 10 EX 100", "CPUT t r f:lasting new TS 10",
              "CPUT t r f:brief old f:lasting old TS 5", "CPUT t r f:brief older f:lasting older TS 4 PXAT 1",
              "CPUT t r f:brief oldest f:lasting oldest f:other new TS 3 EX 7"});
  copies.expect("CTTL t r f:brief", "100");
  copies.expect("CTTL t r f:lasting", "-1");
  copies.expect("CTTL t r f:other", "7");
  copies.expect("CVAL t r f:lasting AT 4", R"("older")");

  // To replace the newest version is to become it.
  copies.run({"CPUT t r f:lasting again TS 10 EX 9"});
  copies.expect("CTTL t r f:lasting", "9");
}

TEST_CASE("a write that clears a deadline removes the versions that were written as temporary") {
  const bool wide = GENERATE(false, true);
  Copies copies;
  for (int i = 0; wide && i < 100; ++i) copies.run({fmt::format("CPUT t r f:filler{} x TS 1", i)});
  copies.run({"CPUT t r f:a lasting TS 1", "CPUT t r f:a brief TS 2 EX 100", "CPUT t r f:a kept TS 3 KEEPTTL",
              "CPUT t r f:a renewed TS 4 EX 200", "CEXPIRE t r f:a EX 300"});
  copies.expect("CVAL t r f:a AT 2", R"("brief")");
  copies.run({"CPUT t r f:a final TS 5"});
  copies.expect("CGET t r f:a VERSIONS ALL", R"([["f:a", 5, "final"], ["f:a", 1, "lasting"]])");
  copies.expect("CTTL t r f:a", "-1");
}

TEST_CASE("CEXPIRE marks no version as temporary, and PERSIST keeps those that were") {
  Copies copies;
  copies.run({"CPUT t r f:a 1 TS 1", "CEXPIRE t r f:a EX 100", "CPUT t r f:b 1 TS 1 EX 100", "CEXPIRE t r f:b PERSIST",
              "CEXPIRE t r f:b EX 100"});
  copies.take_snapshot();
  copies.run({"CPUT t r f:a 2 f:b 2 TS 2"});
  copies.expect("CGET t r VERSIONS ALL", R"([["f:a", 2, "2"], ["f:a", 1, "1"], ["f:b", 2, "2"], ["f:b", 1, "1"]])");
}

TEST_CASE("a snapshot remembers which versions are temporary") {
  Copies copies;
  copies.run({"CPUT t r f:a lasting TS 1", "CPUT t r f:a brief TS 2 EX 100", "CPUT t r f:zero brief TS 0 EX 100",
              "CINCRBY t r f:count 1 EX 100"});
  for (int i = 3; i < 50; ++i) copies.run({fmt::format("CPUT t r f:a brief TS {} KEEPTTL", i)});
  copies.take_snapshot();
  copies.run({"CPUT t r f:a end f:count end f:zero end TS 9000000000000000"});
  copies.expect("CGET t r VERSIONS ALL",
                R"([["f:a", 9000000000000000, "end"], ["f:a", 1, "lasting"], )"
                R"(["f:count", 9000000000000000, "end"], ["f:zero", 9000000000000000, "end"]])");
}

// A record of one put to column f:a, laid out as docs/file-format.md says format 1 has it.
std::string format_1_put(const Table& table, Timestamp timestamp, Deadline deadline) {
  constexpr uint8_t kDeadlineFollows = 2;
  Buffer record;
  record.put_fixed(ManualTime::kStart);
  record.put_fixed(Scope::kBucket);
  put_row_effect(record, Effect::kPut, table.id(), table.locate("r").bucket, "r");
  record.put_signed(timestamp - ManualTime::kStart);
  record.put_byte(kDeadlineFollows);
  put_deadline(record, deadline);
  record.put_varint(1);
  record.put_string(std::string_view("f\0a", 3));
  record.put_string("v");
  return std::string(record.view());
}

TEST_CASE("a put logged in format 1 gives its deadline even if it is back-dated, and removes nothing") {
  ManualTime time;
  ReplicaEngine loaded(time);
  loaded.local("CTABLE CREATE t FAMILY f VERSIONS ALL");
  const Table& table = *loaded.engine().find("t");
  const Deadline deadline = ManualTime::kStart / kMicrosPerMilli + 50'000;
  loaded.apply(format_1_put(table, 10, kNever));
  loaded.apply(format_1_put(table, 5, deadline));
  CHECK(loaded.local("CTTL t r f:a") == "50");
  loaded.apply(format_1_put(table, 4, kNever));
  CHECK(loaded.local("CTTL t r f:a") == "-1");
  loaded.apply(format_1_put(table, 11, deadline));
  loaded.apply(format_1_put(table, 12, kNever));
  CHECK(loaded.local.call(split("CGET t r VERSIONS ALL")).elements.size() == 5);
}

TEST_CASE("a small change to a large value logs only the change") {
  const std::string large(100'000, 'x');
  const auto [setup, change] = GENERATE(table<std::string, std::string>({
      {"CPUT t r f:a {}", "CAPPEND t r f:a more"},
      {"CPUT t r f:a {}", "CINCRBY t r f:b 1"},
      {"CPUT t r f:a {}", "CEXPIRE t r EX 100"},
      {"SET k {}", "APPEND k more"},
      {"SET k {}", "SETRANGE k 500 more"},
      {"SET k {}", "SETRANGE k 900000 more"},
      {"SET k {}", "GETEX k EX 100"},
      {"SET k {}", "RENAME k other"},
      {"HSET k a {}", "HINCRBY k b 1"},
      {"RPUSH k a {} b", "LSET k 0 c"},
      {"RPUSH k a {} b", "LINSERT k AFTER a c"},
      {"RPUSH k a {} b", "LTRIM k 1 -1"},
      {"SADD k {}", "SADD k b"},
      {"ZADD k 1 {}", "ZINCRBY k 1 b"},
      {"XADD k * a {}", "XADD k * a b"},
  }));
  CAPTURE(change);
  Copies copies;
  copies.run({fmt::format(fmt::runtime(setup), large)});
  const size_t before = copies.logged_bytes();
  copies.run({change});
  CHECK(copies.logged_bytes() > before);
  CHECK(copies.logged_bytes() - before < 100);
}

TEST_CASE("an append is replayed onto what was the newest live version at the time") {
  const std::string large(1000, 'x');
  Copies copies;
  copies.run({"CTABLE CREATE t FAMILY z VERSIONS 1 COMPRESS zstd FAMILY aging TTL 10", "CPUT t r z:a " + large,
              "CPUT t r aging:a old", "CPUT t r z:brief old EX 10", "CAPPEND t r aging:a er"});
  copies.take_snapshot();
  copies.time.advance(11 * kMicrosPerSecond);
  copies.run(
      {"CAPPEND t r z:a !", "CAPPEND t r aging:a new", "CAPPEND t r z:brief new EX 20", "CAPPEND t r z:brief er"});
  copies.expect("CVAL t r z:a", '"' + large + "!\"");
  copies.expect("CVAL t r aging:a", R"("new")");
  copies.expect("CVAL t r z:brief", R"("newer")");
  copies.expect("CTTL t r z:brief", "20");
}

}  // namespace
}  // namespace cellar::test
