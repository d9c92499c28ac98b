// What the server does with the bytes of a connection, good and bad.
#include <sys/socket.h>

#include <deque>
#include <nlohmann/json.hpp>
#include <regex>

#include "tests/support/conversation.h"

namespace cellar::test {
namespace {

constexpr size_t kMiB = size_t{1} << 20;

int64_t number_after(const std::string& text, std::string_view label) {
  return std::stoll(text.substr(text.find(label) + label.size()));
}

int64_t clients(Client& client) { return number_after(raw(client, "INFO clients"), "connected_clients:"); }

int64_t address_space_kib(TestServer& server) {
  return number_after(run({"cat", "/proc/" + std::to_string(server.process().pid()) + "/status"}).out, "VmSize:");
}

// The name of each command in `bytes`, as far as they are well formed.
Request commands_in(const std::string& bytes) {
  Request names;
  const std::regex start("(?:^|\r\n)\\*\\d+\r\n\\$\\d+\r\n(\\w+)");
  for (std::sregex_iterator at(bytes.begin(), bytes.end(), start), end; at != end; ++at) names.push_back((*at)[1]);
  if (contains(bytes, "\r\nSET k ")) names.emplace_back("SET");
  std::erase(names, "NOSUCH");
  return names;
}

// Whether the server has each command and setting that a case of protocol-cases.json uses.
bool offers_all(Client& client, const nlohmann::json& example) {
  for (const std::string& name : commands_in(example["send"])) {
    if (ask(client, "COMMAND INFO " + name)[0].elements.empty()) return false;
  }
  for (const char* setting : {"requirepass", "appendonly", "maxmemory"}) {
    if (contains(example.dump(), setting) && ask(client, std::string("CONFIG GET ") + setting).elements.empty())
      return false;
  }
  return true;
}

TEST_CASE("requests that have broken other servers get Redis's replies") {
  const auto path = shared_data("protocol-cases.json");
  if (!path) return;
  const TestServer plain;
  Client probe = plain.connect();
  size_t count = 0;
  for (const auto& example : nlohmann::json::parse(read_file(*path))) {
    INFO(example["what"].get<std::string>());
    const std::string bytes = example["send"];
    if (!offers_all(probe, example)) continue;
    Request flags;
    if (example.contains("requirepass")) flags = {"--requirepass", example["requirepass"]};
    TestServer server(flags);
    Client client = server.connect();
    client.send(bytes);
    shutdown(client.descriptor(), SHUT_WR);
    const std::string replies = client.read_to_end();
    if (example.contains("expect")) {
      CHECK(replies == example["expect"].get<std::string>());
    } else {
      const std::string pattern =
          std::regex_replace(example["pattern"].get<std::string>(), std::regex("\\.\\*"), "[^]*");
      CAPTURE(replies);
      CHECK(std::regex_match(replies, std::regex(pattern)));
    }
    ++count;
  }
  CHECK(count >= 8);
}

TEST_CASE("commands may be split at any byte") {
  TestServer server;
  Client client = server.connect();
  Client other = server.connect();
  const std::string bytes = encode({"CPUT", "t", "r", "f:a", "x\r\ny", "TS", "1"}) + "CVAL t r 'f:a'\r\nPING\n";
  for (size_t cut = 1; cut < bytes.size(); ++cut) {
    client.send(bytes.substr(0, cut));
    other("PING");  // gives the server a turn to read the first part alone
    client.send(bytes.substr(cut));
    std::string replies;
    for (int i = 0; i < 3; ++i) replies += client.read().raw;
    REQUIRE(replies == ":1\r\n$4\r\nx\r\ny\r\n+PONG\r\n");
  }
}

TEST_CASE("a client may send a deep pipeline before it reads any reply") {
  TestServer server;
  Client client = server.connect();
  constexpr int kDepth = 100'000;
  const std::string pair = encode({"CINCRBY", "t", "r", "f:n", "1"}) + "ECHO " + std::string(50, 'x') + "\r\n";
  std::string bytes;
  std::string expected;
  for (int i = 1; i <= kDepth; ++i) {
    bytes += pair;
    expected += ":" + std::to_string(i) + "\r\n$50\r\n" + std::string(50, 'x') + "\r\n";
  }
  client.send(bytes + "QUIT\r\nPING\r\n");
  const bool all_in_order = client.read_to_end() == expected + "+OK\r\n";
  CHECK(all_in_order);
}

TEST_CASE("a protocol error is reported after the replies before it, and ends the connection") {
  TestServer server;
  const std::string endless(70'000, '1');
  for (const auto& [bytes, error] :
       std::initializer_list<std::pair<std::string, std::string>>{{"*1\r\n$536870913\r\n", "invalid bulk length"},
                                                                  {"*2147483648\r\n", "invalid multibulk length"},
                                                                  {"*1\r\nPING\r\n", "expected '$', got 'P'"},
                                                                  {"*1\r\n\r\n", "expected '$', got '\\r'"},
                                                                  {"ECHO 'a'b\r\n", "unbalanced quotes in request"},
                                                                  {endless, "too big inline request"},
                                                                  {"*" + endless, "too big mbulk count string"},
                                                                  {"*1\r\n$" + endless, "too big bulk count string"}}) {
    Client client = server.connect();
    client.send("PING\r\n" + bytes);
    CHECK(client.read_to_end() == "+PONG\r\n-ERR Protocol error: " + error + "\r\n");
  }
}

TEST_CASE("an HTTP request is cut off before its body can run") {
  TestServer server;
  for (const char* head : {"POST / HTTP/1.1\r\n", "GET / HTTP/1.1\r\nHost: localhost\r\n", "host: localhost\r\n"}) {
    Client client = server.connect();
    client.send(std::string(head) + "\r\nCPUT t r f:a 1\r\n");
    client.read_to_end();
  }
  CHECK(server.connect()("CTABLE LIST") == "[]");
}

TEST_CASE("a command that is cut off never runs") {
  TestServer server;
  for (const std::string& bytes : {encode({"CPUT", "t", "r", "f:a", "1"}), std::string("CPUT t r f:a 1\r\n")}) {
    for (size_t size = 1; size < bytes.size(); ++size) {
      Client client = server.connect();
      client.send(bytes.substr(0, size));
      shutdown(client.descriptor(), SHUT_WR);
      REQUIRE(client.read_to_end().empty());
    }
  }
  CHECK(server.connect()("CTABLE LIST") == "[]");
}

TEST_CASE("an error never holds a line break") {
  TestServer server;
  Client client = server.connect();
  const std::string word = "a\r\n+OK\r\n";
  for (const Request& words : std::initializer_list<Request>{{word, word},
                                                             {"CGET", word, "r"},
                                                             {"CGET", "t", "r", word},
                                                             {"CTABLE", word},
                                                             {"CKEY", "TOURL", word},
                                                             {"HELLO", "3", word}}) {
    client.send(encode(words));
    const std::string error = client.read().raw;
    CHECK((error[0] == '-' && error.find_first_of("\r\n") == error.size() - 2));
    REQUIRE(raw(client, "PING") == "+PONG\r\n");
  }
}

TEST_CASE("a declared length takes no memory until its bytes arrive") {
  TestServer server({"--threads", "1"});
  Client watcher = server.connect();
  watcher("PING");
  const int64_t before = address_space_kib(server);
  std::deque<Client> idle;
  for (int i = 0; i < 8; ++i) {
    Client& client = idle.emplace_back(server.port());
    client.send("PING\r\n*2000000000\r\n$536870912\r\nstart");
    client.read();
  }
  watcher("PING");
  CHECK(address_space_kib(server) - before < 400 * 1024);
}

TEST_CASE("a request larger than the query buffer ends its connection") {
  TestServer server({"--client-query-buffer-limit", "1mb"});
  Client client = server.connect();
  client.send("*2\r\n$4\r\nECHO\r\n$1048570\r\n" + std::string(kMiB - 10, 'x'));
  CHECK_FALSE(client.read_to_end().starts_with('$'));
  CHECK(server.connect()("PING") == "+PONG");
}

TEST_CASE("clients that stop reading, or vanish, do not hold up another") {
  TestServer server({"--threads", "1"});
  Client client = server.connect();
  raw(client, "CPUT t r f:a " + std::string(kMiB, 'x'));
  std::string reads;
  for (int i = 0; i < 30; ++i) reads += "CGET t r\r\n";
  Client slow = server.connect();
  slow.send(reads);
  for (int i = 0; i < 5; ++i) {
    server.connect().send(reads + "CDELRANGE t PREFIX z\r\n*3\r\n$4\r\nCGET");
    CHECK(raw(client, "PING") == "+PONG\r\n");
  }
  CHECK(eventually([&] { return clients(client) == 2; }));
  for (int i = 0; i < 30; ++i) REQUIRE(slow.read().raw.size() > kMiB);
}

TEST_CASE("a client past its output limit is disconnected") {
  TestServer server({"--client-output-buffer-limit", GENERATE("normal 4mb 0 0", "normal 0 2mb 1")});
  Client client = server.connect();
  raw(client, "CPUT t r f:a " + std::string(kMiB, 'x'));
  Client greedy = server.connect();
  greedy("PING");
  std::string reads;
  for (int i = 0; i < 40; ++i) reads += "CGET t r\r\n";
  greedy.send(reads);
  REQUIRE(eventually([&] { return clients(client) == 1; }));
  CHECK(greedy.read_to_end().size() < 40 * kMiB);
}

TEST_CASE("a client beyond maxclients is told so, and admitted once there is room") {
  TestServer server({"--maxclients", "2"});
  Client first = server.connect();
  REQUIRE(eventually([&] { return clients(first) == 1; }));
  Client second = server.connect();
  REQUIRE(raw(second, "PING") == "+PONG\r\n");
  CHECK(server.connect().read_to_end() == "-ERR max number of clients reached\r\n");
  raw(second, "QUIT");
  REQUIRE(eventually([&] { return clients(first) == 1; }));
  CHECK(server.connect()("PING") == "+PONG");
}

}  // namespace
}  // namespace cellar::test
