// Commands that run in slices, seen from outside.
#include <sys/socket.h>

#include <csignal>

#include "tests/support/replicas.h"

namespace cellar::test {
namespace {

constexpr size_t kSlicedRows = 60'000;

struct LargeTable {
  LargeTable() {
    pipeline(client, kSlicedRows, [](size_t i) { return fmt::format("CPUT t {} f:v x", i); });
  }
  void begin_deleting(const Client& deleter) {
    deleter.send(encode(split("CDELRANGE t FROM 0")));
    while (std::stoull(info_field(client, "table_rows")) == kSlicedRows) {
    }
  }

  TestServer server{{"--threads", "1"}};
  Client client = server.connect();
};

}  // namespace

TEST_CASE_METHOD(LargeTable, "a range delete finishes although its client resets the connection or is killed") {
  {
    Client deleter = server.connect();
    const std::string id = deleter("CLIENT ID");
    begin_deleting(deleter);
    if (GENERATE(true, false)) CHECK(client("CLIENT KILL ID " + id) == "1");
    const linger reset = {1, 0};
    setsockopt(deleter.descriptor(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  }
  CHECK(eventually([&] { return info_field(client, "connected_clients") == "1"; }));
  CHECK(client("CCOUNT t") == "0");
}

TEST_CASE_METHOD(LargeTable, "a range delete finishes before a clean stop") {
  Client deleter = server.connect();
  begin_deleting(deleter);
  CHECK(server.stop(SIGTERM) == 0);
  CHECK(deleter.read().integer() == kSlicedRows);
  server.start();
  CHECK(server.connect()("CCOUNT t") == "0");
}

TEST_CASE_METHOD(LargeTable, "the slow log and the statistics count a sliced command once, with all its slices") {
  client("CONFIG SET slowlog-log-slower-than 0");
  const auto cpu_micros = [&] { return std::stod(info_field(client, "used_cpu_user")) * 1e6; };
  const double before = cpu_micros();
  client("SLOWLOG RESET");
  CHECK(client("CDELRANGE t FROM 0") == std::to_string(kSlicedRows));
  const Value entries = ask(client, "SLOWLOG GET");
  const double spent = cpu_micros() - before;

  REQUIRE(entries.elements.size() == 2);
  CHECK(entries[0][3].str() == R"(["CDELRANGE", "t", "FROM", "0"])");
  const int64_t micros = entries[0][2].integer();
  CHECK(micros > spent / 4);
  const std::string stats = ask(client, "INFO commandstats").text;
  const std::string field = "cmdstat_cdelrange:calls=1,usec=";
  REQUIRE(contains(stats, field));
  CHECK(std::stod(stats.substr(stats.find(field) + field.size())) == Approx(micros).margin(1));
}

}  // namespace cellar::test
