#include "tests/unit/server/slices/two_clients.h"

namespace cellar::test {
namespace {

TEST_CASE("scans of large values take a slice for every few megabytes, and a page stays whole") {
  TwoClients clients;
  constexpr size_t kRows = 2000;
  // Every tenth row matches.
  clients.fill(kRows, "f:v", [](size_t i) { return std::string(16384, 'x') + (i % 10 == 0 ? "needle" : "thread"); });
  const size_t fewest = kRows * 16384 / Budget::kMostBytes;
  const auto parse_another = [&] { clients.run("CGET t nothing f:other VERSIONS 2"); };

  const Value page = clients.in_slices("CSCAN t WHERE f:v MATCH *needle* KEYSONLY COUNT 199", parse_another);
  CHECK(clients.slices >= fewest);
  CHECK(page[1].elements.size() == 199);
  const Value rest = clients.in_slices("CSCAN t WHERE f:v MATCH *needle* KEYSONLY CURSOR " + page[0].text);
  CHECK(rest.str() == R"(["0", ["r990"]])");

  CHECK(clients.in_slices("CCOUNT t WHERE f:v MATCH *needle*").integer() == 200);
  CHECK(clients.slices >= fewest);
  CHECK(clients.in_slices("CDELRANGE t WHERE f:v MATCH *needle*").integer() == 200);
  CHECK(clients.slices >= fewest);
  CHECK(clients.run("CCOUNT t").integer() == 1800);
}

TEST_CASE("a page of several slices still ends after 10,000 rows were passed over") {
  TwoClients clients;
  clients.fill(10'500, "f:v", [](size_t /*row*/) { return std::string(300, 'x'); });
  const Value page = clients.in_slices("CSCAN t WHERE f:v EQ y");
  CHECK(clients.slices > 2);
  REQUIRE(page[0].text != "0");
  CHECK(clients.run("CSCAN t KEYSONLY COUNT 1000 CURSOR " + page[0].text)[1].elements.size() == 500);
}

TEST_CASE("a CMGET of many rows takes several slices, and keeps its order") {
  TwoClients clients;
  clients.fill(5000, "f:v", [](size_t i) { return std::to_string(i); });
  std::string line = "CMGET t 5000";
  for (int i = 4999; i >= 0; --i) line += " r" + std::to_string(i);
  const Value rows = clients.in_slices(line + " f:v");
  CHECK(clients.slices > 1);
  REQUIRE(rows.elements.size() == 5000);
  for (size_t i = 0; i < 5000; ++i) REQUIRE(rows[i][0][2].text == std::to_string(4999 - i));
}

TEST_CASE("work in slices does not mistake a table from a full sync for the one that had its id") {
  TwoClients clients;
  clients.run("CTABLE CREATE t BUCKETS 256 FAMILY f COMPRESS zstd");
  clients.fill(6000, "f:v", [](size_t /*row*/) { return std::string(300, 'x'); });
  TwoClients primary;
  primary.run("CTABLE CREATE t BUCKETS 1 FAMILY f COMPRESS zstd");
  primary.fill(7, "f:v", [](size_t /*row*/) { return std::string(300, 'x'); });
  REQUIRE(primary.engine().find("t")->id() == clients.engine().find("t")->id());
  clients.engine().max_memory = limits::kGiB;  // so that jobs survey the table
  const auto sync_once = [&, synced = false]() mutable {
    if (!std::exchange(synced, true)) copy_engine(primary.engine(), clients.engine());
  };

  SECTION("CCOUNT starts again") { CHECK(clients.in_slices("CCOUNT t WHERE f:v PREFIX x", sync_once).integer() == 7); }
  SECTION("CDELRANGE ends") { clients.in_slices("CDELRANGE t PREFIX r", sync_once); }
  SECTION("ALTER ends") { CHECK(clients.in_slices("CTABLE ALTER t FAMILY f COMPRESS none", sync_once).str() == "+OK"); }
  SECTION("expiry goes on") {
    clients.run("CTABLE ALTER t FAMILY f TTL 1");
    clients.time.advance(1000 * kMicrosPerSecond);
    ActiveExpiry expiry;
    finish(clients.engine(), [&](Context& context) { return !expiry.run_slice(context); });
    copy_engine(primary.engine(), clients.engine());
    finish(clients.engine(), [&](Context& context) { return expiry.run_slice(context); });
  }
  CHECK(clients.run("CCOUNT t").integer() == 7);
}

}  // namespace
}  // namespace cellar::test
