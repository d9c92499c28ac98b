#include <atomic>
#include <future>
#include <set>

#include "tests/support/server.h"

// Connections are dealt to the server's threads in turn, so neighbours here are on different threads.
namespace cellar::test {
namespace {

bool has_blocked(Client& observer, size_t count) {
  const std::string line = "blocked_clients:" + std::to_string(count) + "\r";
  return eventually([&] { return contains(observer.call({"INFO", "clients"}).text, line); });
}

// A server, and clients that are known to be blocked, in the order in which they blocked.
struct Scene {
  void block(std::string_view command) {
    blocked.push_back(server.connect());
    blocked.back().send(encode(split(command)));
    REQUIRE(has_blocked(client, blocked.size()));
  }
  std::string reply_of(size_t number) { return blocked[number].read().str(); }

  TestServer server;
  Client client = server.connect();
  std::vector<Client> blocked;
};

TEST_CASE_METHOD(Scene, "blocked clients are served oldest first, before the pusher's next command") {
  block("BLPOP other q q 0");
  block("BRPOP q 0");
  block("BLMPOP 0 1 q LEFT COUNT 2");
  block("BLPOP q 0");
  client.send(encode(split("RPUSH q a b c d")) + encode(split("LLEN q")));
  CHECK(client.read().str() == "4");
  CHECK(client.read().str() == "0");
  CHECK(reply_of(0) == R"(["q", "a"])");
  CHECK(reply_of(1) == R"(["q", "d"])");
  CHECK(reply_of(2) == R"(["q", ["b", "c"]])");
  CHECK(has_blocked(client, 1));
  CHECK(client("RPUSH other x") == "1");
  CHECK(client("LLEN other") == "1");
}

TEST_CASE_METHOD(Scene, "a move that is served wakes those who wait for its destination, or fails without popping") {
  client("SET text v");
  block("BLMOVE first text LEFT LEFT 0");
  block("BLPOP third 0");
  block("BRPOPLPUSH second third 0");
  block("BLMOVE first second LEFT RIGHT 0");
  client("RPUSH first job");
  CHECK(reply_of(0).starts_with("-WRONGTYPE"));
  CHECK(reply_of(1) == R"(["third", "job"])");
  CHECK(reply_of(2) == R"("job")");
  CHECK(reply_of(3) == R"("job")");
  CHECK(client("EXISTS first second third") == "0");
}

TEST_CASE_METHOD(Scene, "a waiter is served however its key comes to hold the right type") {
  const std::vector<std::vector<std::string>> ways = {
      {"ZADD z 1 m"},
      {"RPUSH z wrong", "ZADD from 1 m", "RENAME from z"},
      {"SADD plain m", "ZUNIONSTORE z 1 plain"},
      {"ZADD from 1 m", "ZRANGESTORE z from 0 -1"},
      {"ZADD from 1 m", "COPY from z"},
      {"SELECT 1", "ZADD z 1 m", "MOVE z 0"},
      {"SELECT 1", "ZADD z 1 m", "SWAPDB 0 1"},
  };
  for (const auto& commands : ways) {
    CAPTURE(commands);
    blocked.clear();
    block("BZPOPMIN z 0");
    for (const std::string& command : commands) REQUIRE(!client.call(split(command)).is_error());
    CHECK(reply_of(0) == R"(["z", "m", "1"])");
  }
}

TEST_CASE_METHOD(Scene, "every reader of a stream gets the entries after its own id") {
  client("XADD s 1 f old");
  block("XREAD BLOCK 0 STREAMS s 2");
  block("XREAD BLOCK 0 STREAMS s $");
  block("XREAD BLOCK 0 STREAMS none s 0 1");
  client("XADD s 2 f two");
  client("XADD s 3 f three");
  CHECK(reply_of(0) == R"([["s", [["3-0", ["f", "three"]]]]])");
  CHECK(reply_of(1) == R"([["s", [["2-0", ["f", "two"]]]]])");
  CHECK(reply_of(2) == R"([["s", [["2-0", ["f", "two"]]]]])");
}

TEST_CASE_METHOD(Scene, "a client that has gone or timed out takes nothing, and commands behind a wait run after it") {
  block("BLPOP q 0");
  blocked.clear();
  REQUIRE(has_blocked(client, 0));
  client.send(encode(split("BLPOP q 0.01")) + encode(split("RPUSH q a")));
  CHECK(client.read().raw == "*-1\r\n");
  CHECK(client.read().str() == "1");
  CHECK(client("LLEN q") == "1");
}

TEST_CASE_METHOD(Scene, "waiters see only what a transaction or script leaves, and nothing blocks inside one") {
  block("BLPOP q 0");
  for (const char* command : {"MULTI", "RPUSH q taken", "BLPOP q 0", "BLPOP q 0", "BLMOVE q r LEFT LEFT 0"})
    client(command);
  CHECK(client("EXEC") == R"([1, ["q", "taken"], nil, nil])");
  CHECK(client(R"lua(EVAL "redis.call('LPUSH', 'q', 'a') return redis.call('LPUSH', 'q', 'b')" 0)lua") == "2");
  CHECK(reply_of(0) == R"(["q", "b"])");
}

TEST_CASE("each job is taken exactly once while pushes race timeouts on several threads") {
  constexpr int kJobs = 3000;
  const TestServer server({"--threads", "3"});
  std::atomic<int> taken = 0;
  const auto produce = [&](int first) {
    Client client = server.connect();
    for (int job = first; job < kJobs; job += 2)
      client.call({"RPUSH", job % 3 == 0 ? "far" : "near", std::to_string(job)});
  };
  const auto consume = [&](const char* command) {
    Client client = server.connect();
    std::vector<std::string> jobs;
    // A lost job ends the test, after far more empty waits than a slow machine needs.
    for (int idle = 0; taken < kJobs && idle < 20000;) {
      const Value reply = client.call(split(command));
      idle = reply.is_null() ? idle + 1 : 0;
      if (reply.type != '*') continue;
      jobs.push_back(reply[1].text);
      ++taken;
    }
    return jobs;
  };
  std::vector<std::future<std::vector<std::string>>> consumers;
  for (const char* command :
       {"BLPOP near 0.001", "BRPOP none near 0.002", "BLPOP near far 0.001", "BLMOVE far near LEFT RIGHT 0.001"}) {
    consumers.push_back(std::async(std::launch::async, consume, command));
  }
  auto odd = std::async(std::launch::async, produce, 1);
  produce(0);
  odd.get();
  std::set<std::string> jobs;
  for (auto& consumer : consumers) {
    for (const std::string& job : consumer.get()) REQUIRE(jobs.insert(job).second);
  }
  CHECK(jobs.size() == kJobs);
  CHECK(server.connect()("DBSIZE") == "0");
}

}  // namespace
}  // namespace cellar::test
