#include <algorithm>
#include <csignal>
#include <filesystem>
#include <map>
#include <set>

#include "base/text.h"
#include "tests/support/cluster.h"
#include "tests/support/keyspace.h"
#include "tests/support/replicas.h"
#include "tests/system/redis/command_generator.h"
#include "tests/system/redis/comparison.h"

namespace cellar::test {
namespace {

TEST_CASE("random commands get the replies that Redis 8 gives") {
  for (const int protocol : {2, 3}) {
    const TestServer cellar;
    const TestServer redis = start_redis();
    Comparison comparison(cellar, redis, std::to_string(protocol));
    comparison.run(seed(1) + protocol, 25000);
    comparison.compare_all_data();
  }
}

TEST_CASE("random commands through each node of a cluster get the replies that Redis 8 gives, while slots move") {
  const TestCluster cluster(2);
  const TestServer redis = start_redis();
  uint64_t round = 0;
  for (const char* protocol : {"2", "3"}) {
    for (const TestServer& node : cluster.nodes()) {
      Comparison comparison(node, redis, protocol);
      comparison.go_through_cluster();
      comparison.run(seed(400) + ++round, 2000);
      comparison.compare_all_data();
    }
    REQUIRE(cluster.nodes()[0].connect()("CLUSTER REBALANCE") == "+OK");
  }
}

TEST_CASE("after a crash, the log and snapshots give back the data that Redis 8 has") {
  TestServer cellar;
  const TestServer redis = start_redis();
  for (int round = 0; round < 6; ++round) {
    CAPTURE(round);
    Comparison before(cellar, redis, "2");
    before.run(seed(100) + round, 2000);
    // From the log alone, from a snapshot alone, and from a snapshot that commands ran beside.
    if (round % 3 > 0) REQUIRE(!cellar.connect().call({round % 3 == 1 ? "SAVE" : "BGSAVE"}).is_error());
    if (round % 3 == 2) before.run(seed(100) + 1000 + round, 500);
    cellar.stop(SIGKILL);
    cellar.start();
    Comparison(cellar, redis, "2").compare_all_data();
  }
}

TEST_CASE("each family of commands gives Redis 8's replies and events, and its data after a crash and on a replica") {
  if (redis_is_before(8, 8)) return skip("needs Redis 8.8");
  const std::string_view family = GENERATE(from_range(CommandGenerator::families()));
  CAPTURE(family);
  TestServer cellar;
  const TestServer redis = start_redis();
  const TestServer replica(replica_of(cellar.port()));
  for (const int protocol : {2, 3}) {
    Comparison comparison(cellar, redis, std::to_string(protocol));
    comparison.compare_events(cellar, redis);
    if (protocol == 3) comparison.compare(split("CONFIG SET stream-node-max-entries 3 hll-sparse-max-bytes 200"));
    comparison.run(seed(200) + protocol, 500, family);
    Client primary = cellar.connect();
    Client follower = replica.connect();
    REQUIRE(catches_up(follower, primary));
    Comparison(replica, redis, "2").compare_all_data();
    // From the log, and then from a snapshot.
    if (protocol == 3) REQUIRE(primary("SAVE") == "+OK");
    cellar.stop(SIGKILL);
    cellar.start();
    Comparison(cellar, redis, "2").compare_all_data();
  }
}

TEST_CASE("random data comes through an RDB round trip, and reaches a replica of Redis, unchanged") {
  const bool has_all_commands = !redis_is_before(8, 8);
  TestServer cellar({"--rdb-target", has_all_commands ? "auto" : "redis-7.0"});
  TestServer redis = start_redis();
  TestServer follower;
  std::vector<std::string_view> families = {""};
  for (const std::string_view family : CommandGenerator::families()) {
    if (has_all_commands) families.push_back(family);
  }
  for (const std::string_view family : families) {
    CAPTURE(family);
    Client replica = follower.connect();
    Client theirs = redis.connect();
    theirs("CONFIG SET repl-diskless-sync-delay 0");
    replica("REPLICAOF NO ONE");
    replica(fmt::format("REPLICAOF 127.0.0.1 {}", redis.port()));
    REQUIRE(catches_up(replica, theirs));
    Comparison(cellar, redis, "2").run(seed(300), 1500, family);
    REQUIRE(catches_up(replica, theirs));
    CHECK_THAT(key_difference(replica, theirs), is_none());
    CHECK_THAT(follower.process().out(), !says("cannot be repeated"));

    // Redis loads Cellar's file, and then both load the one that Redis makes of it.
    const auto before = keyspace_of(theirs);
    const std::string rdb = redis.dir() + "/dump.rdb";
    redis.stop(SIGKILL);
    REQUIRE(run({redis_program("redis-cli"), "-p", std::to_string(cellar.port()), "--rdb", rdb}).status == 0);
    redis.start();
    Client reloaded = redis.connect();
    CHECK((keyspace_of(reloaded) == before));
    REQUIRE(reloaded("SAVE") == "+OK");
    redis.stop(SIGKILL);
    cellar.stop(SIGKILL);
    std::filesystem::remove_all(cellar.dir());
    std::filesystem::copy(redis.dir(), cellar.dir());
    cellar.start();
    redis.start();
    Comparison(cellar, redis, "2").compare_all_data();
  }
}

TEST_CASE("commands need the access to each of their keys that Redis 8's do") {
  const TestServer cellar;
  const TestServer redis = start_redis();
  Client ours = cellar.connect();
  Client theirs = redis.connect();
  CommandGenerator generator(seed(2));
  std::map<std::string, int> tried;
  for (int i = 0; i < 20000; ++i) {
    const Request request = generator.next();
    if (++tried[request[0]] > 6) continue;
    const auto after = [&](Request words) {
      words.insert(words.end(), request.begin(), request.end());
      return words;
    };
    const Value keys = theirs.call(after({"COMMAND", "GETKEYS"}));
    if (keys.is_error() || std::any_of(keys.elements.begin(), keys.elements.end(),
                                       [](const Value& key) { return key.text.empty() || contains(key.text, " "); })) {
      continue;
    }
    for (const std::string first : {"%R~", "%W~", "~"}) {
      for (const char* others : {"%R~*", "%W~*", "~none"}) {
        const Request rules = {"ACL", "SETUSER", "u", "reset", "+@all", first + keys[0].text, others};
        CAPTURE(seed(2), request, rules);
        REQUIRE(ours.call(rules).is_error() == theirs.call(rules).is_error());
        const Request dry_run = after({"ACL", "DRYRUN", "u"});
        std::string verdict = theirs.call(dry_run).text;
        if (redis_is_before(8) && verdict.starts_with("This user")) verdict.replace(0, 9, "User u");
        CHECK(printable(ours.call(dry_run).text, 200) == printable(verdict, 200));
      }
    }
  }
  CHECK(tried.size() > 125);
}

TEST_CASE("commands on keys have Redis 8's arity, flags, key positions and ACL categories") {
  const TestServer cellar;
  const TestServer redis = start_redis();
  Client ours = cellar.connect();
  Client theirs = redis.connect();
  std::set<std::string> names = {"OBJECT|ENCODING", "OBJECT|FREQ", "OBJECT|IDLETIME", "OBJECT|REFCOUNT",
                                 "MEMORY|USAGE"};
  CommandGenerator generator(1);
  for (int i = 0; i < 20000; ++i) {
    const Request request = generator.next();
    names.insert(request[0]);
    if (is_any(request[0], "XGROUP XINFO") && request.size() > 1) names.insert(request[0] + "|" + request[1]);
  }
  CHECK(names.size() > 130);
  const auto words = [](const Value& list) {
    std::set<std::string> all;
    for (const Value& word : list.elements) all.insert(word.text);
    return all;
  };
  for (const std::string& name : names) {
    CAPTURE(name);
    // In Redis 7.0 the first six are closed to scripts, and the last two have no options.
    if (redis_is_before(8) && is_any(name, "BLMOVE BLPOP BRPOP BRPOPLPUSH BZPOPMAX BZPOPMIN ZRANK ZREVRANK")) continue;
    const Value got = ours.call({"COMMAND", "INFO", name})[0];
    const Value wanted = theirs.call({"COMMAND", "INFO", name})[0];
    REQUIRE(got.is_null() == wanted.is_null());
    if (wanted.is_null()) continue;
    for (const size_t i : {0, 1, 3, 4, 5}) CHECK(got[i].str() == wanted[i].str());
    for (const size_t i : {2, 6}) CHECK(words(got[i]) == words(wanted[i]));
  }
}

}  // namespace
}  // namespace cellar::test
