// The stream, with writers on every thread of the primary and readers on the replica.
#include <csignal>
#include <future>

#include "tests/support/keyspace.h"
#include "tests/support/replicas.h"
#include "tests/system/concurrent/clients.h"

namespace cellar::test {

TEST_CASE("a replica never shows half a transaction, through full syncs, broken links and snapshots") {
  const TestServer primary_server({"--appendonly", GENERATE("yes", "no")});
  const TestServer replica_server;
  Client primary = primary_server.connect();
  Client replica = replica_server.connect();
  std::atomic<bool> done = false;
  const auto write = [&](int number) {
    Client client = primary_server.connect();
    for (size_t round = 0; !done; ++round) {
      const Request lines = {"MULTI", "INCR a", "INCR b", "PUBLISH news x", "EXEC", "WAIT 1 1"};
      pipeline(client, 20, [&](size_t i) {
        return i < lines.size() ? lines[i] : fmt::format("CPUT t row{} f:{} {}", i, number, round);
      });
    }
  };
  const auto read = [&] {
    Client client = replica_server.connect();
    size_t torn = 0;
    while (!done) {
      const Value pair = ask(client, "MGET a b");
      if (!pair.is_error() && pair[0].text != pair[1].text) ++torn;
      client("CSCAN t");
    }
    return torn;
  };
  std::future<void> writers[] = {std::async(std::launch::async, write, 0), std::async(std::launch::async, write, 1)};
  std::future<size_t> torn = std::async(std::launch::async, read);

  for (int round = 0; round < 3; ++round) {
    CHECK(replica("REPLICAOF NO ONE") == "+OK");
    CHECK(replica(fmt::format("REPLICAOF 127.0.0.1 {}", primary_server.port())) == "+OK");
    CHECK(catches_up(replica, primary));
    CHECK(primary("CLIENT KILL TYPE replica") != "0");
    CHECK(replica("SAVE") == "+OK");
    CHECK(primary("SAVE") == "+OK");
    CHECK(catches_up(replica, primary));
  }
  done = true;
  for (std::future<void>& writer : writers) writer.get();
  CHECK(torn.get() == 0);
  CHECK(becomes_equal(replica, primary));
  CHECK(info_field(primary, "sync_full") == "3");
}

TEST_CASE("a replica shows its primary's writes whole and in order, also while it catches up on several threads") {
  constexpr size_t kKeys = 20;
  const TestServer primary_server({"--wait-for-replicas", "no"});
  TestServer replica_server(replica_of(primary_server.port(), {"--threads", "4"}));
  Client primary = primary_server.connect();
  Client replica = replica_server.connect();
  std::string keys;
  for (size_t i = 0; i < kKeys; ++i) keys += " k" + std::to_string(i);
  // Each round raises the keys in turn, and replaces a row by a record of two effects.
  const auto write = [&](size_t rounds) {
    pipeline(primary, rounds * (kKeys + 1), [&](size_t i) {
      const size_t key = i % (kKeys + 1);
      return key < kKeys ? fmt::format("INCR k{}", key) : fmt::format("CPUT t row DEL FAMILY f f:{} 1", i);
    });
  };
  write(1);
  REQUIRE(catches_up(replica, primary));

  Clients readers(replica_server);
  readers.add(1, [&](Client& client, Random& /*random*/) {
    const std::vector<Value> values = ask(client, "MGET" + keys).elements;
    const auto is_lower = [](const Value& a, const Value& b) { return std::stoll(a.text) < std::stoll(b.text); };
    expect(std::is_sorted(values.rbegin(), values.rend(), is_lower), "a write showed before an earlier one");
    expect(ask(client, "CGET t row").elements.size() == 1, "half of a CPUT showed");
  });
  for (int round = 0; round < 3; ++round) {
    for (int i = 0; i < 20; ++i) write(10);
    replica_server.process().signal(SIGSTOP);
    write(400);
    primary("MSET a 1 b 2 c 3");
    write(100);
    replica_server.process().signal(SIGCONT);
    CHECK(catches_up(replica, primary));
  }
  CHECK_THAT(readers.finish(), is_none());
  CHECK(becomes_equal(replica, primary));
  CHECK(info_field(primary, "sync_full") == "1");

  // Its own log has them all too.
  replica_server.stop(SIGKILL);
  replica_server.start();
  Client restarted = replica_server.connect();
  CHECK(becomes_equal(restarted, primary));
  CHECK(info_field(primary, "sync_full") == "1");
}

}  // namespace cellar::test
