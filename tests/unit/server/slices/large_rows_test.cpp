#include "tests/support/random.h"
#include "tests/unit/server/slices/two_clients.h"

namespace cellar::test {
namespace {

size_t stored_cells(TwoClients& clients) { return BucketStats::of(*clients.engine().find("t")).cells; }

void fill_history(TwoClients& clients, const std::string& column, size_t versions, const std::string& value) {
  for (size_t time = 1; time <= versions; ++time) {
    clients.run({"CPUT", "t", "big", column, value, "TS", std::to_string(2 * time)});
  }
}

TEST_CASE("ALTER sweeps a wide row in slices, and a write meanwhile sweeps only its own column") {
  TwoClients clients;
  constexpr size_t kColumns = 70'000;
  clients.fill_row("big", kColumns, "v");
  clients.run("CPUT t big g:kept 1 TS 1");
  REQUIRE_FALSE(clients.slow.start(split("CTABLE ALTER t DROPFAMILY f")));
  const size_t left = stored_cells(clients);
  CHECK(left > kColumns / 2);
  clients.run("CPUT t big f:169999 new TS 0");
  CHECK(stored_cells(clients) == left);
  const std::string expected = R"([["f:169999", 0, "new"], ["g:kept", 1, "1"]])";
  CHECK(clients.run("CGET t big VERSIONS ALL").str() == expected);
  while (!clients.slow.run_slice()) {
  }
  CHECK(stored_cells(clients) == 2);
  CHECK(clients.run("CGET t big VERSIONS ALL").str() == expected);
}

TEST_CASE("a second ALTER waits in slices for the sweep of the first") {
  TwoClients clients;
  constexpr size_t kRows = 9000;
  clients.fill(kRows, "f:v", [](size_t /*row*/) { return "v"; });
  clients.run("CPUT t r0 g:v 1");
  REQUIRE_FALSE(clients.other.start(split("CTABLE ALTER t DROPFAMILY f")));
  size_t left = stored_cells(clients);
  const auto check_progress = [&] {
    const size_t now = stored_cells(clients);
    CHECK(std::exchange(left, now) - now <= Budget::kMostBytes / Budget::kChange);
  };
  CHECK(clients.in_slices("CTABLE ALTER t FAMILY g VERSIONS 1", check_progress).str() == "+OK");
  check_progress();
  CHECK(left == 1);
  CHECK(clients.other.run_slice());
}

TEST_CASE("ALTER compresses a long history in slices, and the memory of what it removes is counted exactly") {
  TwoClients clients;
  const std::string value(1000, 'v');
  clients.run("CTABLE CREATE t FAMILY f VERSIONS ALL");
  fill_history(clients, "f:h", 2000, value);
  const Table& table = *clients.engine().find("t");
  clients.run("CCOUNT t");  // puts the row in its bucket's order
  const size_t plain = BucketStats::of(table).bytes;
  CHECK(clients.in_slices("CTABLE ALTER t FAMILY f COMPRESS zstd").str() == "+OK");
  CHECK(clients.slices >= 2000 * Budget::kUnknown / Budget::kMostBytes);
  CHECK(BucketStats::of(table).bytes < plain / 5);
  clients.run("CTABLE ALTER t FAMILY f COMPRESS none");
  CHECK(BucketStats::of(table).bytes == plain);

  CHECK(clients.run("CDEL t big f:h SINCE 1001 UNTIL 2001").integer() == 500);
  clients.run("CTABLE ALTER t FAMILY f VERSIONS 40");
  CHECK(stored_cells(clients) == 40);
  CHECK(clients.run("CGET t big OLDEST")[0][1].integer() == 3922);
  clients.run("CDEL t big f:h");
  for (const Bucket& bucket : table.buckets()) CHECK(bucket.usage.bytes == 0);
}

// Changes that a long read need not start again for.
std::string small_change(Random& random) {
  const std::string column = TwoClients::column_name(random.below(1600));
  const std::string history = random.one_of({"f:0", "f:100700h", "f:h"});
  const int64_t time = random.between(0, 1300);
  switch (random.below(7)) {
    case 0: return fmt::format("CPUT t big {} new{}", column, time);
    case 1: return fmt::format("CPUT t big {}x added TS 1", column);
    case 2: return "CDEL t big " + column;
    case 3: return fmt::format("CEXPIRE t big {} EX 1000", random.percent(50) ? column : history);
    case 4: return fmt::format("CDEL t big {} SINCE {} UNTIL {}", history, time, time + random.between(1, 9));
    case 5: return fmt::format("CPUT t big {} newest", history);
    default: return fmt::format("CPUT t big {} placed TS {}", history, time);
  }
}

TEST_CASE("a large row is read in slices as it was at one moment, whatever is written meanwhile") {
  const uint64_t start = seed(5);
  Random random(start);
  TwoClients clients;
  clients.run("CTABLE CREATE t FAMILY f VERSIONS 600");
  clients.fill_row("big", 1500, std::string(7000, 'w'));
  for (const char* column : {"f:0", "f:100700h", "f:h"}) fill_history(clients, column, 600, std::string(3000, 'h'));

  for (const std::string shape : {"", "VERSIONS ALL WITHEXPIRY", "VERSIONS ALL OLDEST COLREV", "SINCE 1 UNTIL 1100",
                                  "VERSIONS 400 COLREV COLLIMIT 1400", "VERSIONS 3 OLDEST COLFROM f:100100"}) {
    for (const std::string command : {"CGET t big ", "CSCAN t "}) {
      CAPTURE(start, command, shape);
      const std::string before = clients.run(command + shape).raw;
      size_t changes = 0;
      const Value reply = clients.in_slices(command + shape, [&] {
        for (int i = 0; i < 20 && ++changes < 2000; ++i) clients.run(small_change(random));
      });
      CHECK(clients.slices > 1);
      CHECK((reply.raw == before));
    }
  }
}

TEST_CASE("a long read gives what a brief one would, and starts again after a change too large to copy") {
  TwoClients clients;
  const std::string value(7000, 'w');
  clients.fill_row("big", 3000, value);
  const auto cells_after = [&](const std::string& change) {
    const auto change_once = [&, done = false]() mutable {
      if (!std::exchange(done, true)) clients.run(change);
    };
    return clients.in_slices("CGET t big", change_once).elements;
  };
  SECTION("a small one") {
    const std::vector<Value> cells = cells_after("CDEL t big f:102999");
    REQUIRE(cells.size() == 3000);
    for (size_t i = 0; i < cells.size(); ++i) {
      REQUIRE(
          (cells[i][0].text == TwoClients::column_name(i) && cells[i][1].integer() == 1 && cells[i][2].text == value));
    }
  }
  SECTION("most of the row") { CHECK(cells_after("CDEL t big FAMILY f COLFROM f:100002").size() == 2); }
  SECTION("the row") { CHECK(cells_after("CDEL t big ALL").empty()); }
  SECTION("the family") { CHECK(cells_after("CTABLE ALTER t DROPFAMILY f").empty()); }
  SECTION("the table's rows") { CHECK(cells_after("CTABLE TRUNCATE t").empty()); }
  SECTION("the table") { CHECK(cells_after("CTABLE DROP t").empty()); }
}

TEST_CASE("a long read keeps the versions of a history that is deleted and begun again") {
  TwoClients clients;
  clients.run("CTABLE CREATE t FAMILY f VERSIONS ALL");
  clients.fill_row("big", 2000, std::string(7000, 'w'));
  fill_history(clients, "f:h", 50, "old");
  const std::string before = clients.run("CGET t big VERSIONS ALL").raw;
  const auto replace = [&] { clients.run("CPUT t big f:h new TS 7 DEL f:h"); };
  CHECK((clients.in_slices("CGET t big VERSIONS ALL", replace).raw == before));
}

TEST_CASE("scans pass over a wide row's unwanted columns in slices") {
  TwoClients clients;
  clients.fill_row("big", 70'000, "v");
  clients.run("CPUT t small f:a 1 TS 9");
  CHECK(clients.in_slices("CCOUNT t SINCE 2").integer() == 1);
  CHECK(clients.slices > 2);
  const Value page = clients.in_slices("CSCAN t SINCE 2 KEYSONLY");
  CHECK(page[1].elements.empty());
  CHECK(clients.run("CSCAN t SINCE 2 KEYSONLY CURSOR " + page[0].text).str() == R"(["0", ["small"]])");

  clients.run("CPUT t big f:z 1 TS 9");
  CHECK(clients.in_slices("CCOUNT t SINCE 2").integer() == 2);
  CHECK(clients.in_slices("CSCAN t SINCE 2 KEYSONLY")[1].str() == R"(["big"])");
  CHECK(clients.in_slices("CMGET t 3 small big none SINCE 2").str() == R"([[["f:a", 9, "1"]], [["f:z", 9, "1"]], []])");
}

}  // namespace
}  // namespace cellar::test
