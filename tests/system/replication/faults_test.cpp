// Broken links, restarts and slow replicas.
#include <csignal>
#include <filesystem>

#include "tests/support/random.h"
#include "tests/support/replicas.h"
#include "tests/system/replication/relay.h"

namespace cellar::test {
namespace {

// About a KiB for each row. The counter shows an entry that is applied twice or not at all.
void add_rows(Client& client, const std::string& prefix, size_t rows) {
  pipeline(client, 2 * rows, [&](size_t i) {
    return i % 2 == 0 ? fmt::format("CPUT t {}{} f:v {}", prefix, i, std::string(1000, 'v')) : "RPUSH count x";
  });
}

size_t info_number(Client& client, const std::string& name) { return std::stoull(info_field(client, name)); }

}  // namespace

TEST_CASE("links that are cut or garbled at random bytes, in both kinds of sync, end with equal contents") {
  const uint64_t run = seed(8);
  CAPTURE(run);
  const Relay::Fault fault = GENERATE(Relay::kCut, Relay::kFlipBit);
  const TestServer primary_server;
  Client primary = primary_server.connect();
  add_rows(primary, "full", 300);
  const TestServer replica_server({"--repl-timeout", "1"});
  Client replica = replica_server.connect();
  replica("SET own data");

  // The snapshot is longer than any link lasts, until one is let through.
  Random random(run);
  std::atomic<bool> spares_next = false;
  const Relay relay(primary_server.port(), [&] {
    return Relay::Plan{(spares_next.exchange(false) ? 400'000 : 100) + random.below(250'000), fault};
  });
  replica(fmt::format("REPLICAOF 127.0.0.1 {}", relay.port()));
  REQUIRE(eventually([&] { return info_number(primary, "sync_full") >= 4; }));
  CHECK(replica("KEYS *") == R"(["own"])");
  CHECK(replica("CTABLE LIST") == "[]");
  REQUIRE(eventually([&] {
    spares_next = info_field(replica, "master_link_status") != "up";
    return !spares_next;
  }));

  const size_t full_syncs = info_number(primary, "sync_full");
  for (size_t round = 0, enough = relay.faults + 8; relay.faults < enough; ++round) {
    add_rows(primary, fmt::format("live{}-", round % 4), 50);
    REQUIRE(primary("WAIT 1 60000") == "1");
  }
  CHECK(becomes_equal(replica, primary));
  CHECK(info_number(primary, "sync_full") == full_syncs);
  CHECK(info_number(primary, "sync_partial_ok") >= 7);
}

TEST_CASE("a replica that is killed in the middle of a full sync still has its old data") {
  const TestServer primary_server;
  Client primary = primary_server.connect();
  add_rows(primary, "row", 300);
  const Relay relay(primary_server.port(), [] { return Relay::Plan{150'000, Relay::kStall}; });
  TestServer server;
  server.connect()("SET own data");
  server.connect()(fmt::format("REPLICAOF 127.0.0.1 {}", relay.port()));
  REQUIRE(eventually([&] { return relay.faults == 1; }));
  CHECK(server.connect()("GET own") == R"("data")");
  add_rows(primary, "meanwhile", 300);
  CHECK(primary("SAVE") == "+OK");

  server.stop(SIGKILL);
  for (const auto& file : std::filesystem::directory_iterator(server.dir())) CHECK(file.path().extension() != ".tmp");
  server.start();
  Client replica = server.connect();
  CHECK(replica("KEYS *") == R"(["own"])");
  replica(fmt::format("REPLICAOF 127.0.0.1 {}", primary_server.port()));
  CHECK(becomes_equal(replica, primary));
}

TEST_CASE("after a restart of either end, only what is missing is sent") {
  const bool logs = GENERATE(true, false);
  const Request flags = {"--appendonly", logs ? "yes" : "no"};
  TestServer primary_server(flags);
  TestServer replica_server(replica_of(primary_server.port(), flags));
  {
    Client primary = primary_server.connect();
    add_rows(primary, "first", 100);
    REQUIRE(primary("WAIT 1 0") == "1");
    add_rows(primary, "second", 100);
    replica_server.stop(SIGKILL);
    add_rows(primary, "third", 100);
    replica_server.start();
    Client replica = replica_server.connect();
    CHECK(becomes_equal(replica, primary));
    CHECK(replica("CLIENT KILL TYPE master") == "1");
    CHECK(catches_up(replica, primary));
    CHECK(primary("CLIENT KILL TYPE replica") == "1");
    CHECK(eventually([&] { return info_number(primary, "sync_partial_ok") == 3; }));
    CHECK(info_number(primary, "sync_full") == 1);
  }
  primary_server.stop(logs ? SIGKILL : SIGTERM);
  primary_server.start();
  Client primary = primary_server.connect();
  Client replica = replica_server.connect();
  add_rows(primary, "fourth", 100);
  CHECK(becomes_equal(replica, primary));
  CHECK(info_number(primary, "sync_full") == 0);
}

TEST_CASE("a primary that restarts with less than its replica has is not taken for the same one") {
  TestServer primary_server({"--appendonly", "no"});
  const TestServer replica_server(replica_of(primary_server.port()));
  Client replica = replica_server.connect();
  {
    Client primary = primary_server.connect();
    REQUIRE(primary("WAIT 1 0") == "1");
    CHECK(primary("SAVE") == "+OK");
    add_rows(primary, "lost", 10);
    REQUIRE(primary("WAIT 1 0") == "1");
  }
  CHECK(replica("CONFIG SET masterauth holds-it-back") == "+OK");
  primary_server.stop(SIGKILL);
  primary_server.start();
  Client primary = primary_server.connect();
  add_rows(primary, "kept", 20);
  CHECK(replica.call({"CONFIG", "SET", "masterauth", ""}).str() == "+OK");
  CHECK(becomes_equal(replica, primary));
  CHECK(info_number(primary, "sync_partial_err") == 1);
}

TEST_CASE("the stream goes on while the log is turned off and on, and snapshots are taken") {
  const TestServer primary_server;
  TestServer replica_server(replica_of(primary_server.port()));
  Client primary = primary_server.connect();
  Client replica = replica_server.connect();
  REQUIRE(catches_up(replica, primary));
  for (const char* line : {"CONFIG SET appendonly no", "SAVE", "CONFIG SET appendonly yes", "BGREWRITEAOF", "SAVE"}) {
    for (Client* client : {&primary, &replica}) {
      CHECK_FALSE(ask(*client, line).is_error());
      add_rows(primary, "row", 40);
    }
  }
  REQUIRE(primary("WAIT 1 0") == "1");
  replica_server.stop(SIGKILL);
  replica_server.start();
  Client restarted = replica_server.connect();
  CHECK(becomes_equal(restarted, primary));
  CHECK(info_number(primary, "sync_full") == 1);
}

TEST_CASE("a replica that stops reading costs bounded memory, and then starts again") {
  TestServer primary_server({"--repl-backlog-size", "128kb", "--client-output-buffer-limit", "replica 1mb 0 0"});
  TestServer replica_server(replica_of(primary_server.port()));
  Client primary = primary_server.connect();
  Client replica = replica_server.connect();
  const auto fall_behind = [&](size_t rows) {
    REQUIRE(becomes_equal(replica, primary));
    replica_server.process().signal(SIGSTOP);
    for (size_t added = 0; added < rows; added += 100) add_rows(primary, "row", 100);
    CHECK(info_number(primary, "repl_backlog_histlen") <= 1 << 20);
    replica_server.process().signal(SIGCONT);
    CHECK(becomes_equal(replica, primary));
    return info_number(primary, "sync_full");
  };
  CHECK(fall_behind(500) == 1);
  CHECK(fall_behind(2000) == 2);

  CHECK(primary.call({"SET", "larger-than-the-limit", std::string(3 << 20, 'v')}).str() == "+OK");
  CHECK(becomes_equal(replica, primary));

  CHECK(primary("CONFIG SET repl-timeout 1 repl-backlog-ttl 1") == "+OK");
  replica_server.process().signal(SIGSTOP);
  CHECK(eventually([&] { return info_field(primary, "repl_backlog_active") == "0"; }));
  CHECK(info_number(primary, "repl_backlog_histlen") == 0);
  add_rows(primary, "unshared", 1);
  replica_server.process().signal(SIGCONT);
  CHECK(becomes_equal(replica, primary));
}

}  // namespace cellar::test
