#include <set>

#include "tests/support/local_session.h"
#include "tests/support/manual_time.h"
#include "tests/support/test.h"

// What a comparison with Redis cannot show: the clock, Cellar's own limits, and its counting of memory.
namespace cellar::test {
namespace {

TEST_CASE("a key of any type is there through its last millisecond, and then no command sees it") {
  for (const char* create : {"SET k v", "HSET k f v", "RPUSH k v", "SADD k v", "ZADD k 1 v", "XADD k * f v"}) {
    for (const auto& [command, reply] : {std::pair{"EXISTS k", "0"},
                                         {"TTL k", "-2"},
                                         {"KEYS *", "[]"},
                                         {"RANDOMKEY", "nil"},
                                         {"SCAN 0", "[\"0\", []]"},
                                         {"DEL k", "0"},
                                         {"RENAME k j", "-ERR no such key"},
                                         {"PERSIST k", "0"},
                                         {"INCR k", "1"},
                                         {"LPUSH k v", "1"}}) {
      CAPTURE(create, command);
      ManualTime time;
      LocalSession client(time);
      client(create);
      REQUIRE(client("PEXPIRE k 1500") == "1");
      time.advance(1500 * kMicrosPerMilli);
      CHECK(client("PTTL k") == "0");
      time.advance(kMicrosPerMilli);
      CHECK(client(command) == reply);
    }
  }
}

TEST_CASE("UNLINK leaves only a large collection to be freed later, and counts its memory as gone") {
  ManualTime time;
  LocalSession client(time);
  Engine& engine = client.session().engine();
  Request add = {"SADD", "large"};
  for (int i = 0; i < 10'000; ++i) add.push_back(fmt::format("member-{}", i));
  client.call(add);
  client("EXPIRE large 100");
  client("SADD small a");
  const size_t before = BucketStats::of(engine.database(0)).bytes;
  CHECK(client("UNLINK large small large missing") == "2");
  CHECK(client("DBSIZE") == "0");
  CHECK(BucketStats::of(engine.database(0)).bytes + 100'000 < before);
  CHECK(BucketStats::of(engine.database(0)).deadlines == 0);
  CHECK(engine.reclaimer().free_discarded() == 1);
}

TEST_CASE("XREAD can wait on very many streams") {
  ManualTime time;
  LocalSession client(time);
  constexpr int kStreams = 50'000;
  Request read = {"XREAD", "BLOCK", "5", "STREAMS"};
  for (int i = 0; i < kStreams; ++i) read.push_back(std::to_string(i));
  read.insert(read.end(), kStreams, "$");
  client("XADD 7 1-1 f v");
  REQUIRE_FALSE(client.start(read));
  CHECK_FALSE(client.run_slice());
  time.advance(5 * kMicrosPerMilli);
  REQUIRE(client.run_slice());
  CHECK(client.take_reply().is_null());
}

TEST_CASE("a list of one that is rotated keeps its deadline") {
  ManualTime time;
  LocalSession client(time);
  client("RPUSH k v");
  client("EXPIRE k 10");
  CHECK(client("RPOPLPUSH k k") == "\"v\"");
  CHECK(client("TTL k") == "10");
}

TEST_CASE("a stored intersection keeps the smallest set's order, unless it has only integers") {
  ManualTime time;
  LocalSession client(time);
  for (const char* command : {"SADD a x 9 2 y", "SREM a x", "SADD b y 2 9 z", "SADD c w x 2 9"}) client(command);
  client("SINTERSTORE mixed b a");
  CHECK(client("SMEMBERS mixed") == R"(["9", "2", "y"])");
  client("SINTERSTORE integers c a");
  CHECK(client("SMEMBERS integers") == R"(["2", "9"])");
}

TEST_CASE("XADD takes ids from the clock, and they rise even when it stands still or is behind") {
  ManualTime time;
  LocalSession client(time);
  CHECK(client("XADD s * f v") == "\"1700000000000-0\"");
  CHECK(client("XADD s * f v") == "\"1700000000000-1\"");
  time.advance(5 * kMicrosPerMilli);
  CHECK(client("XADD s * f v") == "\"1700000000005-0\"");
  client("XADD s 1800000000000-18446744073709551615 f v");
  CHECK(client("XADD s * f v") == "\"1800000000001-0\"");
}

TEST_CASE("trimming a stream with ~ removes only whole nodes of 100, up to its LIMIT") {
  ManualTime time;
  LocalSession client(time);
  for (int i = 1; i <= 550; ++i) client.call({"XADD", "s", std::to_string(i), "f", "v"});
  CHECK(client("XTRIM s MAXLEN ~ 451") == "0");
  CHECK(client("XTRIM s MAXLEN ~ 0 LIMIT 199") == "100");
  CHECK(client("XTRIM s MINID ~ 350") == "200");
  CHECK(client("XTRIM s MINID 420") == "119");
  CHECK(client("XREVRANGE s 501 (499 COUNT 5") == R"([["501-0", ["f", "v"]], ["500-0", ["f", "v"]]])");
}

TEST_CASE("OBJECT IDLETIME counts from the last use, which looking is not") {
  ManualTime time;
  LocalSession client(time);
  client("SET k v");
  time.advance(7 * kMicrosPerSecond);
  for (const char* look : {"EXISTS k", "TYPE k", "TTL k", "MEMORY USAGE k", "OBJECT ENCODING k"}) client(look);
  CHECK(client("OBJECT IDLETIME k") == "7");
  client("TOUCH k");
  CHECK(client("OBJECT IDLETIME k") == "0");
}

TEST_CASE("OBJECT FREQ counts uses, but only under an LFU policy") {
  ManualTime time;
  Config config = Config::defaults();
  config.eviction_policy = EvictionPolicy::kAllKeysLfu;
  LocalSession counting(time, config);
  LocalSession plain(time);
  for (const char* command : {"SET k v", "GET k", "GET k"}) CHECK(counting(command) == plain(command));
  CHECK(counting("OBJECT FREQ k") == "2");
  CHECK(plain("OBJECT FREQ k").starts_with("-ERR An LFU maxmemory policy is not selected"));
}

TEST_CASE("a request for a vast reply or string is refused, and changes nothing") {
  ManualTime time;
  LocalSession client(time);
  for (const char* create : {"SADD s m", "HSET h f v", "ZADD z 1 m"}) client(create);
  for (const char* command :
       {"SRANDMEMBER s -9223372036854775807", "HRANDFIELD h -1000001 WITHVALUES", "ZRANDMEMBER z -4000000000"}) {
    CHECK(contains(client(command), "-ERR value is out of range"));
  }
  client.call({"SADD", "long", std::string(limits::kMiB, 'x')});
  CHECK(contains(client("SRANDMEMBER long -1000000"), "at most 256 MiB"));
  CHECK(contains(client("SETRANGE k 9223372036854775807 x"), "-ERR string exceeds"));
  CHECK(client("EXISTS k") == "0");
}

TEST_CASE("SCAN returns every key that stays while others come and go") {
  ManualTime time;
  LocalSession client(time);
  constexpr size_t kKept = 3000;
  for (size_t i = 0; i < kKept; ++i) client.call({"SET", "kept:" + std::to_string(i), "v"});
  std::set<std::string> seen;
  std::string cursor = "0";
  int added = 0;
  do {
    const Value page = client.call({"SCAN", cursor, "MATCH", "kept:*", "COUNT", "100"});
    for (const Value& key : page[1].elements) seen.insert(key.text);
    cursor = page[0].text;
    for (int i = 0; i < 500 && added < 15000; ++i) client.call({"SET", std::to_string(added++), "v"});
    client.call({"DEL", std::to_string(added / 2)});
  } while (cursor != "0");
  CHECK(seen.size() == kKept);
}

TEST_CASE("memory is counted for every type as it grows and moves, and all given back when it goes") {
  ManualTime time;
  LocalSession client(time);
  const Engine& engine = client.server().engine();
  for (const Request& start : {Request{"APPEND", "k"},
                               {"RPUSH", "k"},
                               {"SADD", "k"},
                               {"ZADD", "k", "1"},
                               {"HSET", "k", "f", "v", "g"},
                               {"XADD", "k", "*", "f"}}) {
    CAPTURE(start[0]);
    for (int i = 0; i < 1000; ++i) {
      Request add = start;
      add.push_back(fmt::format("{:050}", i));
      if (add[0] == "HSET") add[2] = add.back();
      REQUIRE(!client.call(add).is_error());
    }
    client("COPY k copied");
    client("RENAME k moved");
    const auto usage = static_cast<size_t>(client.call({"MEMORY", "USAGE", "moved"}).integer());
    CHECK((usage >= 50000 && usage < 150000));
    CHECK((engine.memory() >= usage + 50000 && engine.memory() < 3 * usage));
    CHECK(client("DEL moved copied") == "2");
    CHECK(engine.memory() == 0);
  }
}

}  // namespace
}  // namespace cellar::test
