#include "tests/support/local_session.h"
#include "tests/support/manual_time.h"
#include "tests/support/replicas.h"
#include "tests/support/test.h"

// What a comparison with Redis cannot show of consumer groups: waiting, the clock, and memory.
namespace cellar::test {
namespace {

// Returns once the server has that many blocked clients.
void block_consumer(Client& consumer, Client& other, const std::string& name, int blocked) {
  consumer.send(encode(split("XREADGROUP GROUP g " + name + " BLOCK 0 STREAMS s >")));
  REQUIRE(eventually([&] { return info_field(other, "blocked_clients") == std::to_string(blocked); }));
}

TEST_CASE("each new entry goes to one blocked consumer of a group, the one that has waited longest") {
  const TestServer server;
  Client producer = server.connect();
  Client first = server.connect();
  Client second = server.connect();
  producer("XGROUP CREATE s g $ MKSTREAM");
  block_consumer(first, producer, "first", 1);
  block_consumer(second, producer, "second", 2);
  producer("XADD s 1 f a");
  CHECK(first.read().str() == R"([["s", [["1-0", ["f", "a"]]]]])");
  producer("XADD s 2 f b");
  CHECK(second.read().str() == R"([["s", [["2-0", ["f", "b"]]]]])");
  CHECK(producer("XPENDING s g") == R"([2, "1-0", "2-0", [["first", "1"], ["second", "1"]]])");
}

TEST_CASE("a blocked consumer is told when its stream or its group goes") {
  const TestServer server;
  Client other = server.connect();
  Client consumer = server.connect();
  for (const auto& [removal, error] : {std::pair{"DEL s", "-NOGROUP"},
                                       {"XGROUP DESTROY s g", "-NOGROUP"},
                                       {"RENAME s t", "-NOGROUP"},
                                       {"PEXPIRE s 1", "-NOGROUP"},
                                       {"SWAPDB 0 1", "-NOGROUP"},
                                       {"FLUSHALL", "-NOGROUP"},
                                       {"SET s text", "-WRONGTYPE"}}) {
    CAPTURE(removal);
    REQUIRE(other("XGROUP CREATE s g $ MKSTREAM") == "+OK");
    block_consumer(consumer, other, "c", 1);
    other(removal);
    CHECK(consumer.read().str().starts_with(error));
  }
}

TEST_CASE("idle times count from the last delivery, attempt and success") {
  ManualTime time;
  LocalSession client(time);
  for (const char* command : {"XADD s 1 f v", "XGROUP CREATE s g 0", "XREADGROUP GROUP g a STREAMS s >"})
    client(command);
  time.advance(70 * kMicrosPerMilli);
  CHECK(client("XREADGROUP GROUP g a STREAMS s >") == "nil");
  time.advance(30 * kMicrosPerMilli);
  CHECK(client("XINFO CONSUMERS s g") == R"([["name", "a", "pending", 1, "idle", 30, "inactive", 100]])");
  CHECK(client("XPENDING s g IDLE 101 - + 9") == "[]");
  CHECK(client("XPENDING s g IDLE 100 - + 9") == R"([["1-0", "a", 100, 1]])");
  CHECK(client("XCLAIM s g b 101 1 JUSTID") == "[]");
  CHECK(client("XAUTOCLAIM s g b 100 0") == R"(["0-0", [["1-0", ["f", "v"]]], []])");
  CHECK(client("XPENDING s g - + 9") == R"([["1-0", "b", 0, 2]])");
}

TEST_CASE("the work of a group does not abort a transaction that watches its stream") {
  ManualTime time;
  LocalSession watcher(time);
  LocalSession other(watcher.server());
  other("XADD s 1 f v");
  for (const auto& [command, outcome] : {std::pair{"XGROUP CREATE s g 0", "[]"},
                                         {"XREADGROUP GROUP g c STREAMS s >", "[]"},
                                         {"XACK s g 1", "[]"},
                                         {"XDEL s 1", "nil"}}) {
    CAPTURE(command);
    watcher("WATCH s");
    other(command);
    watcher("MULTI");
    CHECK(watcher("EXEC") == outcome);
  }
}

TEST_CASE("an exact trim with a LIMIT, as Redis sends to its replicas, is taken only from a Redis") {
  ManualTime time;
  LocalSession client(time);
  for (const char* id : {"1", "2", "3"}) client.call({"XADD", "s", id, "f", "v"});
  CHECK(client("XTRIM s MAXLEN = 1 LIMIT 1").starts_with("-ERR syntax error, LIMIT"));
  client.session().context().defer_expiry();
  CHECK(client("XTRIM s MAXLEN = 1 LIMIT 1") == "2");
}

TEST_CASE("pending entries count as memory until they are acknowledged, and a large group is freed in the background") {
  ManualTime time;
  LocalSession client(time);
  Engine& engine = client.server().engine();
  Request acknowledge = {"XACK", "s", "g"};
  for (int i = 1; i <= 3000; ++i) client.call({"XADD", "s", acknowledge.emplace_back(std::to_string(i)), "f", "v"});
  const size_t without_groups = engine.memory();
  for (const char* command : {"XGROUP CREATE s g 0", "XREADGROUP GROUP g c STREAMS s >"}) client(command);
  CHECK(engine.memory() > without_groups + 3000 * 48);
  CHECK(client.call(acknowledge).integer() == 3000);
  CHECK(engine.memory() < without_groups + 2000);
  for (const char* command : {"XGROUP SETID s g 0", "XREADGROUP GROUP g c STREAMS s >", "XGROUP DESTROY s g"}) {
    client(command);
  }
  CHECK(engine.memory() == without_groups);
  CHECK(engine.reclaimer().free_discarded() == 1);
}

}  // namespace
}  // namespace cellar::test
