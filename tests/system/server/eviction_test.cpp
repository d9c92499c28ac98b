#include <csignal>

#include "tests/support/conversation.h"

namespace cellar::test {
namespace {

constexpr int64_t kLimit = 1 << 20;
const std::string kValue(200, 'v');

Request limited(const std::string& policy) { return {"--maxmemory", "1mb", "--maxmemory-policy", policy}; }

int64_t info_number(Client& client, const std::string& field) {
  const std::string text = ask(client, "INFO").text;
  return std::stoll(text.substr(text.find("\n" + field + ":") + field.size() + 2));
}

// Repeats a write until it is refused, and returns the error.
std::string fill(Client& client, const std::function<std::string(size_t)>& line) {
  for (size_t i = 0; i < 100'000; ++i) {
    if (const Value reply = ask(client, line(i)); reply.is_error()) return reply.text;
  }
  return "never refused";
}

std::string set(std::string_view prefix, size_t i, std::string_view options = "") {
  return fmt::format("SET {}{} {} {}", prefix, i, kValue, options);
}

size_t survivors(Client& client, std::string_view prefix) {
  return ask(client, fmt::format("KEYS {}*", prefix)).elements.size();
}

TEST_CASE("at maxmemory, writes that grow are refused, and reads and deletes go on") {
  const TestServer server(limited("noeviction"));
  Client client = server.connect();
  client("CPUT t row f:a 1");
  CHECK(fill(client, [](size_t i) { return set("k", i); }) ==
        "OOM command not allowed when used memory > 'maxmemory'.");
  CHECK(client("CPUT t row f:a 2").starts_with("-OOM"));
  CHECK(client("CVAL t row f:a") == "\"1\"");
  CHECK(client("CDEL t row ALL") == "1");
  CHECK(client("FLUSHDB") == "+OK");
  CHECK(client("SET k v") == "+OK");
  CHECK(info_number(client, "evicted_keys") == 0);
}

TEST_CASE("the allkeys policies evict keys and CACHE rows, never other rows, and a restart brings none back") {
  TestServer server(limited(GENERATE("allkeys-lru", "allkeys-lfu", "allkeys-random")));
  std::string counts;
  const auto count_all = [](Client& client) {
    return client("DBSIZE") + " " + client("CCOUNT cache") + " " + client("CCOUNT kept");
  };
  {
    Client client = server.connect();
    client("CTABLE CREATE cache CACHE yes");
    client("CINDEX CREATE cache f:n NUM");
    pipeline(client, 500, [](size_t i) { return fmt::format("CPUT kept {} f:v {}", i, kValue); });
    pipeline(client, 12'000, [](size_t i) {
      return i % 2 == 0 ? set("k", i) : fmt::format("CPUT cache {0} f:n {0} f:v {1}", i, kValue);
    });
    CHECK(info_number(client, "used_memory") <= kLimit);
    client("CONFIG SET maxmemory 0");  // or the server could evict between two counts
    const int64_t rows = ask(client, "CCOUNT cache").integer();
    const int64_t keys = ask(client, "DBSIZE").integer();
    CHECK((rows > 500 && keys > 500));
    CHECK(rows + keys + info_number(client, "evicted_keys") == 12'000);
    CHECK(std::ssize(ask(client, "CSCAN cache BY f:n KEYSONLY COUNT 12000")[1].elements) == rows);
    CHECK(client("CCOUNT kept") == "500");
    counts = count_all(client);
  }
  server.stop(SIGKILL);
  server.start({"--maxmemory", "0"});
  Client client = server.connect();
  CHECK(count_all(client) == counts);
}

TEST_CASE("a table that is no cache gets OOM once nothing is left to evict") {
  const TestServer server(limited("allkeys-lru"));
  Client client = server.connect();
  pipeline(client, 100, [](size_t i) { return set("k", i); });
  CHECK(fill(client, [](size_t i) { return fmt::format("CPUT t {} f:v {}", i, kValue); }).starts_with("OOM"));
  CHECK(client("DBSIZE") == "0");
}

TEST_CASE("the volatile policies evict only what would expire") {
  const TestServer server(limited(GENERATE("volatile-lru", "volatile-lfu", "volatile-random", "volatile-ttl")));
  Client client = server.connect();
  client("CTABLE CREATE cache CACHE yes");
  client("CPUT cache lasting f:v 1");
  client("CPUT cache passing f:v 1 EX 1000");
  pipeline(client, 1000, [](size_t i) { return set("lasting", i); });
  pipeline(client, 8000, [](size_t i) { return set("passing", i, "EX 1000"); });
  CHECK(survivors(client, "lasting") == 1000);
  CHECK(fill(client, [](size_t i) { return set("more", i); }).starts_with("OOM"));
  CHECK(survivors(client, "passing") == 0);
  CHECK(client("CSCAN cache KEYSONLY") == R"(["0", ["lasting"]])");
}

TEST_CASE("volatile-ttl evicts what expires soonest") {
  const TestServer server(limited("volatile-ttl"));
  Client client = server.connect();
  pipeline(client, 1000, [](size_t i) { return set("late", i, "EX 9000"); });
  pipeline(client, 8000, [](size_t i) { return set("soon", i, "EX 1000"); });
  CHECK(survivors(client, "late") > 980);
}

TEST_CASE("a flood of one-off keys does not displace keys that were read") {
  const TestServer server(limited(GENERATE("allkeys-lru", "allkeys-lfu")));
  Client client = server.connect();
  pipeline(client, 1000, [](size_t i) { return set("used", i); });
  pipeline(client, 1000, [](size_t i) { return fmt::format("GET used{}", i); });
  pipeline(client, 20'000, [](size_t i) { return set("once", i); });
  CHECK(survivors(client, "used") > 950);
}

TEST_CASE("keys in use displace those that were in use before") {
  const TestServer server(limited(GENERATE("allkeys-lru", "allkeys-lfu")));
  Client client = server.connect();
  // Each set of keys nearly fills the memory.
  for (const std::string_view prefix : {"old", "new", "new", "new", "new", "new", "new"}) {
    pipeline(client, 6000,
             [&](size_t i) { return i % 2 == 0 ? set(prefix, i / 2, "NX") : fmt::format("GET {}{}", prefix, i / 2); });
  }
  CHECK(survivors(client, "new") > 2700);
}

}  // namespace
}  // namespace cellar::test
