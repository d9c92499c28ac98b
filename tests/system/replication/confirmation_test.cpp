// What a primary acknowledges while its replicas, or it itself, are in trouble.
#include <poll.h>
#include <sys/resource.h>

#include <csignal>
#include <deque>
#include <filesystem>
#include <thread>

#include "tests/support/replicas.h"

namespace cellar::test {
namespace {

struct Group {
  explicit Group(size_t count, const Request& flags = {}) : primary_server(flags) {
    for (size_t i = 0; i < count; ++i) replicas.emplace_back(replica_of(primary_server.port()));
    REQUIRE(has_in_sync(primary, count));
  }
  void signal_replicas(int number) {
    for (TestServer& replica : replicas) replica.process().signal(number);
  }
  std::string ask_primary(std::string_view line) const { return primary_server.connect()(line); }

  TestServer primary_server;
  Client primary = primary_server.connect();
  std::deque<TestServer> replicas;
};

bool has_reply(const Client& client) {
  pollfd watched = {client.descriptor(), POLLIN, 0};
  return poll(&watched, 1, 0) > 0;
}

void pause_for_a_failover(TestServer& server, const std::function<void()>& meanwhile) {
  server.process().signal(SIGSTOP);
  std::this_thread::sleep_for(std::chrono::milliseconds(1200));
  meanwhile();
  server.process().signal(SIGCONT);
}

}  // namespace

TEST_CASE("a write is on every replica in sync by the time that it is acknowledged") {
  Group group(2);
  std::deque<Client> readers;
  for (const TestServer& replica : group.replicas) readers.push_back(replica.connect());
  for (int i = 1; i <= 300; ++i) {
    REQUIRE(group.primary("INCR count") == std::to_string(i));
    for (Client& reader : readers) REQUIRE(ask(reader, "GET count").text == std::to_string(i));
  }
}

TEST_CASE("a replica that freezes holds a write up only until it has left the set, and Sentinel not at all") {
  Group group(1);
  Client writer = group.primary_server.connect();
  group.signal_replicas(SIGSTOP);
  writer.send(encode(split("SET k v")));
  CHECK(group.primary("PING") == "+PONG");
  CHECK(eventually([&] {
    const bool is_answered = has_reply(writer);
    const bool is_in_sync = info_field(group.primary, "in_sync_slaves") == "1";
    REQUIRE_FALSE((is_answered && is_in_sync));
    return is_answered;
  }));
  CHECK(writer.read().str() == "+OK");
  CHECK(info_field(group.primary, "connected_slaves") == "1");
  group.signal_replicas(SIGCONT);
  CHECK(has_in_sync(group.primary, 1));
}

TEST_CASE("a long write does not run far ahead of a replica in sync") {
  constexpr int kRows = 50'000;
  Group group(1, {"--save", ""});
  Client writer = group.primary_server.connect();
  for (int row = 0; row < kRows;) {
    std::string puts;
    for (int i = 0; i < 1000; ++i) puts += encode({"CPUT", "t", std::to_string(row++), "f:a", "v"});
    writer.send(puts);
    for (int i = 0; i < 1000; ++i) writer.read();
  }
  REQUIRE(has_in_sync(group.primary, 1));
  const auto changes = [&] { return std::stoll(info_field(group.primary, "rdb_changes_since_last_save")); };
  const int64_t before = changes();

  group.signal_replicas(SIGSTOP);
  writer.send(encode(split("CDELRANGE t FROM 0")));
  CHECK(eventually([&] {
    const int64_t deleted = changes() - before;
    const bool is_in_sync = info_field(group.primary, "in_sync_slaves") == "1";
    REQUIRE_FALSE((is_in_sync && deleted > kRows / 2));
    return deleted >= kRows;
  }));
  group.signal_replicas(SIGCONT);
}

TEST_CASE("a replica leaves the set when its priority becomes 0") {
  Group group(1);
  CHECK(group.replicas[0].connect()("CONFIG SET replica-priority 0") == "+OK");
  CHECK(has_in_sync(group.primary, 0));
  CHECK(group.primary("WAIT 1 0") == "1");
}

TEST_CASE("a primary that loses both replicas refuses writes, until one returns or it is told otherwise") {
  Group group(2);
  CHECK(group.primary("SET k before") == "+OK");
  const int signal = GENERATE(SIGSTOP, SIGKILL);
  group.signal_replicas(signal);
  const std::string refusal = group.ask_primary("SET other unconfirmed");
  CHECK(refusal.starts_with("-NOREPLICAS"));
  CHECK(contains(refusal, "REPLICAOF NO ONE"));
  CHECK(group.primary("SET k refused").starts_with("-NOREPLICAS"));
  CHECK(group.primary("GET k") == R"("before")");

  if (signal == SIGSTOP) {
    group.replicas[0].process().signal(SIGCONT);
    CHECK(eventually([&] { return group.primary("SET k after") == "+OK"; }));
    group.signal_replicas(SIGCONT);
  } else {
    CHECK(group.primary(GENERATE("REPLICAOF NO ONE", "CONFIG SET wait-for-replicas no")) == "+OK");
    CHECK(group.primary("SET k after") == "+OK");
  }
}

TEST_CASE("replicas that stop or detach cleanly leave a primary that takes writes") {
  Group group(3);
  CHECK(group.replicas[0].stop(SIGTERM) == 0);
  CHECK(group.replicas[1].connect()("REPLICAOF NO ONE") == "+OK");
  CHECK(group.replicas[2].connect()("REPLICAOF NO ONE") == "+OK");
  CHECK(group.primary("SET k v") == "+OK");
}

TEST_CASE("a primary that was replaced while it was paused acknowledges nothing more") {
  Group group(GENERATE(1, 2));
  pause_for_a_failover(group.primary_server, [&] {
    group.primary.send(encode(split("SET k unconfirmed")));
    CHECK(group.replicas[0].connect()("REPLICAOF NO ONE") == "+OK");
  });
  CHECK(group.primary.read().text.starts_with("NOREPLICAS"));
  CHECK(group.ask_primary("SET k refused").starts_with("-NOREPLICAS"));
}

TEST_CASE("a pause or a long script costs a primary no replica") {
  Group group(1, {"--busy-reply-threshold", GENERATE("300", "0")});
  pause_for_a_failover(group.primary_server, [&] { group.primary.send(encode(split("SET k paused"))); });
  CHECK(group.primary.read().str() == "+OK");
  const std::string script =
      "local function now() local t = redis.call('TIME') return t[1] * 1e6 + t[2] end "
      "redis.call('SET', 'k', 'script') local start = now() while now() - start < 1.5e6 do end";
  CHECK_FALSE(group.primary.call({"EVAL", script, "0"}).is_error());
  CHECK(group.replicas[0].connect()("GET k") == R"("script")");
  CHECK_FALSE(contains(group.primary_server.process().out(), "replicas in sync: 0"));
}

TEST_CASE("a replica that stops cleanly during a long script leaves a primary that takes writes") {
  Group group(1, {"--busy-reply-threshold", "100"});
  Client looper = group.primary_server.connect();
  looper.send(encode({"EVAL", "while true do end", "0"}));
  REQUIRE(eventually([&] { return group.primary("GET k").starts_with("-BUSY"); }));
  std::this_thread::sleep_for(std::chrono::milliseconds(1200));  // long enough to count as a pause
  CHECK(group.replicas[0].stop(SIGTERM) == 0);
  CHECK(group.primary("SCRIPT KILL") == "+OK");
  CHECK(looper.read().is_error());
  CHECK(group.primary("SET k v") == "+OK");
}

TEST_CASE("a primary that becomes a replica does not acknowledge what its replica lacks") {
  Group group(2);
  Client writer = group.primary_server.connect();
  const std::string offset = info_field(group.primary, "master_repl_offset");
  group.signal_replicas(SIGSTOP);
  writer.send(encode(split("SET k v")));
  eventually([&] { return info_field(group.primary, "master_repl_offset") != offset || has_reply(writer); });
  CHECK(group.primary(fmt::format("REPLICAOF 127.0.0.1 {}", free_port())) == "+OK");
  CHECK(writer.read().is_error());
  group.signal_replicas(SIGCONT);
}

TEST_CASE("a clean stop lets a replica catch up, even if no reply waits for it") {
  Group group(1, {"--wait-for-replicas", "no"});
  const std::string value(100'000, 'v');
  pipeline(group.primary, 300, [&](size_t i) { return fmt::format("SET k{} {}", i, value); });
  CHECK(group.primary_server.stop(SIGTERM) == 0);
  CHECK(group.replicas[0].connect()("DBSIZE") == "300");
}

TEST_CASE("a primary whose disk is full refuses PING only while a replica could take over") {
  Group group(1);
  const auto limit_files = [&](rlim_t bytes) {
    const rlimit limit{bytes, RLIM_INFINITY};
    REQUIRE(prlimit(group.primary_server.process().pid(), RLIMIT_FSIZE, &limit, nullptr) == 0);
  };
  const auto fill_disk = [&](rlim_t bytes) {
    limit_files(bytes);
    REQUIRE(eventually([&] { return group.primary.call({"SET", "k", std::string(500'000, 'v')}).is_error(); }));
  };
  fill_disk(5 << 20);
  CHECK(group.primary("PING").starts_with("-MISCONF"));
  limit_files(RLIM_INFINITY);
  CHECK(eventually([&] { return group.primary("PING") == "+PONG"; }));

  CHECK(group.replicas[0].stop(SIGTERM) == 0);
  fill_disk(12 << 20);
  CHECK(group.primary("PING") == "+PONG");
  limit_files(RLIM_INFINITY);
}

TEST_CASE("a replica keeps its data from a primary that restarted without its files, until it is told to follow") {
  Group group(1);
  TestServer& replica_server = group.replicas[0];
  CHECK(group.primary("SET precious data") == "+OK");
  group.primary_server.stop(SIGKILL);
  if (GENERATE(false, true)) {
    replica_server.stop(SIGKILL);
    replica_server.start();
  }
  std::filesystem::remove_all(group.primary_server.dir());
  group.primary_server.start();

  Client replica = replica_server.connect();
  CHECK(eventually([&] { return contains(info_field(replica, "master_link_error"), "restarted without its files"); }));
  CHECK(replica("GET precious") == R"("data")");
  Client primary = group.primary_server.connect();
  CHECK(info_field(primary, "sync_full") == "0");

  CHECK(replica(fmt::format("REPLICAOF 127.0.0.1 {}", group.primary_server.port())).starts_with("+OK"));
  CHECK(becomes_equal(replica, primary));
  CHECK(replica("GET precious") == "nil");

  // That consent was for once only.
  CHECK(primary("SET second data") == "+OK");
  CHECK(primary("WAIT 1 0") == "1");
  group.primary_server.stop(SIGKILL);
  std::filesystem::remove_all(group.primary_server.dir());
  group.primary_server.start();
  CHECK(eventually([&] { return contains(info_field(replica, "master_link_error"), "restarted without its files"); }));
  CHECK(replica("GET second") == R"("data")");
}

}  // namespace cellar::test
