#include <csignal>

#include "engine/core/column_index.h"
#include "tests/support/replicas.h"
#include "tests/unit/server/slices/two_clients.h"

namespace cellar::test {
namespace {

constexpr size_t kIndexedRows = 6000;  // more than two slices can index

std::string descending(size_t row) { return std::to_string(kIndexedRows - row); }

TEST_CASE("a replica goes on applying records while it builds an index") {
  TwoClients primary;
  primary.fill(kIndexedRows, "f:n", descending);
  primary.run("CINDEX CREATE t f:n NUM");
  primary.run("CPUT t r0 f:n -1");
  primary.run("CDEL t r1 ALL");
  ReplicaEngine replica(primary.time);
  primary.feed(replica);
  Engine& engine = replica.engine();
  REQUIRE(engine.find("t")->indexes().at(0)->state == ColumnIndex::kBuilding);
  CHECK(replica.local("CVAL t r0 f:n") == R"("-1")");
  CHECK(ask(replica.local, "CTABLE INFO t").field("indexes").str() == R"(["f:n", "num"])");
  const std::string scan = "CSCAN t BY f:n KEYSONLY COUNT 10000";

  SECTION("BY waits for it") { CHECK(replica.local(scan) == primary.run(scan).str()); }
  SECTION("BY in a transaction says to try again") {
    replica.local("MULTI");
    replica.local(scan);
    CHECK(ask(replica.local, "EXEC")[0].text.starts_with("TRYAGAIN"));
  }
  SECTION("background work finishes it") {
    finish(engine, build_indexes);
    CHECK(engine.find("t")->indexes().at(0)->state == ColumnIndex::kReady);
    CHECK(replica.local(scan) == primary.run(scan).str());
  }
  SECTION("a snapshot taken meanwhile has it") {
    ReplicaEngine chained(primary.time);
    copy_engine(engine, chained.engine());
    CHECK(chained.local(scan) == primary.run(scan).str());
  }
  SECTION("TRUNCATE keeps it") {
    primary.run("CTABLE TRUNCATE t");
    primary.run("CPUT t new f:n 1");
    primary.feed(replica);
    CHECK(replica.local(scan) == R"(["0", ["new"]])");
  }
}

TEST_CASE("an index that a replica has only begun survives its promotion and a restart") {
  const TestServer primary;
  TestServer replica(replica_of(primary.port()));
  Client writer = primary.connect();
  pipeline(writer, kIndexedRows, [](size_t i) { return fmt::format("CPUT t r{} f:n {}", i, descending(i)); });
  const std::string scan = "CSCAN t BY f:n KEYSONLY COUNT 10000";
  {
    Client reader = replica.connect();
    REQUIRE(catches_up(reader, writer));
    REQUIRE(writer("CINDEX CREATE t f:n NUM") == "+OK");
    REQUIRE(writer("WAIT 1 0") == "1");
    REQUIRE(reader("REPLICAOF NO ONE") == "+OK");
    REQUIRE(reader("SAVE") == "+OK");
    CHECK(reader(scan) == writer(scan));
  }
  replica.stop(SIGKILL);
  replica.start({"--replicaof", "127.0.0.1", std::to_string(free_port())});
  CHECK(replica.connect()(scan) == writer(scan));
}

TEST_CASE("a replica takes further ALTERs before it has swept, and each removes what it removed on the primary") {
  TwoClients primary;
  primary.run("CTABLE CREATE t FAMILY f VERSIONS ALL FAMILY g VERSIONS ALL");
  for (const char* row : {"early", "late", "wide"}) {
    for (int time = 1; time <= 5; ++time) primary.run(fmt::format("CPUT t {0} f:a {1} g:a {1} TS {1}", row, time));
  }
  primary.fill_row("wide", 300, "v");
  primary.run("CTABLE ALTER t FAMILY f VERSIONS 2 DROPFAMILY g");
  primary.run("CTABLE ALTER t FAMILY f VERSIONS ALL FAMILY g");
  for (const char* row : {"late", "wide"}) primary.run(fmt::format("CPUT t {} f:a 6 g:b 6 TS 6", row));
  primary.run("CTABLE ALTER t FAMILY f VERSIONS 10");
  ReplicaEngine replica(primary.time);
  primary.feed(replica);
  Engine& engine = replica.engine();
  CHECK(BucketStats::of(*engine.find("t")).cells > BucketStats::of(*primary.engine().find("t")).cells);

  const auto check_rows = [&] {
    CHECK(replica.local("CGET t early VERSIONS ALL") == R"([["f:a", 5, "5"], ["f:a", 4, "4"]])");
    for (const std::string row : {"late", "wide"}) {
      CHECK(replica.local("CGET t " + row + " f:a FAMILY g VERSIONS ALL") ==
            R"([["f:a", 6, "6"], ["f:a", 5, "5"], ["f:a", 4, "4"], ["g:b", 6, "6"]])");
    }
  };
  check_rows();
  SECTION("once swept") { finish(engine, sweep_tables); }
  SECTION("after more ALTERs than a row's mark can count") {
    for (int versions = 11; versions < 30; ++versions) {
      primary.run(fmt::format("CTABLE ALTER t FAMILY f VERSIONS {}", versions));
      primary.feed(replica);
      check_rows();
    }
  }
  check_rows();
  CHECK(BucketStats::of(*engine.find("t")).cells == BucketStats::of(*primary.engine().find("t")).cells);
}

}  // namespace
}  // namespace cellar::test
