// Programs and libraries that were written for Redis, unchanged.
#include <csignal>
#include <filesystem>

#include "tests/support/conversation.h"

namespace cellar::test {
namespace {

class Clients {
 protected:
  // Returns all that it printed.
  std::string succeed(const Request& command, std::string_view input = {}) const {
    const Finished finished = run(command, input);
    INFO(command[0] << ": " << finished.out << finished.err);
    CHECK(finished.status == 0);
    return finished.out + finished.err;
  }

  std::string cli(const std::string& arguments, std::string_view input = {}) const {
    return succeed(split("redis-cli -p " + port_ + " " + arguments), input);
  }

  static bool has_node_modules() {
    if (std::filesystem::exists(source_path("tests/system/clients/node_modules"))) return true;
    skip("./dev test installs the Node libraries");
    return false;
  }

  // The block of docs/clients.md in that language, made to use this server.
  std::string example(const std::string& language) const {
    const std::string manual = read_file(source_path("docs/clients.md"));
    const size_t start = manual.find('\n', manual.find("```" + language + "\n")) + 1;
    std::string code = manual.substr(start, manual.find("```", start) - start);
    const size_t port = code.find("6379");
    REQUIRE(port != std::string::npos);
    return code.replace(port, 4, port_);
  }

  TestServer server_;
  const std::string port_ = std::to_string(server_.port());
  TempDir folder_;
};

TEST_CASE_METHOD(Clients, "redis-cli pipes, scans, sizes keys and speaks RESP3") {
  std::string commands = encode({"RPUSH", "list", "a", "b", "c"});
  for (int i = 0; i < 500; ++i) commands += encode({"SET", "key:" + std::to_string(i), std::string(i + 1, 'v')});
  CHECK(contains(cli("--pipe", commands), "errors: 0, replies: 501"));
  CHECK(cli("--scan --pattern key:49[9]") == "key:499\n");
  const std::string big = cli("--bigkeys");
  // redis-cli 7 puts a second pair of quotes around the name.
  CHECK((contains(big, "key:499\"' has 500 bytes") || contains(big, "key:499\" has 500 bytes")));
  CHECK(contains(big, "has 3 items"));
  CHECK(contains(cli("--memkeys"), "Sampled 501 keys"));
  cli("HSET h a 1");
  CHECK(cli("-3 --no-raw HGETALL h") == "1# \"a\" => \"1\"\n");
  CHECK(split(cli("--latency --raw -i 0.1")).size() == 4);

  Process stat({"stdbuf", "-oL", "redis-cli", "-p", port_, "--stat", "-i", "0.05"});
  CHECK(eventually([&] { return contains(stat.out(), "\n502 "); }));
}

TEST_CASE_METHOD(Clients, "redis-cli gives hints for Cellar's commands and Redis's") {
  if (redis_is_before(7, 2)) return skip("this redis-cli has no --test_hint; set CELLAR_REDIS8 to Redis 8's folder");
  const auto hint = [&](const char* typed) {
    return succeed({redis_program("redis-cli"), "-p", port_, "--test_hint", typed});
  };
  CHECK(hint("CVAL web ").starts_with("row column [AT "));
  CHECK(hint("PUBLISH ") == "channel message\n");
}

TEST_CASE_METHOD(Clients, "a bare redis-benchmark runs all its tests without a warning") {
  const std::string binary = GENERATE(std::string("redis-benchmark"), redis_program("redis-benchmark"));
  const std::string output = succeed({binary, "-p", port_, "-n", "200", "-q"});
  CAPTURE(output);
  CHECK(contains(output, "MSET (10 keys): "));
  CHECK_FALSE((contains(output, "WARN") || contains(output, "ERR") || contains(output, "rror")));
}

TEST_CASE_METHOD(Clients, "redis-py caches, locks, subscribes and administers") {
  CHECK(succeed({"/usr/bin/python3", source_path("tests/system/clients/redis_py.py"), port_}) == "passed\n");
}

TEST_CASE_METHOD(Clients, "Node's clients, caches, session stores and rate limiters work") {
  if (!has_node_modules()) return;
  const char* library = GENERATE("node-redis", "ioredis", "keyv", "connect-redis", "rate-limiter-flexible");
  CAPTURE(library);
  CHECK(succeed({"node", source_path("tests/system/clients/node_clients.js"), library, port_}) == "passed\n");
}

TEST_CASE_METHOD(Clients, "Node's job queues, client-side cache and sharded broadcasts work") {
  if (!has_node_modules()) return;
  const char* scenario = GENERATE("BullMQ", "Bull", "clientSideCache", "socket.io", "consumer groups", "expiry events");
  CAPTURE(scenario);
  CHECK(succeed({"node", source_path("tests/system/clients/node_realtime.js"), scenario, port_}) == "passed\n");
}

TEST_CASE_METHOD(Clients, "Celery and RQ run jobs that depend on others") {
  const char* library = GENERATE("Celery", "RQ");
  CHECK_THAT(succeed({"/usr/bin/python3", source_path("tests/system/clients/python_queues.py"), library, port_}),
             says("[3, 10]\n"));
}

TEST_CASE_METHOD(Clients, "Sidekiq runs jobs, and stops cleanly") {
  Process sidekiq({"env", "REDIS_URL=redis://127.0.0.1:" + port_, "sidekiq", "-c", "2", "-r",
                   source_path("tests/system/clients/sidekiq_jobs.rb")});
  Client client = server_.connect();
  CHECK(eventually([&] { return client("LRANGE counted 0 -1") == R"(["1", "2"])"; }));
  sidekiq.signal(SIGTERM);
  CHECK(sidekiq.wait() == 0);
  CHECK_THAT(sidekiq.out(), !says("ERROR"));
}

TEST_CASE_METHOD(Clients, "prometheus-redis-exporter finds the metrics that dashboards show") {
  cli("CONFIG SET maxmemory 1000000000");
  cli("SET k v EX 100");
  cli("GET k");
  const int port = free_port();
  Process exporter({"prometheus-redis-exporter", "-redis.addr", "redis://127.0.0.1:" + port_, "-web.listen-address",
                    "127.0.0.1:" + std::to_string(port)});
  std::string metrics;
  REQUIRE(eventually([&] {
    try {
      Client web(port);
      web.send("GET /metrics HTTP/1.0\r\n\r\n");
      metrics = web.read_to_end();
    } catch (const std::exception&) {
      return false;
    }
    return true;
  }));
  for (const std::string line :
       {"up 1", "commands_total{cmd=\"get\"} 1", "db_keys{db=\"db0\"} 1", "db_keys_expiring{db=\"db0\"} 1",
        "keyspace_hits_total 1", "evicted_keys_total 0", "expired_keys_total 0", "blocked_clients 0",
        "connected_slaves 0", "memory_max_bytes 1e+09", "memory_used_bytes ", "config_maxclients ", "slowlog_length ",
        "instance_info{"}) {
    CAPTURE(line);
    CHECK(contains(metrics, "\nredis_" + line));
  }
  CHECK_THAT(exporter.err(), !says("level=error"));
}

constexpr std::string_view kExampleOutput = "com.cnn.www contents: Friday\norg.w3.www contents: Standards\n";

TEST_CASE_METHOD(Clients, "the manual's Python example prints what it says") {
  CHECK(contains(read_file(source_path("docs/clients.md")), kExampleOutput));
  CHECK(succeed({"/usr/bin/python3", "-"}, example("python")) == kExampleOutput);
}

TEST_CASE_METHOD(Clients, "the manual's Node example prints what it says") {
  if (!has_node_modules()) return;
  std::filesystem::create_directory_symlink(source_path("tests/system/clients/node_modules"), folder_ / "node_modules");
  write_file(folder_ / "example.mjs", example("js"));
  CHECK(succeed({"node", folder_ / "example.mjs"}) == kExampleOutput);
}

TEST_CASE_METHOD(Clients, "the manual's C example prints what it says") {
  succeed({"cc", "-Wall", "-Werror", "-x", "c", "-", "-o", folder_ / "example", "-lhiredis"}, example("c"));
  CHECK(succeed({folder_ / "example"}) == kExampleOutput);
}

}  // namespace
}  // namespace cellar::test
