#include <csignal>
#include <thread>

#include "tests/support/replicas.h"

// FAILOVER and WAITAOF.
namespace cellar::test {
namespace {

bool failover_state_becomes(Client& server, std::string_view state) {
  return eventually([&] { return info_field(server, "master_failover_state") == state; });
}

TEST_CASE("FAILOVER and WAITAOF refuse what Redis refuses") {
  const TestServer lone({"--appendonly", "no"});
  const TestServer redis({"--save", ""}, redis_program("redis-server"));
  Client ours = lone.connect();
  Client theirs = redis.connect();
  for (const std::string_view line :
       {"FAILOVER", "FAILOVER ABORT", "FAILOVER ABORT FORCE", "FAILOVER TIMEOUT 0", "FAILOVER TIMEOUT x",
        "FAILOVER TO host", "FAILOVER TO host x", "FAILOVER FORCE FORCE", "FAILOVER TIMEOUT 1 TIMEOUT 1",
        "WAITAOF 1 0 0", "WAITAOF 2 0 0", "WAITAOF x 0 0", "WAITAOF 0 -1 0", "WAITAOF 0 x 0", "WAITAOF 0 0 -1",
        "WAITAOF 0 0 0", "WAITAOF 0 1 1"}) {
    CAPTURE(line);
    if (line.starts_with("FAILOVER") || !redis_is_before(7, 2)) CHECK(raw(ours, line) == raw(theirs, line));
  }

  const TestServer follower(replica_of(lone.port()));
  Client replica = follower.connect();
  REQUIRE(catches_up(replica, ours));
  CHECK(replica("FAILOVER") == "-ERR FAILOVER is not valid when server is a replica.");
  CHECK_THAT(replica("WAITAOF 0 0 0"), says("-ERR WAITAOF cannot be used with replica instances."));
  CHECK(ours("FAILOVER TO 127.0.0.1 1") == "-ERR FAILOVER target HOST and PORT is not a replica.");
  CHECK_THAT(ours("FAILOVER FORCE TIMEOUT 5"), says("requires both a timeout and target"));
  CHECK_THAT(replica("CSYNC TAKEOVER another"), says("is not the replica"));
}

TEST_CASE("FAILOVER swaps a primary and its replica under load, with no write lost and no full sync") {
  const Request flags = {"--requirepass",      "secret", "--masterauth", "secret", "--wait-for-replicas",
                         GENERATE("yes", "no")};
  const TestServer first(flags);
  const TestServer second(replica_of(first.port(), flags));
  Client old_primary = first.connect();
  Client successor = second.connect();
  for (Client* client : {&old_primary, &successor}) (*client)("AUTH secret");
  REQUIRE(catches_up(successor, old_primary));

  std::atomic<int64_t> acknowledged = 0;
  std::string refusal;
  std::jthread writer([&] {
    Client client = first.connect();
    client("AUTH secret");
    Value reply;
    while (!(reply = ask(client, "INCR count")).is_error()) acknowledged = reply.integer();
    refusal = reply.text;
  });
  CHECK(eventually([&] { return acknowledged > 100; }));
  CHECK(old_primary("FAILOVER") == "+OK");
  writer.join();
  CHECK_THAT(refusal, says("READONLY"));
  CHECK(ask(successor, "INCR count").integer() == acknowledged + 1);
  CHECK(becomes_equal(old_primary, successor));
  CHECK(info_field(old_primary, "master_failover_state") == "no-failover");
  CHECK(info_field(successor, "sync_full") == "0");
}

TEST_CASE("a FAILOVER whose target lags holds writes back until it times out, is aborted or is forced") {
  const TestServer first({"--wait-for-replicas", "no"});
  TestServer second(replica_of(first.port()));
  Client primary = first.connect();
  Client replica = second.connect();
  REQUIRE(catches_up(replica, primary));
  second.process().signal(SIGSTOP);
  primary("SET k 1");

  CHECK(primary("FAILOVER") == "+OK");
  CHECK(info_field(primary, "master_failover_state") == "waiting-for-sync");
  CHECK(primary("FAILOVER") == "-ERR FAILOVER already in progress.");
  CHECK(primary("REPLICAOF NO ONE") == "-ERR REPLICAOF not allowed while failing over.");
  Client held = first.connect();
  held.send(encode(split("INCR k")));
  CHECK(primary("CLIENT UNPAUSE") == "+OK");
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  CHECK(primary("GET k") == "\"1\"");
  CHECK(primary("FAILOVER ABORT") == "+OK");
  CHECK(held.read().str() == "2");

  CHECK(primary("FAILOVER TIMEOUT 20") == "+OK");
  CHECK(primary("INCR k") == "3");
  CHECK(info_field(primary, "master_failover_state") == "no-failover");

  CHECK(primary(fmt::format("FAILOVER TO 127.0.0.1 {} TIMEOUT 20 FORCE", second.port())) == "+OK");
  CHECK(failover_state_becomes(primary, "failover-in-progress"));
  second.process().signal(SIGCONT);
  CHECK(failover_state_becomes(primary, "no-failover"));
  CHECK(info_field(replica, "role") == "master");
  CHECK(becomes_equal(primary, replica));
}

TEST_CASE("a FAILOVER whose target refuses or cannot be reached leaves the primary as it was") {
  TestServer first;
  const Request flags =
      GENERATE(Request{"--requirepass", "unknown"}, Request{"--replica-announce-port", std::to_string(free_port())});
  const TestServer second(replica_of(first.port(), flags));
  Client primary = first.connect();
  REQUIRE(has_in_sync(primary, 1));
  CHECK(primary("FAILOVER") == "+OK");
  CHECK(primary("SET k 1") == "+OK");
  CHECK(eventually([&] { return contains(first.process().out(), "did not take over"); }));
}

TEST_CASE("WAITAOF counts the servers that have synced the writes, and no others") {
  const TestServer first({"--appendfsync", "no"});
  const TestServer syncing(replica_of(first.port()));
  const TestServer unsyncing(replica_of(first.port(), {"--appendfsync", "no"}));
  const TestServer unlogged(replica_of(first.port(), {"--appendonly", "no"}));
  Client primary = first.connect();
  REQUIRE(has_in_sync(primary, 3));
  primary("SET k 1");
  CHECK(ask(primary, "WAITAOF 0 0 0")[0].integer() == 0);
  CHECK(primary("WAITAOF 1 1 0") == "[1, 1]");
  CHECK(primary("WAITAOF 1 2 500") == "[1, 1]");
  CHECK(primary("WAIT 3 0") == "3");

  for (const std::string command : {"WAIT 9 0", "WAITAOF 0 9 0"}) {
    Client waiting = first.connect();
    const std::string id = waiting("CLIENT ID");
    waiting.send(encode(split(command)));
    CHECK(eventually([&] { return primary("CLIENT UNBLOCK " + id) == "1"; }));
    CHECK(waiting.read().str() == (command[4] == ' ' ? "3" : "[1, 1]"));
    waiting.send(encode(split(command)));
    CHECK(eventually([&] { return primary("CLIENT UNBLOCK " + id + " ERROR") == "1"; }));
    CHECK_THAT(waiting.read().str(), says("-UNBLOCKED"));
  }

  for (const char* line : {"MULTI", "SET k 2", "WAITAOF 1 1 0"}) primary(line);
  CHECK(primary("EXEC") == "[+OK, [0, 0]]");
}

}  // namespace
}  // namespace cellar::test
