#include <csignal>
#include <thread>

#include "tests/support/keyspace.h"
#include "tests/support/random.h"
#include "tests/support/replicas.h"
#include "tests/system/replication/relay.h"

// Cellar as the replica of a real Redis or Valkey.
namespace cellar::test {
namespace {

TestServer start_redis_primary(Request flags = {}, const std::string& binary = redis_program("redis-server")) {
  flags.insert(flags.begin(), {"--save", "", "--repl-diskless-sync-delay", "0"});
  return TestServer(flags, binary);
}

bool mirrors(Client& replica, Client& primary) {
  const bool has_caught_up = catches_up(replica, primary);
  CHECK_THAT(key_difference(replica, primary), is_none());
  return has_caught_up;
}

bool link_error_says(Client& replica, std::string_view cause) {
  return eventually([&] { return contains(info_field(replica, "master_link_error"), cause); });
}

void follow_every_type(const std::string& binary, const std::string& diskless, bool is_recent) {
  const TestServer redis = start_redis_primary({"--repl-diskless-sync", diskless}, binary);
  Client primary = redis.connect();
  write_sample_keys(primary, is_recent);
  const TestServer cellar;
  Client replica = cellar.connect();
  replica("CPUT table row d:a 1");
  replica("FUNCTION LOAD \"#!lua name=own\\nredis.register_function('own', function() return 1 end)\"");
  CHECK(replica(fmt::format("REPLICAOF 127.0.0.1 {}", redis.port())) == "+OK");
  CHECK(mirrors(replica, primary));
  CHECK(replica("CTABLE LIST") == "[]");
  CHECK(replica("FUNCTION LIST WITHCODE") == primary("FUNCTION LIST WITHCODE"));
  CHECK_THAT(replica("SET a 1"), says("READONLY"));
  CHECK_THAT(info_field(primary, "slave0"), says(fmt::format("port={},state=online", cellar.port())));

  // The same again, as commands.
  primary("FLUSHALL");
  primary("FUNCTION FLUSH");
  write_sample_keys(primary, is_recent);
  CHECK(mirrors(replica, primary));
  CHECK(replica("FUNCTION LIST WITHCODE") == primary("FUNCTION LIST WITHCODE"));
  CHECK(info_field(primary, "sync_full") == "1");
}

TEST_CASE("a replica of Redis has all its keys, from a full sync of either kind and then from its commands") {
  follow_every_type(redis_program("redis-server"), GENERATE("yes", "no"), !redis_is_before(7, 4));
}

TEST_CASE("a replica of Valkey has all its keys") {
  if (const auto valkey = valkey_server()) follow_every_type(*valkey, "yes", true);
}

TEST_CASE("a replica of Redis acknowledges, publishes, wakes its readers and has replicas of its own") {
  const TestServer redis = start_redis_primary({"--requirepass", "secret"});
  const TestServer cellar(replica_of(redis.port(), {"--masterauth", "secret"}));
  const TestServer second(replica_of(cellar.port()));
  Client primary = redis.connect();
  Client replica = cellar.connect();
  Client further = second.connect();
  primary("AUTH secret");
  REQUIRE(catches_up(replica, primary));
  REQUIRE(eventually([&] { return info_field(further, "master_link_status") == "up"; }));

  Client listeners[] = {cellar.connect(), second.connect()};
  for (Client& listener : listeners) listener("SUBSCRIBE news");
  Client reader = cellar.connect();
  reader.send(encode(split("XREAD BLOCK 0 STREAMS events 0")));
  REQUIRE(eventually([&] { return info_field(replica, "blocked_clients") == "1"; }));
  primary("XADD events 1-1 a b");
  CHECK(primary("WAIT 1 60000") == "1");
  CHECK(replica("XLEN events") == "1");
  if (!redis_is_before(7, 2)) CHECK(primary("WAITAOF 0 1 60000") == "[0, 1]");
  CHECK(reader.read().str() == R"([["events", [["1-1", ["a", "b"]]]]])");
  primary("PUBLISH news hello");
  for (Client& listener : listeners) CHECK(listener.read().str() == R"(["message", "news", "hello"])");
  CHECK_THAT(key_difference(further, primary), is_none());
}

TEST_CASE("a replica of Redis resumes after a broken link, and after its own crash") {
  const TestServer redis = start_redis_primary();
  Random random(seed(1));
  CAPTURE(seed(1));
  std::atomic<bool> spoils = false;
  Relay relay(redis.port(), [&] { return spoils ? Relay::Plan{8000 + random.below(4000)} : Relay::Plan(); });
  TestServer cellar(replica_of(relay.port()));
  Client primary = redis.connect();
  // No command may be lost or repeated, and each belongs in the database that was selected long before.
  const auto write = [&] {
    primary("SELECT 7");
    const char* const kLines[] = {"MULTI", "INCR count", "RPUSH list element", "EXEC"};
    pipeline(primary, 2000, [&](size_t i) { return kLines[i % std::size(kLines)]; });
  };
  {
    Client replica = cellar.connect();
    REQUIRE(catches_up(replica, primary));
    spoils = true;
    primary("CLIENT KILL TYPE replica");
    write();
    CHECK(mirrors(replica, primary));
    CHECK(relay.faults > 3);
    spoils = false;
  }
  for (const int signal : {SIGKILL, SIGTERM, SIGKILL}) {
    write();
    if (signal == SIGTERM) cellar.connect()("SAVE");
    cellar.stop(signal);
    write();
    cellar.start();
    Client replica = cellar.connect();
    CHECK(mirrors(replica, primary));
  }
  CHECK(info_field(primary, "sync_full") == "1");
}

TEST_CASE("only Redis decides that a key has expired, however late its commands arrive") {
  const TestServer redis = start_redis_primary();
  TestServer cellar(replica_of(redis.port()));
  Client primary = redis.connect();
  {
    Client replica = cellar.connect();
    REQUIRE(catches_up(replica, primary));
  }
  cellar.process().signal(SIGSTOP);
  for (const char* line : {"MULTI", "SET saved 1 PX 50", "INCR saved", "PERSIST saved", "SET gone 1 PX 50", "EXEC"}) {
    primary(line);
  }
  REQUIRE(eventually([&] { return primary("EXISTS gone") == "0"; }));
  cellar.process().signal(SIGCONT);
  for (int start = 0; start < 2; ++start) {
    Client replica = cellar.connect();
    CHECK(mirrors(replica, primary));
    CHECK(replica("MGET saved gone") == R"(["2", nil])");
    cellar.stop(SIGKILL);
    cellar.start();
  }
}

TEST_CASE("a cut-over from a Redis under load loses nothing, and a stale replicaof then discards nothing") {
  const TestServer redis = start_redis_primary();
  Client primary = redis.connect();
  std::atomic<int64_t> acknowledged = 0;
  std::jthread writer([&] {
    try {
      for (Client client = redis.connect();;) acknowledged = ask(client, "INCR count").integer();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it has been disconnected
    }
  });
  TestServer cellar(replica_of(redis.port()));
  Client replica = cellar.connect();
  CHECK(catches_up(replica, primary));
  const int64_t at_sync = acknowledged;
  CHECK(eventually([&] { return acknowledged > at_sync + 500; }));

  primary("CLIENT PAUSE 600000 WRITE");
  CHECK(catches_up(replica, primary));
  CHECK(replica("REPLICAOF NO ONE") == "+OK");
  primary("CLIENT KILL TYPE normal");
  writer.join();
  CHECK(ask(replica, "INCR count").integer() == acknowledged + 1);

  cellar.stop(SIGTERM);
  cellar.start();
  Client restarted = cellar.connect();
  CHECK(link_error_says(restarted, "has not come from it alone. REPLICAOF NO ONE keeps the data"));
  CHECK(ask(restarted, "GET count").text == std::to_string(acknowledged + 1));
  restarted(fmt::format("REPLICAOF 127.0.0.1 {}", redis.port()));
  CHECK(mirrors(restarted, primary));
}

TEST_CASE("a replica follows a Redis that restarts with its files, and keeps its data from one that has lost them") {
  TestServer redis = start_redis_primary({"--appendonly", "yes"});
  const TestServer cellar(replica_of(redis.port()));
  Client replica = cellar.connect();
  for (const char* line : {"SET a 1", "SET b 2"}) {
    Client primary = redis.connect();
    primary(line);
    CHECK(mirrors(replica, primary));
    redis.stop(SIGTERM);
    redis.start({"--appendonly", line[4] == 'a' ? "yes" : "no"});
  }
  CHECK(link_error_says(replica, "it has restarted without its files"));
  CHECK(replica("DBSIZE") == "2");
}

TEST_CASE("a command that Cellar lacks breaks the link openly, and a full sync makes up for it") {
  const TestServer redis = start_redis_primary({"--rename-command", "APPEND", "EXTEND"});
  const TestServer cellar(replica_of(redis.port()));
  Client primary = redis.connect();
  Client replica = cellar.connect();
  REQUIRE(catches_up(replica, primary));
  primary("EXTEND key text");
  CHECK(link_error_says(replica, "EXTEND 'key' cannot be repeated: Cellar lacks that command"));
  CHECK(info_field(replica, "master_link_status") == "down");
  CHECK(primary("WAIT 1 10") == "0");
  // Rather than wait for the next try.
  replica("REPLICAOF NO ONE");
  replica(fmt::format("REPLICAOF 127.0.0.1 {}", redis.port()));
  CHECK(mirrors(replica, primary));
}

TEST_CASE("an RDB that Cellar cannot hold leaves a replica's data as it was, and the replica usable") {
  const TestServer redis = start_redis_primary({"--databases", "300"});
  Client primary = redis.connect();
  primary("SET near 1");
  primary("SELECT 299");
  primary("SET far 1");
  for (const bool has_data : {true, false}) {
    const TestServer cellar;
    Client replica = cellar.connect();
    if (has_data) replica("SET own 1");
    replica(fmt::format("REPLICAOF 127.0.0.1 {}", redis.port()));
    CHECK(link_error_says(replica, "its RDB has key 'far' of database 299"));
    CHECK(replica("KEYS *") == (has_data ? R"(["own"])" : "[]"));
    CHECK(replica("REPLICAOF NO ONE") == "+OK");
    CHECK(replica("SET a 1") == "+OK");
  }
}

}  // namespace
}  // namespace cellar::test
