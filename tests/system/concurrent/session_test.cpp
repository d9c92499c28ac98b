// Transactions, scripts and messages among clients of different threads.
#include <algorithm>
#include <barrier>
#include <future>
#include <map>

#include "tests/support/conversation.h"

namespace cellar::test {
namespace {

constexpr int kClients = 4;
constexpr int kRounds = 150;

// Runs `work` on a thread and a connection for each client, and returns the sum of the results.
int in_parallel(const TestServer& server, const std::function<int(Client&, int)>& work) {
  std::vector<std::future<int>> results(kClients);
  for (int i = 0; i < kClients; ++i) {
    results[i] = std::async(std::launch::async, [&, i] {
      Client client = server.connect();
      return work(client, i);
    });
  }
  int sum = 0;
  for (auto& result : results) sum += result.get();
  return sum;
}

TEST_CASE("a client-side cache holds nothing stale once the writers have stopped") {
  const std::string mode = GENERATE("", " BCAST");
  const TestServer server({"--tracking-table-max-keys", "6"});
  std::barrier writers_done(kClients);
  const int stale = in_parallel(server, [&](Client& client, int number) {
    std::map<std::string, std::string> cache;
    const auto call = [&](const Request& request) {
      client.send(encode(request));
      Value next = client.read();
      for (; next.type == '>'; next = client.read()) {
        for (const Value& key : next[1].elements) cache.erase(key.text);
      }
      return next.text;
    };
    client("HELLO 3");
    client("CLIENT TRACKING on" + mode);
    for (int i = 0; i < 4 * kRounds; ++i) {
      const std::string key = std::to_string((i * 7 + number) % 8);
      if (i % 3 == 0) {
        call({"INCR", key});
      } else if (!cache.contains(key)) {
        cache.emplace(key, call({"GET", key}));
      }
    }
    writers_done.arrive_and_wait();
    call({"PING"});
    Client judge = server.connect();
    const auto is_stale = [&](const auto& entry) { return judge.call({"GET", entry.first}).text != entry.second; };
    return static_cast<int>(std::count_if(cache.begin(), cache.end(), is_stale));
  });
  CHECK(stale == 0);
}

TEST_CASE("read, add and write under WATCH loses no update, even to plain writers") {
  const bool in_table = GENERATE(false, true);
  const std::string read = in_table ? "CVAL n r f:n" : "GET n";
  const std::string write = in_table ? "CPUT n r f:n " : "SET n ";
  const std::string add = in_table ? "CINCRBY n r f:n 1" : "INCR n";
  const TestServer server;
  server.connect()(write + "0");
  in_parallel(server, [&](Client& client, int number) {
    for (int done = 0; done < kRounds;) {
      if (number == 0) {
        done += ask(client, add).is_error() ? 0 : 1;
        continue;
      }
      client("WATCH n");
      const int next = std::stoi(ask(client, read).text) + 1;
      client("MULTI");
      client(write + std::to_string(next));
      done += ask(client, "EXEC").is_null() ? 0 : 1;
    }
    return 0;
  });
  Client client = server.connect();
  CHECK(std::stoi(ask(client, read).text) == kClients * kRounds);
}

TEST_CASE("a user's rules hold from the moment that they change, while clients log in and run") {
  const TestServer server;
  server.connect()("ACL SETUSER u on >p +@all ~*");
  std::atomic<bool> changing = true;
  const auto change_rules = [&](Client& admin) {
    int leaks = 0;
    for (int i = 0; i < kRounds / 3; ++i) {
      admin("ACL SETUSER u on >p +@all ~*");
      const std::string earlier = admin("GET n");
      leaks += eventually([&] { return admin("GET n") != earlier; }) ? 0 : 1;
      admin(i % 2 == 0 ? "ACL SETUSER u resetkeys %R~*" : "ACL DELUSER u");
      const std::string frozen = admin("GET n");
      for (const char* line : {"CLIENT LIST", "ACL LIST", "CLIENT KILL USER u"}) admin(line);
      leaks += admin("GET n") == frozen ? 0 : 1;
    }
    changing = false;
    return leaks;
  };
  const int leaks = in_parallel(server, [&](Client& admin, int number) {
    if (number == 0) return change_rules(admin);
    const char* const writes[] = {"", "INCR n", "EVAL \"return redis.call('INCR', 'n')\" 0", "MULTI\r\nINCR n\r\nEXEC"};
    while (changing) {
      try {
        Client client = server.connect();
        for (int i = 0; i < 20 && client("AUTH u p") == "+OK"; ++i) {
          client.send(std::string(writes[number]) + "\r\n");
          for (int replies = number == 3 ? 3 : 1; replies > 0; --replies) client.read();
        }
      } catch (const std::runtime_error&) {  // its connection was closed
      }
    }
    return 0;
  });
  CHECK(leaks == 0);
}

TEST_CASE("nobody sees half of a transaction or a script") {
  const TestServer server;
  server.connect()("MSET a 0 b 0");
  const int torn = in_parallel(server, [&](Client& client, int number) {
    int seen = 0;
    for (int i = 0; i < kRounds; ++i) {
      if (number % 2 == 0) {
        client.send("MULTI\r\nINCR a\r\nCLIENT LIST\r\nINCR b\r\nEXEC\r\n");
        for (int replies = 0; replies < 5; ++replies) client.read();
      } else {
        client("EVAL \"redis.call('INCR', 'a') redis.call('INCR', 'b')\" 0");
      }
      const Value both = ask(client, "MGET a b");
      seen += both[0].text == both[1].text ? 0 : 1;
    }
    return seen;
  });
  CHECK(torn == 0);
  CHECK(server.connect()("GET b") == '"' + std::to_string(kClients * kRounds) + '"');
}

TEST_CASE("all subscribers get every message, in one order that keeps each publisher's") {
  const TestServer server;
  Client listeners[] = {server.connect(), server.connect()};
  for (Client& listener : listeners) listener("SUBSCRIBE news");
  const int reached = in_parallel(server, [&](Client& client, int number) {
    int64_t sum = 0;
    for (int i = 0; i < kRounds; ++i)
      sum += client.call({"PUBLISH", "news", std::to_string(i * kClients + number)}).integer();
    return static_cast<int>(sum);
  });
  CHECK(reached == 2 * kClients * kRounds);
  int rounds[kClients] = {};
  for (int i = 0; i < kClients * kRounds; ++i) {
    const std::string message = listeners[0].read()[2].text;
    REQUIRE(listeners[1].read()[2].text == message);
    REQUIRE(std::stoi(message) / kClients == rounds[std::stoi(message) % kClients]++);
  }
}

TEST_CASE("a subscriber gets exactly the messages that PUBLISH counted, and none after it has unsubscribed") {
  const TestServer server;
  std::atomic<int> listening = kClients - 1;
  const int lost = in_parallel(server, [&](Client& client, int number) {
    int balance = 0;
    while (number == 0 && listening > 0) balance += static_cast<int>(ask(client, "PUBLISH news x").integer());
    for (int i = 0; number > 0 && i < kRounds; ++i) {
      client("SUBSCRIBE news");
      for (Value next = ask(client, "UNSUBSCRIBE"); next[0].text == "message"; next = client.read()) --balance;
      if (client("PING") != "+PONG") balance = INT16_MAX;
    }
    if (number > 0) --listening;
    return balance;
  });
  CHECK(lost == 0);
}

}  // namespace
}  // namespace cellar::test
