// Transactions that lock only their own buckets, on several threads at once.
#include <algorithm>
#include <csignal>

#include "tests/support/keyspace.h"
#include "tests/support/replicas.h"
#include "tests/system/concurrent/clients.h"

namespace cellar::test {
namespace {

constexpr size_t kAccounts = 24;

Value transact(Client& client, const Request& commands) {
  pipeline(client, commands.size() + 1, [&](size_t i) { return i == 0 ? "MULTI" : commands[i - 1]; });
  Value replies = ask(client, "EXEC");
  expect(replies.raw.find("\r\n-") == std::string::npos && !replies.is_error(), "EXEC gave " + replies.str());
  return replies;
}

// Each account is a key, and a row in each of two tables.
void transfer(Client& client, Random& random) {
  Request commands;
  const int64_t amount = random.between(1, 100);
  for (const char* change : {"INCRBY {} {}", "CINCRBY t {} d:n {}", "CINCRBY u {} d:n {}"}) {
    for (const int64_t signed_amount : {amount, -amount}) {
      const auto place = static_cast<ptrdiff_t>(random.below(commands.size() + 1));
      commands.insert(commands.begin() + place,
                      fmt::format(fmt::runtime(change), random.below(kAccounts), signed_amount));
    }
  }
  transact(client, commands);
}

void audit(Client& client, Random& /*random*/) {
  std::string accounts;
  for (size_t i = 0; i < kAccounts; ++i) accounts += " " + std::to_string(i);
  int64_t total = 0;
  for (const Value& value : ask(client, "MGET" + accounts).elements)
    total += value.is_null() ? 0 : std::stoll(value.text);
  expect(total == 0, "MGET saw part of a transaction");
  for (const Value& row : ask(client, fmt::format("CMGET t {}{}", kAccounts, accounts)).elements) {
    total += row.elements.empty() ? 0 : std::stoll(row[0][2].text);
  }
  expect(total == 0, "CMGET saw part of a transaction");
  const Value page = ask(client, "CSCAN u");
  for (const Value& row : page[1].elements) total += std::stoll(row[1][0][2].text);
  expect(total == 0, "CSCAN saw part of a transaction");
}

TEST_CASE("transfers between keys and rows are seen whole, on a primary and on its replica, and survive a crash") {
  TestServer server({"--threads", "4"});
  const TestServer replica(replica_of(server.port()));
  {
    Client admin = server.connect();
    admin(fmt::format("CTABLE CREATE t BUCKETS {} FAMILY d", GENERATE(1, 64)));
    admin("CTABLE CREATE u FAMILY d");
    Client follower = replica.connect();
    REQUIRE(catches_up(follower, admin));
    Clients clients(server);
    for (int i = 0; i < 3; ++i) clients.add(150, transfer);
    clients.add(100, audit);
    clients.add(100, [&](Client& /*primary*/, Random& random) { audit(follower, random); });
    clients.add(3, [](Client& client, Random& /*random*/) { must_run(client, "SAVE"); });
    CHECK_THAT(clients.finish(), is_none());
    CHECK(becomes_equal(follower, admin));
  }
  server.stop(SIGKILL);
  server.start();
  Client restarted = server.connect();
  Random unused(0);
  CHECK_NOTHROW(audit(restarted, unused));
}

TEST_CASE("of two transactions that each watch what the other writes, only one runs") {
  const TestServer server({"--threads", "4"});
  server.connect()("MSET 0 on 1 on 2 on");
  Clients clients(server);
  for (int own = 0; own < 3; ++own) {
    // Each goes off duty only if another is on.
    clients.add(200, [own](Client& client, Random& /*random*/) {
      const int first = (own + 1) % 3;
      const int second = (own + 2) % 3;
      must_run(client, fmt::format("WATCH {} {}", first, second));
      const bool may_leave = ask(client, fmt::format("EXISTS {} {}", first, second)).integer() > 0;
      transact(client, {fmt::format("{} {}", may_leave ? "DEL" : "GET", own)});
      expect(ask(client, "DBSIZE").integer() > 0, "all have left");
      must_run(client, fmt::format("SET {} on", own));
    });
  }
  CHECK_THAT(clients.finish(), is_none());
}

// A transaction finds each command's row before it runs any. The server stops if the command then asks for another.
TEST_CASE("every command on one row runs in a transaction, on a key or a URL") {
  const Request forms = {"cput t {} d:n 1 d:url URL EX 100",
                         "cget t {} d:n VERSIONS 2",
                         "cval t {} d:n",
                         "cincrby t {} d:n 1",
                         "cincrbyfloat t {} d:n 1.5",
                         "cappend t {} d:url URL",
                         "cmutate t {} PUT d:url URL APPEND d:n 0",
                         "cexpire t {} d:n PERSIST",
                         "cttl t {} d:n",
                         "cdel t {} FAMILY d IF d:n EXISTS"};
  const TestServer server({"--threads", "2"});
  Client client = server.connect();
  const Value names = ask(client, "COMMAND LIST FILTERBY ACLCAT fast");
  for (const Value& name : names.elements) {
    // CKEY only works out keys and buckets, and reads no row.
    if (name.text.starts_with("ckey") || !contains(client("COMMAND INFO " + name.text), "@table")) continue;
    CAPTURE(name.text);
    CHECK(std::ranges::any_of(forms, [&](const std::string& form) { return split(form)[0] == name.text; }));
  }

  // With every bucket made, no transaction needs to run alone.
  must_run(client, "CTABLE CREATE t BUCKETS 16 FAMILY d");
  pipeline(client, 500, [](size_t i) { return fmt::format("CPUT t {} d:n 0", i); });
  for (int i = 0; i < 16; ++i) {
    const std::string url = fmt::format("https://example.com/{}", i);
    for (const std::string& form : forms) {
      CAPTURE(form);
      const std::string command = fmt::format(fmt::runtime(form), url);
      CHECK(transact(client, {i % 2 == 0 ? command : command + " URL"}).elements.size() == 1);
    }
  }
  CHECK(client("CCOUNT t") == "500");
}

}  // namespace
}  // namespace cellar::test
