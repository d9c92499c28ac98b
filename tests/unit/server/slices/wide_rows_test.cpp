// Reads and range deletions of very wide rows, among other clients' writes.
#include "tests/unit/server/slices/two_clients.h"

namespace cellar::test {
namespace {

BucketStats stats_of_t(TwoClients& clients) { return BucketStats::of(*clients.engine().find("t")); }

// Runs a read with a change after each of its first few slices. If one of those made it start again, it would show.
void check_reads_first_moment(TwoClients& clients, const std::string& read, const std::function<void(int)>& change) {
  const std::string before = clients.run(read).raw;
  int changes = 0;
  const Value reply = clients.in_slices(read, [&] {
    if (changes < 5) change(changes++);
  });
  CHECK(changes > 0);
  CHECK((reply.raw == before));
}

TEST_CASE("a write in proportion to its command does not make a long read start again") {
  const std::string read = GENERATE("CGET t big FAMILY f", "CGET t big FAMILY f VERSIONS ALL");
  TwoClients clients;
  clients.run("CTABLE CREATE t FAMILY f VERSIONS 3 FAMILY g");
  clients.fill_row("big", 6000, std::string(2000, 'w'));
  const auto naming_columns = [&](Request request, const std::optional<std::string>& value) {
    for (size_t i = 3000; i < 6000; ++i) {
      request.push_back(TwoClients::column_name(i));
      if (value) request.push_back(*value);
    }
    clients.run(request);
  };
  SECTION("a put of many columns") {
    check_reads_first_moment(clients, read,
                             [&](int turn) { naming_columns(split("CPUT t big"), std::to_string(turn)); });
  }
  SECTION("a deletion of many named columns") {
    check_reads_first_moment(clients, read, [&](int /*turn*/) { naming_columns(split("CDEL t big"), std::nullopt); });
  }
  SECTION("a put over large values") {
    for (const char letter : {'a', 'b', 'c'}) clients.run({"CPUT", "t", "big", "f:z", std::string(5 << 20, letter)});
    check_reads_first_moment(clients, read, [&](int /*turn*/) { clients.run("CPUT t big f:z small"); });
  }
  SECTION("a large removal of columns that the read does not select") {
    for (int i = 0; i < 4; ++i) clients.run({"CPUT", "t", "big", fmt::format("g:{}", i), std::string(2 << 20, 'g')});
    check_reads_first_moment(clients, read, [&](int /*turn*/) {
      clients.run("CDEL t big FAMILY g");
      clients.run("CPUT t big f:z added");
    });
  }
}

TEST_CASE("CDELRANGE looks through a wide row in slices, and writes only if it finds something") {
  constexpr size_t kColumns = 70'000;
  TwoClients clients;
  clients.fill_row("big", kColumns, "v");
  const auto writes = stats_of_t(clients).writes;
  CHECK(clients.in_slices("CDELRANGE t UNTIL 1").integer() == 0);
  CHECK(clients.slices > kColumns * Budget::kVisit / Budget::kMostBytes);
  CHECK(stats_of_t(clients).writes == writes);

  clients.run("CPUT t big f:z old TS 0");
  std::string removal = "CDELRANGE t UNTIL 1";
  std::string meanwhile = "PING";
  int64_t rows = 0;
  size_t cells = kColumns;
  SECTION("left alone") { rows = 1; }
  SECTION("the cell goes meanwhile") { meanwhile = "CDEL t big f:z"; }
  SECTION("the test stops holding meanwhile") {
    removal += " WHERE f:z EQ old";
    meanwhile = "CPUT t big f:z new TS 0";
    ++cells;
  }
  const auto change = [&] { clients.run(std::exchange(meanwhile, "PING")); };
  CHECK(clients.in_slices(removal, change).integer() == rows);
  CHECK(stats_of_t(clients).cells == cells);
  ReplicaEngine replica(clients.time);
  clients.feed(replica);
  CHECK(replica.local("CVAL t big f:z") == clients.other("CVAL t big f:z"));
}

TEST_CASE("CDELRANGE and CPUT's DEL remove a wide row's family at once, and rewrite it in slices") {
  const std::string removal = GENERATE("CDELRANGE t FAMILY f", "CDELRANGE t FAMILY f UNTIL 2", "CDELRANGE t UNTIL 2",
                                       "CPUT t big g:kept 1 TS 5 DEL FAMILY f");
  CAPTURE(removal);
  constexpr size_t kColumns = 40'000;
  TwoClients clients;
  clients.fill_row("big", kColumns, "v");
  clients.run("CPUT t big g:kept 1 TS 5");
  clients.slow.start(split(removal));
  CHECK(stats_of_t(clients).cells > kColumns / 8);
  CHECK(clients.run("CGET t big").str() == R"([["g:kept", 5, "1"]])");
  finish(clients.engine(), sweep_tables);
  CHECK(stats_of_t(clients).cells == 1);
}

TEST_CASE("CMGET counts each small row as a read and makes no bucket, wherever its slices end") {
  constexpr size_t kRows = 9000;
  TwoClients clients;
  clients.run("CPUT t present f:a 1");
  const BucketStats before = stats_of_t(clients);
  std::string read = fmt::format("CMGET t {}", kRows);
  for (size_t i = 0; i < kRows; ++i) read += fmt::format(" r{}", i);
  CHECK(clients.in_slices(read).elements.size() == kRows);
  CHECK(clients.slices > 4);
  CHECK(stats_of_t(clients).reads == before.reads + kRows);
  CHECK(stats_of_t(clients).bytes == before.bytes);
}

}  // namespace
}  // namespace cellar::test
