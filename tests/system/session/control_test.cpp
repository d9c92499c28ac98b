// Pausing, muting and unblocking clients, and the commands that report on the server.
#include <chrono>

#include "tests/support/replicas.h"
#include "tests/system/session/transcript.h"

namespace cellar::test {
namespace {

// clang-format off
TEST_CASE("the controls of CLIENT, and ACL LOG, LATENCY and MEMORY, take and refuse what Redis's do") {
  expect_same_transcript({
      "CLIENT PAUSE x", "CLIENT PAUSE -1", "CLIENT PAUSE 1 x", "CLIENT PAUSE 1 ALL x", "CLIENT PAUSE 9223372036854775807",
      "CLIENT PAUSE 0", "CLIENT PAUSE 5 WRITE", "CLIENT UNPAUSE", "CLIENT REPLY x", "CLIENT REPLY ON", "CLIENT UNBLOCK x",
      "CLIENT UNBLOCK 1 x", "CLIENT UNBLOCK 1 a b", "CLIENT UNBLOCK @2", "CLIENT UNBLOCK -1 ERROR", "CLIENT NO-EVICT x",
      "CLIENT NO-EVICT on", "CLIENT NO-TOUCH x", "CLIENT NO-TOUCH off", "ACL LOG", "ACL LOG x", "ACL LOG -1", "ACL LOG 1 2",
      "ACL LOG RESET", "LATENCY HISTORY x", "LATENCY GRAPH x", "LATENCY HISTOGRAM lpush nosuch", "MEMORY PURGE",
      "LOLWUT VERSION x", "DEBUG SLEEP 0"});
}
// clang-format on

bool becomes_held_up(Client& admin, const std::string& id) {
  return eventually([&] {
    return contains(admin("CLIENT LIST ID " + id), "flags=b") || contains(admin("CLIENT LIST ID " + id), "flags=xb");
  });
}

TEST_CASE("CLIENT PAUSE WRITE holds up whatever may write, and nothing else") {
  const TestServer server;
  Client admin = server.connect();
  for (const char* line : {"SET k v", "CPUT t r f:a 1", "PUBLISH c m", "EVAL 'return 1' 0", "EXEC"}) {
    CAPTURE(line);
    Client writer = server.connect();
    const std::string id = writer("CLIENT ID");
    if (line == std::string("EXEC")) pipeline(writer, 2, [](size_t i) { return i == 0 ? "MULTI" : "DEL k"; });
    REQUIRE(admin("CLIENT PAUSE 1000000 WRITE") == "+OK");
    const std::string before = everything_in(admin);
    writer.send(encode(split(line)));
    CHECK(becomes_held_up(admin, id));
    CHECK(admin("CLIENT UNBLOCK " + id) == "0");
    CHECK(admin("EVAL_RO 'return 1' 0") == "1");
    CHECK(admin("EVAL \"#!lua flags=no-writes\\nreturn 1\" 0") == "1");
    CHECK(everything_in(admin) == before);
    admin("CLIENT UNPAUSE");
    CHECK_FALSE(writer.read().is_error());
  }
}

TEST_CASE("nothing is removed for its expiry during a pause, and a pause of everything ends by itself") {
  const TestServer server;
  Client client = server.connect();
  pipeline(client, 4, [](size_t i) {
    return std::array{"MULTI", "SET k v PX 1", "CLIENT PAUSE 1000000 WRITE", "EXEC"}[i];
  });
  REQUIRE(eventually([&] { return client("GET k") == "nil"; }));
  CHECK(info_field(client, "expired_keys") == "0");
  client("CLIENT UNPAUSE");
  CHECK(eventually([&] { return info_field(client, "expired_keys") == "1"; }));

  const auto start = std::chrono::steady_clock::now();
  client("CLIENT PAUSE 100");
  CHECK(client("PING") == "+PONG");
  CHECK(std::chrono::steady_clock::now() - start >= std::chrono::milliseconds(99));
}

TEST_CASE("CLIENT REPLY drops the replies that Redis's does") {
  std::string requests;
  for (const char* line : {"HELLO 3",
                           "ECHO start",
                           "CLIENT REPLY SKIP",
                           "INCR n",
                           "INCR n",
                           "CLIENT REPLY SKIP",
                           "CLIENT REPLY SKIP",
                           "NOSUCH",
                           "INCR n",
                           "CLIENT REPLY SKIP",
                           "BLPOP none 0.01",
                           "INCR n",
                           "CLIENT REPLY OFF",
                           "INCR n",
                           "LPUSH n 1",
                           "CLIENT REPLY SKIP",
                           "MULTI",
                           "INCR n",
                           "EXEC",
                           "SUBSCRIBE c",
                           "PUBLISH c m",
                           "CLIENT REPLY ON",
                           "INCR n",
                           "CLIENT REPLY SKIP",
                           "CLIENT REPLY ON",
                           "CLIENT REPLY OFF",
                           "RESET",
                           "GET n",
                           "QUIT"}) {
    requests += encode(split(line));
  }
  const auto replies_of = [&](const TestServer& server) {
    Client client = server.connect();
    client.send(requests);
    const std::string replies = client.read_to_end();
    return replies.substr(replies.find("start"));
  };
  if (redis_is_before(8)) return skip("needs Redis 8");
  CHECK(replies_of(TestServer()) == replies_of(TestServer({}, redis_program("redis-server"))));
}

TEST_CASE("CLIENT UNBLOCK ends a wait as a timeout or with an error") {
  const TestServer server;
  Client admin = server.connect();
  Client waiter = server.connect();
  const std::string id = waiter("CLIENT ID");
  for (const char* line : {"BLPOP l 0", "BLMOVE l m LEFT LEFT 0", "XREAD BLOCK 0 STREAMS s $"}) {
    for (const std::string how : {"", " ERROR"}) {
      waiter.send(encode(split(line)));
      REQUIRE(becomes_held_up(admin, id));
      CHECK(admin(fmt::format("CLIENT UNBLOCK {}{}", id, how)) == "1");
      CHECK(waiter.read().raw == (how.empty() ? "*-1\r\n" : "-UNBLOCKED client unblocked via CLIENT UNBLOCK\r\n"));
    }
  }
  CHECK(admin("RPUSH l x") == "1");
  CHECK(admin("LLEN l") == "1");
}

TEST_CASE("after CLIENT NO-TOUCH, only TOUCH counts as a use") {
  const TestServer server({"--maxmemory-policy", "allkeys-lfu"});
  Client client = server.connect();
  client("SET k 1");
  client("CLIENT NO-TOUCH on");
  const std::string uses = client("OBJECT FREQ k");
  pipeline(client, 10, [](size_t i) { return i % 2 == 0 ? "GET k" : "INCR k"; });
  CHECK(client("OBJECT FREQ k") == uses);
  client("TOUCH k");
  CHECK(client("OBJECT FREQ k") != uses);
}

TEST_CASE("CLIENT NO-EVICT spares a client that maxmemory-clients would close") {
  const TestServer server({"--maxmemory-clients", "1mb"});
  Client admin = server.connect();
  std::array hogs = {server.connect(), server.connect()};
  hogs[0]("CLIENT NO-EVICT on");
  for (Client& hog : hogs) {
    hog("MULTI");
    hog.call({"SET", "k", std::string(900'000, 'v')});
  }
  REQUIRE(eventually([&] { return info_field(admin, "evicted_clients") == "1"; }));
  CHECK(hogs[0]("EXEC") == "[+OK]");
}

TEST_CASE("ACL LOG lists the refusals that Redis's does") {
  const auto log_of = [](const TestServer& server) {
    Client admin = server.connect();
    Client user = server.connect();
    admin("ACL SETUSER u on >p ~a &c +@all -get");
    for (const char* line : {"AUTH u no", "HELLO 2 AUTH nobody x", "AUTH u p", "GET a", "SET b 1", "GET a",
                             "PUBLISH x 1", "MULTI", "GET a", "EXEC", "EVAL \"redis.call('SET', 'z', 1)\" 0"}) {
      user(line);
    }
    std::string text;
    for (const Value& entry : ask(admin, "ACL LOG").elements) {
      for (size_t i = 0; i < entry.elements.size(); i += 2) text += entry[i].text + " ";
      for (const char* name : {"count", "reason", "context", "object", "username", "entry-id"})
        text += entry.field(name).str();
      CHECK(entry.field("client-info").text.starts_with("id=" + user("CLIENT ID")));
    }
    for (const std::string kind : {"auth", "cmd", "key", "channel"})
      text += info_field(admin, "acl_access_denied_" + kind);
    return text;
  };
  if (redis_is_before(8)) return skip("needs Redis 8");
  CHECK(log_of(TestServer()) == log_of(TestServer({}, redis_program("redis-server"))));
}

TEST_CASE("LATENCY reports a spike, and each command's times") {
  const TestServer server({"--enable-debug-command", "local", "--latency-monitor-threshold", "20"});
  Client client = server.connect();
  for (const char* seconds : {"0", "0", "0.03"}) REQUIRE(client.call({"DEBUG", "SLEEP", seconds}).text == "OK");
  CHECK(ask(client, "LATENCY HISTORY command").elements.back()[1].integer() >= 29);
  CHECK(ask(client, "LATENCY GRAPH command").text.starts_with("command - high "));
  CHECK_THAT(client("LATENCY DOCTOR"), says("latency spikes"));

  const Value histogram = ask(client, "LATENCY HISTOGRAM debug").field("debug");
  const std::vector<Value>& buckets = histogram.field("histogram_usec").elements;
  CHECK(histogram.field("calls").integer() == 3);
  CHECK(buckets.back().integer() == 3);
  CHECK(buckets[buckets.size() - 2].integer() >= 30'000);
  const std::string percentiles = ask(client, "INFO latencystats").text;
  CHECK(std::stod(percentiles.substr(percentiles.find("p99.9=", percentiles.find("usec_debug:p50=")) + 6)) >= 29'000);

  client("CONFIG SET latency-tracking no");
  client("CONFIG RESETSTAT");
  client("DEBUG SLEEP 0");
  CHECK(client("LATENCY HISTOGRAM debug") == "[]");
}

TEST_CASE("MEMORY STATS and DOCTOR describe the data") {
  const TestServer server;
  Client client = server.connect();
  client.call({"SET", "k", std::string(100'000, 'v')});
  client("CPUT t r f:a 1");
  const Value stats = ask(client, "MEMORY STATS");
  CHECK(stats.field("keys.count").integer() == 2);
  CHECK(stats.field("dataset.bytes").str() == info_field(client, "used_memory"));
  client("CONFIG SET maxmemory 100000");
  CHECK_THAT(client("MEMORY DOCTOR"), says("writes get OOM"));
  CHECK(ask(client, "MEMORY MALLOC-STATS").type == '$');
  CHECK(client("MODULE LIST") == "[]");
  CHECK_THAT(client("LOLWUT"), says("Redis ver. "));
}

}  // namespace
}  // namespace cellar::test
