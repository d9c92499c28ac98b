// The stream, with writers on every thread of the primary and readers on the replica.
#include <future>

#include "tests/support/replicas.h"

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

}  // namespace cellar::test
