#include "base/text.h"
#include "base/version.h"
#include "tests/support/server.h"
#include "tools/client/client.h"

namespace cellar::test {
namespace {

using Lines = std::vector<std::string>;

Finished run_cellar(const std::string& arguments) {
  Request command = split(arguments);
  command.insert(command.begin(), program("cellar"));
  return run(command);
}

Finished bench(const TestServer& server, std::string_view flags) {
  return run_cellar(fmt::format("-p {} bench -c 3 -P 7 --csv {}", server.port(), flags));
}

// "test,operations" for each line of a run that must have succeeded.
Lines operations(const Finished& finished) {
  INFO(finished.err);
  REQUIRE(finished.status == 0);
  Lines lines;
  for (const std::string_view line : cellar::split(finished.out, "\n")) {
    if (line.empty() || line.starts_with("test,")) continue;
    const auto fields = cellar::split(line, ",");
    REQUIRE(fields.size() == 8);
    CHECK(std::stod(std::string(fields.back())) > 0);
    lines.push_back(fmt::format("{},{}", fields[0], fields[1]));
  }
  return lines;
}

int64_t count_in_table(const TestServer& server, std::string_view field) {
  return server.connect().call({"CTABLE", "INFO", "cellar-bench"}).field(field).integer();
}

TEST_CASE("bench runs its tests in order and writes the rows that it says") {
  const TestServer server;
  CHECK(operations(bench(server, "-r 1050 -n 500 --zipf -t scan-bucket,load,get,scan,put,mixed")) ==
        Lines{"scan-bucket,5", "load,1050", "get,500", "scan,5", "put,500", "mixed,500"});
  CHECK(count_in_table(server, "rows") == 1050);
}

TEST_CASE("bench's growth tests write one row, and keep every column or version") {
  const TestServer server;
  for (const std::string name : {"columns", "versions"}) {
    CHECK(operations(bench(server, "-r 700 -t " + name)) == Lines{name + ",700"});
    CHECK(count_in_table(server, "rows") == 1);
    CHECK(count_in_table(server, "cells") == 700);
  }
}

TEST_CASE("bench can reuse an earlier run's rows, and draws other keys for another seed") {
  const TestServer server;
  CHECK(bench(server, "-r 5000 -n 10 -t get --reuse").status != 0);
  CHECK(operations(bench(server, "-r 5000 -n 20 -t put --reuse --seed 1")) == Lines{"put,20"});
  const int64_t rows = count_in_table(server, "rows");
  CHECK(rows <= 20);
  CHECK(operations(bench(server, "-r 5000 -n 20 -t put --reuse --seed 1")).size() == 1);
  CHECK(count_in_table(server, "rows") == rows);
  CHECK(operations(bench(server, "-r 5000 -n 20 -t put --reuse --seed 2")).size() == 1);
  CHECK(count_in_table(server, "rows") > rows);
}

TEST_CASE("bench takes keys from a file, and values larger than a socket's buffer") {
  const TestServer server;
  const TempDir dir;
  write_file(dir / "keys", "com.cnn.www\norg.python/a b\n");
  CHECK(operations(bench(server, "-d 2000000 -n 2 -t load,get --keys " + dir / "keys")) == Lines{"load,2", "get,2"});
  CHECK(server.connect().call({"CVAL", "cellar-bench", "org.python/a b", "d:a"}).text.size() == 2000000);
}

TEST_CASE("bench emulates a table on Redis, and leaves other keys alone") {
  const TestServer redis({"--save", ""}, "redis-server");
  Client client = redis.connect();
  client("SET mine 1");
  CHECK(operations(bench(redis, "--emulate -r 300 -n 200 -t get,scan,string-get")) ==
        Lines{"get,200", "scan,2", "string-get,200"});
  CHECK(client("ZCARD cellar-bench:index") == "300");
  CHECK(client("DBSIZE") == "602");
  CHECK(contains(client("INFO commandstats"), "cmdstat_hgetall:calls=400,"));
  CHECK(contains(bench(redis, "").err, "--emulate"));
}

TEST_CASE("bench's emulation of versions keeps the three newest") {
  const TestServer redis({"--save", ""}, "redis-server");
  CHECK(operations(bench(redis, "--emulate -r 30 -n 20 -d 4 -t put-versions")) == Lines{"put-versions,20"});
  Client client = redis.connect();
  const std::string key = client.call({"ZRANGE", "cellar-bench:index", "0", "0"})[0].text;
  const auto values = client.call({"HVALS", key}).elements;
  CHECK(values.size() == 12);
  for (const auto& value : values) CHECK(value.text.substr(8) == "xxxx");
}

TEST_CASE("bench's YCSB workloads write the same rows to Cellar and to Redis") {
  const TestServer server;
  const TestServer redis({"--save", ""}, "redis-server");
  const std::string flags = "-r 200 -n 2000 -t ycsb-a,ycsb-b,ycsb-c,ycsb-f,ycsb-d,ycsb-e";
  const Lines expected{"ycsb-a,2000", "ycsb-b,2000", "ycsb-c,2000", "ycsb-f,2000", "ycsb-d,2000", "ycsb-e,20"};
  CHECK(operations(bench(server, flags)) == expected);
  CHECK(operations(bench(redis, "--emulate " + flags)) == expected);
  const int64_t rows = count_in_table(server, "rows");
  CHECK(std::abs(rows - 300) < 40);  // D inserts a twentieth of the time
  CHECK(count_in_table(server, "cells") == rows * 10);
  CHECK(redis.connect()("ZCARD cellar-bench:index") == std::to_string(rows));
}

TEST_CASE("bench reports an error reply in place of a figure") {
  const TestServer redis({"--save", "", "--maxmemory", "1"}, "redis-server");
  const Finished finished = bench(redis, "--emulate -r 10 -t load");
  CHECK(finished.status == 1);
  CHECK(contains(finished.err, "OOM"));
  CHECK(!contains(finished.out, "load"));
}

TEST_CASE("connection flags work before or after the subcommand") {
  const TempDir dir;
  const TestServer redis({"--save", "", "--unixsocket", dir / "s", "--requirepass", "p@ss"}, "redis-server");
  const std::string job = "bench --emulate --csv -c 1 -r 5 -t load";
  for (const std::string& flags : {fmt::format("-h 127.0.0.1 -p {} -a p@ss", redis.port()), "-a p@ss -s " + dir / "s",
                                   fmt::format("-u redis://default:p%40ss@127.0.0.1:{}/2", redis.port())}) {
    CHECK(operations(run_cellar(fmt::format("{} {}", flags, job))) == Lines{"load,5"});
    CHECK(operations(run_cellar(fmt::format("{} {}", job, flags))) == Lines{"load,5"});
  }
  CHECK(contains(bench(redis, "--emulate").err, "Give the password with -a"));
}

TEST_CASE("cellar says plainly what is wrong, on standard error") {
  const TempDir dir;
  const std::tuple<const char*, int, const char*> cases[] = {{"bench", 1, "no server is listening at"},
                                                             {"bench -t nope", 1, "unknown test 'nope'"},
                                                             {"bench -d 500000000", 1, "lower -c, -P or -d"},
                                                             {"bench -c 0", 2, "from 1 to 10000"},
                                                             {"nope", 2, "nope"},
                                                             {"", 2, "Usage"}};
  for (const auto& [arguments, status, cause] : cases) {
    const Finished finished = run_cellar(fmt::format("-s {} {}", dir / "none", arguments));
    CAPTURE(arguments, finished.err);
    CHECK(finished.status == status);
    CHECK(contains(finished.err, cause));
    CHECK(finished.out.empty());
  }
  CHECK(run_cellar("--version").out == fmt::format("cellar {}\n", version()));
  CHECK(contains(run_cellar("bench --help").out, "Example:\n  cellar bench"));
}

TEST_CASE("the tools' client gets a long pipeline's replies in order") {
  const TestServer server;
  tools::Client client = must(tools::Client::connect({.port = static_cast<uint16_t>(server.port())}));
  const auto message = [](int number) { return std::string(10000, 'x') + std::to_string(number); };
  for (int i = 0; i < 1000; ++i) must(client.send(std::vector<std::string_view>{"ECHO", message(i)}));
  for (int i = 0; i < 1000; ++i) REQUIRE(must(client.receive()).text == message(i));
  CHECK(contains(client.call({"NOPE"}).status().message(), "unknown command"));
  must(client.call({"QUIT"}));
  CHECK(contains(client.receive().status().message(), "lost the connection"));
}

}  // namespace
}  // namespace cellar::test
