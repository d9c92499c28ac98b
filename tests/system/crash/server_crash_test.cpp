#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <random>
#include <thread>

#include "tests/support/server.h"

namespace cellar::test {
namespace {

namespace fs = std::filesystem;

int64_t number_in(const Value& reply) { return reply.is_null() ? 0 : std::stoll(reply.text); }

bool info_has(Client& client, std::string_view field) {
  return contains(client.call({"INFO", "persistence"}).text, field);
}

// Runs a client until the server goes.
std::thread until_killed(const TestServer& server, const std::function<void(Client&)>& step) {
  return std::thread([step, client = server.connect()]() mutable {
    try {
      for (;;) step(client);
    } catch (const std::exception&) {
      return;
    }
  });
}

void put_rows(Client& client, int count, size_t size) {
  std::string requests;
  for (int i = 0; i < count; ++i)
    requests += encode({"CPUT", "bulk", std::to_string(i), "f:v", std::string(size, 'v')});
  client.send(requests);
  for (int i = 0; i < count; ++i) REQUIRE_FALSE(client.read().is_error());
}

Finished start_on(const std::string& dir) {
  return run({program("cellar-server"), "--port", std::to_string(free_port()), "--dir", dir});
}

void limit_file_size(TestServer& server, rlim_t bytes) {
  const rlimit limit{bytes, RLIM_INFINITY};
  REQUIRE(prlimit(server.process().pid(), RLIMIT_FSIZE, &limit, nullptr) == 0);
}

}  // namespace

TEST_CASE("kill -9 loses no acknowledged write and nothing that a reader saw, amid writers and snapshots") {
  const std::string policy = GENERATE("always", "everysec", "no");
  const uint64_t kills = seed(1);
  CAPTURE(policy, kills);
  std::mt19937_64 random(kills);
  constexpr int kWriters = 4;
  constexpr int kPipeline = 8;
  std::array<std::atomic<int64_t>, kWriters> acknowledged = {};
  std::atomic<int64_t> seen = 0;
  TestServer server({"--appendfsync", policy});
  for (int round = 0; round < 6; ++round) {
    std::vector<std::thread> clients;
    clients.reserve(kWriters + 2);
    for (int w = 0; w < kWriters; ++w) {
      // Step n adds a row of its own, and then sets the writer's counter to n.
      clients.push_back(until_killed(server, [&, w](Client& client) {
        const int64_t done = acknowledged[w];
        std::string requests;
        for (int64_t n = done + 1; n <= done + kPipeline; ++n) {
          requests += encode({"CPUT", "steps", fmt::format("{}|{:09}", w, n), "f:v", "value"});
          requests += encode({"CPUT", "counters", std::to_string(w), "f:n", std::to_string(n)});
        }
        client.send(requests);
        for (int i = 1; i <= 2 * kPipeline && !client.read().is_error(); ++i) acknowledged[w] = done + i / 2;
      }));
    }
    clients.push_back(
        until_killed(server, [&](Client& client) { seen = number_in(client.call(split("CVAL counters 0 f:n"))); }));
    clients.push_back(until_killed(server, [](Client& client) { client("SAVE"); }));
    const int64_t target = acknowledged[0] + 50 + static_cast<int64_t>(random() % 500);
    const bool progressed = eventually([&] { return acknowledged[0] >= target; });
    server.stop(SIGKILL);
    for (std::thread& client : clients) client.join();
    REQUIRE(progressed);

    server.start({"--threads", std::to_string(1 + round % 3)});
    Client client = server.connect();
    for (int w = 0; w < kWriters; ++w) {
      const int64_t counter = number_in(client.call({"CVAL", "counters", std::to_string(w), "f:n"}));
      REQUIRE(counter >= std::max<int64_t>(acknowledged[w], w == 0 ? seen.load() : 0));
      const int64_t rows = client.call({"CCOUNT", "steps", "PREFIX", fmt::format("{}|", w)}).integer();
      REQUIRE((rows == counter || rows == counter + 1));
      acknowledged[w] = counter;
    }
  }
}

TEST_CASE("under always, a client that streams commands gets every reply in order") {
  TestServer server({"--appendfsync", "always"});
  Client client = server.connect();
  std::string requests;
  for (int i = 1; i <= 20000; ++i) requests += encode(split("CINCRBY t row f:n 1"));
  client.send(requests + encode({"QUIT"}));
  int in_order = 0;
  while (in_order < 20000 && client.read().str() == std::to_string(in_order + 1)) ++in_order;
  CHECK(in_order == 20000);
  CHECK(client.read_to_end().ends_with("+OK\r\n"));
}

TEST_CASE("when files cannot grow, writes get MISCONF and reads go on, until there is room") {
  TestServer server;
  Client client = server.connect();
  limit_file_size(server, 6 << 20);
  int rows = 0;
  std::string reply;
  for (; rows < 1000 && !reply.starts_with("-"); ++rows) {
    reply = client.call({"CPUT", "t", std::to_string(rows), "f:v", std::string(50'000, 'v')}).str();
  }
  CHECK(reply.starts_with("-MISCONF"));
  CHECK(client.call(split("CCOUNT t")).integer() == rows - 1);
  CHECK(info_has(client, "aof_last_write_status:err"));

  limit_file_size(server, RLIM_INFINITY);
  CHECK_FALSE(client.call({"CPUT", "t", "last", "f:v", std::string(50'000, 'v')}).is_error());
  CHECK(info_has(client, "aof_last_write_status:ok"));
  server.stop(SIGKILL);
  server.start();
  CHECK(server.connect().call(split("CCOUNT t")).integer() == rows);
}

TEST_CASE("a write that finds the disk full after it was admitted is not acknowledged, and reads go on") {
  TestServer server;
  Client writer = server.connect();
  Client other = server.connect();
  put_rows(writer, 100, 1000);
  std::string write = "CPUT t row f:v value";
  if (GENERATE(true, false)) {
    // Below what is reserved, as on a file system that reserves nothing.
    limit_file_size(server, 50'000);
  } else {
    REQUIRE(writer.call({"SADD", "large", std::string(6 << 20, 'v'), std::string(6 << 20, 'w')}).str() == "2");
    limit_file_size(server, fs::file_size(server.dir() + "/000001.log"));
    // SPOP logs the member that it chose, which is far more than its request.
    write = "EVAL \"redis.call('CPUT', 't', 'row', 'f:v', 'value') redis.call('SPOP', 'large')\" 0";
  }
  CHECK(writer(write).starts_with("-MISCONF"));
  CHECK(writer.read_to_end().empty());
  CHECK(other("CCOUNT bulk") == "100");
  CHECK(other("CPUT t refused f:v value").starts_with("-MISCONF"));
  CHECK(info_has(other, "aof_last_write_status:err"));

  limit_file_size(server, RLIM_INFINITY);
  CHECK(eventually([&] { return !other("CPUT t later f:v value").starts_with("-"); }));
  CHECK(info_has(other, "rdb_saves:0"));
  server.stop(SIGKILL);
  server.start();
  CHECK(server.connect()("CSCAN t KEYSONLY") == R"(["0", ["later", "row"]])");
}

TEST_CASE("SHUTDOWN keeps what the settings and its option say") {
  const auto [appendonly, save, command, rows] = GENERATE(table<std::string, std::string, std::string, std::string>({
      {"yes", "", "SHUTDOWN NOSAVE", "1"},
      {"no", "3600 1", "SHUTDOWN", "1"},
      {"no", "3600 1", "SHUTDOWN NOSAVE", "0"},
      {"no", "", "SHUTDOWN SAVE", "1"},
      {"no", "", "SHUTDOWN", "0"},
  }));
  TestServer server({"--appendonly", appendonly, "--save", save});
  Client client = server.connect();
  client("CPUT t row f:v value");
  client.send(encode(split(command)));
  CHECK(client.read_to_end().empty());
  CHECK(server.process().wait() == 0);
  CHECK(fs::is_empty(server.dir()) == (save.empty() && rows == "0"));
  server.start({"--appendonly", "yes"});
  CHECK(server.connect()("CCOUNT t") == rows);
}

TEST_CASE("CONFIG SET turns on the log or timed snapshots, and the writes before it then survive kill -9") {
  const bool logs = GENERATE(true, false);
  TestServer server({"--appendonly", "no", "--save", ""});
  Client client = server.connect();
  client("RPUSH list before");
  REQUIRE(
      client
          .call(logs ? split("CONFIG SET appendonly yes appendfsync always") : Request{"CONFIG", "SET", "save", "1 1"})
          .str() == "+OK");
  REQUIRE(eventually([&] {
    return info_has(client, "rdb_changes_since_last_save:0") && info_has(client, "rdb_bgsave_in_progress:0");
  }));
  CHECK(info_has(client, logs ? "aof_enabled:1" : "aof_enabled:0"));
  if (logs) client("RPUSH list after");
  server.stop(SIGKILL);
  server.start();
  CHECK(server.connect()("LRANGE list 0 -1") == (logs ? R"(["before", "after"])" : R"(["before"])"));
}

TEST_CASE("save lines add up, as in redis.conf, and an empty one clears them") {
  CHECK(TestServer({"--save", "900", "1", "--save", "60 5"}).connect()("CONFIG GET save") ==
        R"(["save", "900 1 60 5"])");
  CHECK(TestServer({"--save", "900 1", "--save", ""}).connect()("CONFIG GET save") == R"(["save", ""])");
}

TEST_CASE("a copy of a running server's snapshot restores its data") {
  TestServer server;
  Client client = server.connect();
  put_rows(client, 1000, 10);
  CHECK(client("BGSAVE") == "+Background saving started");
  REQUIRE(eventually([&] { return info_has(client, "rdb_bgsave_in_progress:0"); }));
  CHECK(info_has(client, "rdb_changes_since_last_save:0"));
  const TempDir backup;
  fs::copy(server.dir() + "/cellar.snapshot", backup.path());
  CHECK(contains(run({program("cellar"), "check", backup.path()}).out, "table bulk: 1000 rows"));
  CHECK(TestServer({"--dir", backup.path()}).connect()("CSCAN bulk COUNT 2000") == client("CSCAN bulk COUNT 2000"));
}

TEST_CASE("while a large folder loads, clients get LOADING or the whole data") {
  TestServer server;
  Client client = server.connect();
  put_rows(client, 100'000, 100);
  server.stop(SIGKILL);
  const int port = free_port();
  const Process restarted({program("cellar-server"), "--port", std::to_string(port), "--dir", server.dir()});
  std::string reply;
  CHECK(eventually([&] {
    try {
      reply = Client(port)("CCOUNT bulk");
    } catch (const std::exception&) {
      return false;
    }
    return !reply.starts_with("-LOADING");
  }));
  CHECK(reply == "100000");
}

TEST_CASE("a folder in use is refused to a second server and to cellar check") {
  const TestServer server;
  for (const Finished& second : {start_on(server.dir()), run({program("cellar"), "check", server.dir()})}) {
    CHECK(second.status == 1);
    CHECK(contains(second.err, "is in use by another Cellar"));
  }
}

TEST_CASE("a damaged log stops the start, and cellar check --repair keeps the writes before the damage") {
  TestServer server;
  Client client = server.connect();
  for (const char* value : {"first", "second", "third"}) client.call({"CPUT", "t", value, "f:v", value});
  REQUIRE(server.stop(SIGTERM) == 0);
  CHECK(run({program("cellar"), "check", server.dir()}).status == 0);
  const std::string log = server.dir() + "/000001.log";
  std::string bytes = read_file(log);
  bytes[bytes.find("second")] = 'S';
  write_file(log, bytes);

  for (const Finished& refused : {start_on(server.dir()), run({program("cellar"), "check", server.dir()})}) {
    CHECK(refused.status == 1);
    CHECK(contains(refused.err, log + " is damaged at byte"));
    CHECK(contains(refused.err, "cellar check"));
  }
  const Finished repaired = run({program("cellar"), "check", "--repair", server.dir()});
  CHECK(repaired.status == 0);
  CHECK(contains(repaired.out, "Lost: every change from record 2 on"));
  CHECK(read_file(server.dir() + "/damaged-1/000001.log") == bytes);
  server.start();
  CHECK(server.connect()("CSCAN t KEYSONLY") == R"(["0", ["first"]])");
}

}  // namespace cellar::test
