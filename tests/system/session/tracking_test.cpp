// Client-side caching, keyspace events and shard channels.
#include "tests/support/replicas.h"
#include "tests/system/session/transcript.h"

namespace cellar::test {
namespace {

// clang-format off
TEST_CASE("CLIENT TRACKING takes and refuses the options that Redis's does") {
  std::vector<std::string> lines;
  for (const char* rest : {"CACHING yes", "GETREDIR", "TRACKING x", "TRACKING on x", "TRACKING on REDIRECT 9999",
      "TRACKING on REDIRECT x", "TRACKING on REDIRECT @2 REDIRECT @2", "TRACKING on REDIRECT", "TRACKING on PREFIX a",
      "TRACKING on BCAST OPTIN", "TRACKING on OPTOUT OPTIN", "TRACKING on BCAST PREFIX a PREFIX ab",
      "TRACKING on BCAST PREFIX a", "TRACKING on BCAST PREFIX a", "TRACKING on BCAST PREFIX ab", "TRACKING on BCAST NOLOOP",
      "TRACKING on", "CACHING yes", "CACHING no", "CACHING x", "TRACKING off PREFIX a", "TRACKING on OPTIN",
      "TRACKING on OPTOUT", "GETREDIR", "TRACKING on", "TRACKING on OPTOUT NOLOOP"}) {
    lines.insert(lines.end(), {std::string("CLIENT ") + rest, "CLIENT TRACKINGINFO"});
  }
  lines.insert(lines.end(), {"RESET", "CLIENT TRACKINGINFO"});
  expect_same_transcript(lines);
}

TEST_CASE("a client is told once of a change to a key that it has read, as by Redis") {
  expect_same_transcript({
      "CLIENT TRACKING on", "2:SET a 1", "GET a", "2:SET a 2", "2:SET a 3", "MGET a b", "2:MSET b 1 a 1", "GET a", "SET a 4",
      "GET a", "2:SETNX a 5", "2:SELECT 1", "2:SET a 1", "2:SELECT 0", "INCR a", "2:INCR a", "EXISTS a", "2:EXPIRE a 100",
      "HGETALL h", "2:HSET h f v", "TYPE h", "2:RENAME h g", "LRANGE l 0 -1", "2:RPUSH l x", "LLEN l", "2:LPOP l",
      "MULTI", "GET a", "SET a 6", "GET b", "EXEC", "2:DEL b", "lua return redis.call('GET', 'a')", "2:DEL a",
      "EVAL_RO 'return 1' 1 a", "2:SET a 1", "GET a", "2:FLUSHDB", "2:FLUSHALL", "GET a", "CLIENT TRACKING off", "2:SET a 1",
      "CLIENT TRACKING on NOLOOP", "GET a", "SET a 2", "2:SET a 3", "GET a", "lua redis.call('SET', 'a', 1)",
      "GET a", "2:SET a 4"});
}

TEST_CASE("OPTIN and OPTOUT choose the keys that Redis's do") {
  const auto after = [](const char* caching) {
    return std::vector<std::string>{"GET a", "2:INCR a", "MULTI", caching, "GET a", "GET b", "EXEC", "2:INCR a", "2:INCR b"};
  };
  std::vector<std::string> lines = {"CLIENT TRACKING on OPTIN"};
  for (const auto& more : {after("CLIENT CACHING yes"), {"CLIENT TRACKING off", "CLIENT TRACKING on OPTOUT"}, after("CLIENT CACHING no")}) {
    lines.insert(lines.end(), more.begin(), more.end());
  }
  expect_same_transcript(lines);
}

TEST_CASE("broadcasts and redirected invalidations are Redis's") {
  expect_same_transcript({
      "CLIENT TRACKING on BCAST PREFIX a PREFIX b", "2:MSET a2 1 b 1 c 1 a1 1 a2 2", "SET a 1", "2:DEL a c", "2:DEL a",
      "CLIENT TRACKING on BCAST NOLOOP", "SET a 1", "2:SET a 2", "2:SET z 1", "2:FLUSHALL", "CLIENT TRACKING off",
      "CLIENT TRACKING on REDIRECT @3", "GET a", "2:SET a 1", "3:SUBSCRIBE __redis__:invalidate", "GET a", "2:SET a 1",
      "GET a", "SET a 2", "2:FLUSHDB", "2:CLIENT TRACKING on BCAST REDIRECT @3", "SET q 1", "3:UNSUBSCRIBE", "SET q 2"});
}

TEST_CASE("shard channels are Redis's") {
  expect_same_transcript({
      "SUNSUBSCRIBE", "SSUBSCRIBE a b", "SUBSCRIBE a", "PSUBSCRIBE *", "3:SSUBSCRIBE a", "2:SPUBLISH a 1", "2:PUBLISH a 2",
      "2:SPUBLISH c 3", "2:PUBLISH b 4", "2:PUBSUB SHARDCHANNELS b*", "2:PUBSUB CHANNELS", "2:PUBSUB SHARDNUMSUB a b c",
      "2:PUBSUB SHARDNUMSUB", "2:PUBSUB SHARDCHANNELS a b", "2:lua return redis.call('SPUBLISH', 'b', 5)",
      "2:EVAL_RO \"return redis.call('SPUBLISH', 'b', 5)\" 0", "UNSUBSCRIBE", "PUNSUBSCRIBE", "GET k", "SUNSUBSCRIBE a",
      "SUNSUBSCRIBE", "GET k", "MULTI", "SSUBSCRIBE a", "EXEC", "3:RESET", "2:SPUBLISH a 1",
      "ACL SETUSER u on nopass +@all &c*", "2:AUTH u x", "2:SPUBLISH a 1", "2:SSUBSCRIBE c1 a", "2:SSUBSCRIBE c1"});
}

TEST_CASE("notify-keyspace-events takes Redis's letters, and publishes on its channels") {
  std::vector<std::string> lines = {"2:PSUBSCRIBE __key*"};
  for (const char* letters : {"''", "K", "A", "K$", "Eg", "KEA", "El", "Em", "En", "KEg$lshzxet"}) {
    lines.insert(lines.end(), {std::string("CONFIG SET notify-keyspace-events ") + letters, "CONFIG GET notify-keyspace-events",
        "SET a 1 EX 100", "GET none", "RPUSH l x", "RENAME l m", "LPOP m", "MOVE a 1", "SELECT 1", "DEL a", "SELECT 0"});
  }
  expect_same_transcript(lines);
}
// clang-format on

Client tracking_client(const TestServer& server, const std::string& options = {}) {
  Client client = server.connect();
  client("HELLO 3");
  REQUIRE(client("CLIENT TRACKING on " + options) == "+OK");
  return client;
}

TEST_CASE("expiry and eviction raise events and invalidate, with no command to cause them") {
  const TestServer server({"--notify-keyspace-events", "Exe"});
  Client listener = server.connect();
  Client cache = tracking_client(server, "BCAST PREFIX watched");
  Client writer = server.connect();
  listener("PSUBSCRIBE __keyevent@0__:*");
  writer("SET watched 1 PX 20");
  CHECK(listener.read().str() == R"(["pmessage", "__keyevent@0__:*", "__keyevent@0__:expired", "watched"])");
  CHECK(cache.read()[1].str() == R"(["watched"])");

  writer("SET victim 1");
  writer("CONFIG SET maxmemory-policy allkeys-lru maxmemory 1");
  CHECK(listener.read().str() == R"(["pmessage", "__keyevent@0__:*", "__keyevent@0__:evicted", "victim"])");
}

TEST_CASE("a table is tracked by its name, and SWAPDB empties caches") {
  const TestServer server;
  Client cache = tracking_client(server);
  Client writer = server.connect();
  for (const char* change : {"CPUT t r f:a 1", "CPUT t other f:a 1", "CTABLE TRUNCATE t", "CTABLE DROP t"}) {
    CAPTURE(change);
    cache("CGET t r");
    writer(change);
    CHECK(cache.read().raw == ">2\r\n$10\r\ninvalidate\r\n*1\r\n$1\r\nt\r\n");
  }
  writer("SWAPDB 0 1");
  CHECK(cache.read().raw == ">2\r\n$10\r\ninvalidate\r\n_\r\n");
}

TEST_CASE("a replica invalidates what its primary changes") {
  const TestServer primary;
  const TestServer replica(replica_of(primary.port()));
  Client writer = primary.connect();
  Client other = replica.connect();
  REQUIRE(catches_up(other, writer));
  Client cache = tracking_client(replica);
  cache("GET k");
  writer("SET k 1");
  CHECK(cache.read()[1].str() == R"(["k"])");
}

TEST_CASE("a broadcast names only the keys that its user may read now") {
  const TestServer server;
  Client admin = server.connect();
  admin("ACL SETUSER u on nopass +@all ~open*");
  Client cache = tracking_client(server, "BCAST");
  cache("AUTH u x");
  admin("SET secret 1");
  admin("SET open 1");
  CHECK(cache.read()[1].str() == R"(["open"])");
  admin("ACL SETUSER u resetkeys ~secret");
  admin("SET open 2");
  admin("SET secret 2");
  CHECK(cache.read()[1].str() == R"(["secret"])");
}

TEST_CASE("a client hears that the one it redirects to has gone") {
  const TestServer server;
  Client writer = server.connect();
  std::optional<Client> target = server.connect();
  const std::string id = (*target)("CLIENT ID");
  Client cache = tracking_client(server, "REDIRECT " + id);
  CHECK(cache("CLIENT GETREDIR") == id);
  target.reset();
  REQUIRE(eventually([&] { return info_field(writer, "connected_clients") == "2"; }));
  REQUIRE(eventually([&] {
    cache("GET k");
    writer("SET k 1");
    return contains(writer("CLIENT LIST"), "flags=tR");
  }));
  CHECK(cache.read().raw == ">2\r\n$21\r\ntracking-redir-broken\r\n:" + id + "\r\n");
}

TEST_CASE("past tracking-table-max-keys, each key that is forgotten is invalidated") {
  const TestServer server({"--tracking-table-max-keys", "10"});
  Client cache = tracking_client(server);
  std::set<std::string> cached;
  for (int i = 0; i <= 100; ++i) {
    const std::string key = "k" + std::to_string(i);
    cache.send(encode(i < 100 ? Request{"GET", key} : Request{"PING"}));
    for (Value next; (next = cache.read()).type == '>';) CHECK(cached.erase(next[1][0].text) == 1);
    if (i < 100) cached.insert(key);
  }
  CHECK(cached.size() == 10);
  CHECK(info_field(cache, "tracking_total_keys") == "10");
}

}  // namespace
}  // namespace cellar::test
