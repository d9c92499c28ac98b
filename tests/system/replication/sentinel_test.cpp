// Failover by real Redis Sentinels, under a client that writes throughout.
#include <csignal>
#include <deque>
#include <sstream>

#include "tests/support/replicas.h"

namespace cellar::test {
namespace {

// A server or a Sentinel that runs from a configuration file, which it may rewrite.
class Node {
 public:
  Node(std::string program, const std::string& settings) : program_(std::move(program)) {
    // Another test may take the port first.
    for (int tries = 0; tries < 5; ++tries) {
      port = free_port();
      write_file(config(), fmt::format("bind 127.0.0.1\nport {}\ndir {}\n{}", port, dir_.path(), settings));
      if (start()) return;
    }
    FAIL(program_ << " did not start: " << process->out() << process->err());
  }

  ~Node() { process.reset(); }  // before its folder goes, which a server would make again

  bool start() {
    process.emplace(Request{program_, config()});
    const auto listens = [&] {
      return contains(process->out(), "eady to accept") || contains(process->out(), "+monitor");
    };
    return eventually([&] { return !process->running() || listens(); }) && process->running();
  }
  std::string config() const { return dir_ / "node.conf"; }

  int port = 0;
  std::optional<Process> process;

 private:
  std::string program_;
  TempDir dir_;
};

struct Written {
  std::string row;
  int port = 0;
  int replicas = 0;
};

std::vector<Written> rows_written(const Process& writer) {
  std::istringstream lines(writer.out());
  std::vector<Written> rows;
  for (Written one; lines >> one.row >> one.port >> one.replicas;) rows.push_back(one);
  return rows;
}

}  // namespace

TEST_CASE("Sentinel fails over a primary that is killed, stopped or paused, and every acknowledged write survives") {
  const int signal = GENERATE(SIGKILL, SIGTERM, SIGSTOP);
  CAPTURE(signal);
  std::deque<Node> servers;
  Node& first = servers.emplace_back(program("cellar-server"), "threads 1\n");
  for (int i = 0; i < 2; ++i) {
    servers.emplace_back(program("cellar-server"), fmt::format("threads 1\nreplicaof 127.0.0.1 {}\n", first.port));
  }
  REQUIRE(Client(first.port)("WAIT 2 60000") == "2");

  std::deque<Node> sentinels;
  Request command = {"/usr/bin/python3", source_path("tests/system/replication/sentinel_writer.py")};
  const std::string watch = fmt::format(
      "sentinel monitor cellar 127.0.0.1 {} 2\nsentinel down-after-milliseconds cellar 2000\n"
      "sentinel failover-timeout cellar 4000\nsentinel parallel-syncs cellar 2\n",
      first.port);
  for (int i = 0; i < 3; ++i) command.push_back(std::to_string(sentinels.emplace_back("redis-sentinel", watch).port));
  for (const Node& node : sentinels) {
    Client sentinel(node.port);
    // Sentinel's own timers, of up to ten seconds, would set this test's length.
    REQUIRE(sentinel("SENTINEL DEBUG info-period 300 publish-period 300") == "+OK");
  }
  for (const Node& node : sentinels) {
    Client sentinel(node.port);
    REQUIRE(eventually([&] {
      const Value known = ask(sentinel, "SENTINEL MASTER cellar");
      return known.field("num-slaves").text == "2" && known.field("num-other-sentinels").text == "2";
    }));
  }

  Process writer(command);
  const auto writes_to = [&](const std::function<bool(const Written&)>& wanted) {
    return eventually([&] {
      const std::vector<Written> rows = rows_written(writer);
      return rows.size() >= 20 && wanted(rows.back());
    });
  };
  REQUIRE(writes_to([](const Written& last) { return last.replicas == 2; }));
  first.process->signal(signal);
  const bool failed_over =
      writes_to([&](const Written& last) { return last.port != first.port && last.replicas == 1; });
  INFO(sentinels[0].process->out() << writer.err());
  REQUIRE(failed_over);
  if (signal != SIGSTOP) {
    first.process->wait();
    REQUIRE(first.start());
  } else {
    first.process->signal(SIGCONT);
  }
  REQUIRE(writes_to([&](const Written& last) { return last.port != first.port && last.replicas == 2; }));
  writer.signal(SIGTERM);
  CHECK(writer.wait() == 0);

  const std::vector<Written> rows = rows_written(writer);
  Client primary(rows.back().port);
  for (const Written& one : rows) REQUIRE(primary.call({"CGET", "rows", one.row}).elements.size() == 50);
  for (const Node& node : servers) {
    const bool is_primary = node.port == rows.back().port;
    CHECK(contains(read_file(node.config()), fmt::format("replicaof 127.0.0.1 {}", rows.back().port)) != is_primary);
    Client replica(node.port);
    if (!is_primary) CHECK(becomes_equal(replica, primary));
  }
}

}  // namespace cellar::test
