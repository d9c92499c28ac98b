#include <algorithm>
#include <atomic>

#include "tests/system/concurrent/clients.h"

namespace cellar::test {
namespace {

constexpr size_t kRows = 600;

std::string row_key(size_t number) { return std::to_string(10'000 + number); }

// Replaces family f with columns that each hold their own number, so that half a write would show.
std::string whole_write(const std::string& key, size_t columns) {
  std::string command = "CPUT t " + key + " DEL FAMILY f";
  for (size_t i = 0; i < columns; ++i) command += " f:" + std::to_string(i) + " " + std::to_string(columns);
  return command;
}

void expect_whole(const Value& cells) {
  for (const Value& cell : cells.elements) {
    expect(cell[2].text == std::to_string(cells.elements.size()) && cell[1].integer() == cells[0][1].integer(),
           "a row was half written");
  }
}

void scan_everything(Client& client, Random& random) {
  const bool reversed = random.percent(50);
  const std::string command =
      "CSCAN t FAMILY f COUNT " + std::to_string(random.between(20, 200)) + (reversed ? " REV" : "");
  Request keys;
  std::string cursor = "0";
  do {
    const Value page = ask(client, command + " CURSOR " + cursor);
    cursor = page[0].text;
    for (const Value& row : page[1].elements) {
      keys.push_back(row[0].text);
      expect_whole(row[1]);
    }
  } while (cursor != "0");
  if (reversed) std::reverse(keys.begin(), keys.end());
  expect(std::adjacent_find(keys.begin(), keys.end(), std::greater_equal<>()) == keys.end(), "rows out of order");
  std::erase_if(keys, [](const std::string& key) { return key.find('+') != std::string::npos; });
  expect(keys.size() == kRows, "a scan missed a lasting row");
}

TEST_CASE("scans see each lasting row once, in order and whole, while others write, delete and alter") {
  TestServer server({"--threads", "4"});
  Client loader = server.connect();
  pipeline(loader, kRows, [](size_t i) { return whole_write(row_key(i), 3); });
  const auto passing_key = [](Random& random) { return row_key(random.below(kRows)) + "+" + random.text(1, "abc"); };
  Clients clients(server);
  for (int i = 0; i < 2; ++i) {
    clients.add(6, scan_everything);
    clients.add(50, [&](Client& client, Random& random) {
      pipeline(client, 20, [&](size_t) {
        const size_t columns = random.percent(3) ? 120 : 1 + random.below(5);
        if (random.percent(50)) return whole_write(row_key(random.below(kRows)), columns);
        return whole_write(passing_key(random), columns) + (random.percent(50) ? " PX 20" : "");
      });
    });
  }
  clients.add(60, [&](Client& client, Random& random) {
    must_run(client, "CDEL t " + passing_key(random) + " ALL");
    must_run(client, "CDELRANGE t PREFIX " + row_key(random.below(kRows)) + "+");
    must_run(client, "CPUT t " + row_key(random.below(kRows)) + " g:a 1");
    expect_whole(ask(client, "CGET t " + row_key(random.below(kRows)) + " FAMILY f"));
  });
  for (int i = 0; i < 2; ++i) {
    clients.add(8, [](Client& client, Random& random) {
      must_run(client, "CTABLE ALTER t FAMILY f VERSIONS " + std::to_string(random.between(1, 4)));
      raw(client, "CTABLE ALTER t DROPFAMILY g");
      expect(ask(client, "CCOUNT t").integer() >= int64_t{kRows}, "a count missed a lasting row");
      must_run(client, "CTABLE INFO t");
    });
  }
  const std::string fault = clients.finish();
  CAPTURE(fault);
  CHECK(fault.empty());
}

TEST_CASE("counters are exact, whether incremented or compared and swapped") {
  TestServer server({"--threads", "4"});
  std::atomic<int64_t> increments = 0;
  std::atomic<int64_t> swaps = 0;
  Client watcher = server.connect();
  watcher("CPUT t r swapped: 0");
  Clients clients(server);
  for (int i = 0; i < 4; ++i) {
    clients.add(300, [&](Client& client, Random&) {
      pipeline(client, 10, [](size_t) { return "CINCRBY t r added: 1"; });
      increments += 10;
      const Value cell = ask(client, "CGET t r swapped:")[0];
      const std::string next = std::to_string(std::stoll(cell[2].text) + 1);
      if (raw(client, "CPUT t r swapped: " + next + " IF swapped: TS " + std::to_string(cell[1].integer()))[0] == ':')
        ++swaps;
    });
  }
  const std::string fault = clients.finish();
  CAPTURE(fault);
  CHECK(fault.empty());
  CHECK(ask(watcher, "CVAL t r added:").text == std::to_string(increments));
  CHECK(ask(watcher, "CVAL t r swapped:").text == std::to_string(swaps));
}

TEST_CASE("a table may be dropped or emptied under commands that are using it") {
  TestServer server({"--threads", "4"});
  Clients clients(server);
  clients.add(40, [](Client& client, Random& random) {
    pipeline(client, 50, [&](size_t) { return whole_write(row_key(random.below(kRows)), 2); });
    must_run(client, random.one_of({"CTABLE DROP t", "CTABLE TRUNCATE t", "FLUSHALL"}));
  });
  for (int i = 0; i < 3; ++i) {
    clients.add(40, [](Client& client, Random& random) {
      pipeline(client, 50, [&](size_t) { return whole_write(row_key(random.below(kRows)), 4); });
      must_run(client, random.one_of({"CCOUNT t", "CDELRANGE t PREFIX 101", "CTABLE CREATE t IFNOTEXISTS BUCKETS 3"}));
      const Value page = ask(client, "CSCAN t");
      for (const Value& row : page[1].elements) expect_whole(row[1]);
    });
  }
  const std::string fault = clients.finish();
  CAPTURE(fault);
  CHECK(fault.empty());
}

TEST_CASE("a row that is read and changed in slices is seen at one moment") {
  constexpr size_t kColumns = 1000;
  TestServer server;
  Request fill = {"CPUT", "t", "big", "a:first", "0", "z:last", "0"};
  for (size_t i = 0; i < kColumns; ++i) fill.insert(fill.end(), {"f:" + row_key(i), std::string(1200, 'v')});
  REQUIRE_FALSE(server.connect().call(fill).is_error());
  Clients clients(server);
  clients.add(100, [](Client& client, Random& random) {
    must_run(client, fmt::format("CPUT t big a:first {0} z:last {0}", random.bits()));
  });
  clients.add(5, [](Client& client, Random& random) {
    const Value selected = ask(client, fmt::format("CEXPIRE t big FAMILY f EX {}", random.between(1000, 9000)));
    expect(selected.integer() == kColumns, "CEXPIRE selected " + selected.text);
    must_run(client, fmt::format("CTABLE ALTER t FAMILY f VERSIONS {}", random.between(1, 3)));
  });
  clients.add(10, [](Client& client, Random& /*random*/) {
    const std::vector<Value> cells = ask(client, "CGET t big WITHEXPIRY").elements;
    expect(cells.size() == kColumns + 2, "a read missed columns");
    expect(cells.front()[2].text == cells.back()[2].text, "a read saw half of a CPUT");
    expect(cells[1][3].text == cells[kColumns][3].text, "a read saw half of a CEXPIRE");
  });
  const std::string fault = clients.finish();
  CAPTURE(fault);
  CHECK(fault.empty());
}

}  // namespace
}  // namespace cellar::test
