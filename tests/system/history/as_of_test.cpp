#include <csignal>

#include "tests/system/history/tables.h"

namespace cellar::test {
namespace {

// A time of the server's clock that is after every write so far, and before every later one.
int64_t moment_between_writes(Commander& server) {
  const auto now = [&] {
    const Value time = ask(server, "TIME");
    return std::stoll(time[0].text) * 1'000'000 + std::stoll(time[1].text);
  };
  // A batch of commands reads the clock once, so leave some room on each side.
  const int64_t moment = now() + 2000;
  while (now() < moment + 2000) {
  }
  return moment;
}

std::optional<Rows> rows_as_of(Commander& server, const std::string& table, int64_t moment) {
  if (server.call({"CTABLE", "COPY", table, "past", "ASOF", std::to_string(moment)}).is_error()) return std::nullopt;
  const Rows rows = rows_of(server, "past");
  server("CTABLE DROP past");
  return rows;
}

}  // namespace

TEST_CASE("a copy ASOF any past moment is the table as it was then") {
  const bool starts_empty = GENERATE(true, false);
  CAPTURE(starts_empty, seed(19));
  Random random(seed(19));
  TestServer server;
  std::optional<Client> client = server.connect();
  const auto write = [&] {
    pipeline(*client, 120,
             [&](size_t i) { return random_write(random, i % 5 == 0 ? "bystander" : "t", 60, 9'000'000); });
  };
  if (!starts_empty) write();
  REQUIRE((*client)(starts_empty ? "CTABLE CREATE t HISTORY 3600" : "CTABLE ALTER t HISTORY 3600") == "+OK");

  std::map<int64_t, Rows> past;
  for (const char* event :
       {"PING", "SAVE", "CINDEX CREATE t e:x NUM", "CTABLE ALTER t FAMILY d VERSIONS 1", "kill",
        "CTABLE ALTER t BUCKETS 3 SALT PREFIX 2", "CDELRANGE t PREFIX r1", "BGSAVE", "CTABLE TRUNCATE t",
        "CTABLE ALTER t DROPFAMILY e", "kill", "CTABLE RENAME bystander t REPLACE", "SAVE", "CTABLE DROP t"}) {
    write();
    past[moment_between_writes(*client)] = rows_of(*client, "t");
    if (std::string_view(event) == "kill") {
      server.stop(SIGKILL);
      server.start();
      client.emplace(server.connect());
    } else {
      REQUIRE_FALSE(ask(*client, event).is_error());
    }
    if (std::string_view(event) != "CTABLE DROP t") past[moment_between_writes(*client)] = rows_of(*client, "t");
  }
  int number = 0;
  for (const auto& [moment, rows] : past) {
    CAPTURE(++number);
    CHECK((rows_as_of(*client, "t", moment) == rows));
  }
  CHECK_FALSE(rows_as_of(*client, "t", moment_between_writes(*client)));
}

TEST_CASE("a copy ASOF has the definition and indexes of that time, and reaches replicas") {
  const TestServer server;
  const TestServer follower(replica_of(server.port()));
  Client client = server.connect();
  Client replica = follower.connect();
  client("CTABLE CREATE t HISTORY 3600 FAMILY d VERSIONS 7");
  client("CINDEX CREATE t d:n NUM");
  client("CPUT t a d:n 10");
  client("CPUT t b d:n 9");
  const int64_t moment = moment_between_writes(client);
  client("CTABLE DROP t");
  REQUIRE(client(fmt::format("CTABLE COPY t t2 ASOF {} BUCKETS 4", moment)) == "+OK");
  CHECK(ask(client, "CSCAN t2 BY d:n KEYSONLY")[1].str() == R"(["b", "a"])");
  const Value info = ask(client, "CTABLE INFO t2");
  CHECK(info.field("buckets").integer() == 4);
  CHECK(info.field("history").integer() == 0);
  CHECK_THAT(info.field("families").str(), says("7"));
  CHECK(becomes_equal(replica, client));
}

TEST_CASE("ASOF outside the history is an error that says what is kept") {
  const TestServer server;
  Client client = server.connect();
  client("CPUT t a d:x 1");
  const int64_t before = moment_between_writes(client);
  CHECK_THAT(client(fmt::format("CTABLE COPY t u ASOF {}", before)), says("HISTORY"));
  CHECK(ask(client, "CTABLE INFO t").field("history_since").integer() == 0);
  client("CTABLE ALTER t HISTORY 60");
  const int64_t since = ask(client, "CTABLE INFO t").field("history_since").integer();
  CHECK(since > before);
  CHECK_THAT(client(fmt::format("CTABLE COPY t u ASOF {}", before)), says(std::to_string(since)));
  CHECK_THAT(client(fmt::format("CTABLE COPY t u ASOF {}", since / 1000)), says("microseconds"));
  CHECK_THAT(client(fmt::format("CTABLE COPY t u ASOF {}", since + 3'600'000'000)), says("past"));
  CHECK(client("CTABLE LIST") == R"(["t"])");
  CHECK((rows_as_of(client, "t", since) == rows_of(client, "t")));
}

}  // namespace cellar::test
