#include <csignal>
#include <filesystem>

#include "tests/system/history/tables.h"

namespace cellar::test {
namespace {

// The events since `token`, which it moves on, as "kind row column=value...;" for each.
std::string events_since(Commander& server, const std::string& table, std::string& token) {
  const Value page = server.call({"CCHANGES", table, token, "COUNT", "10000"});
  if (page.is_error()) return page.text;
  token = page[0].text;
  std::string text;
  for (const Value& event : page[1].elements) {
    text += event[0].text + " " + event[1].text;
    for (const Value& cell : event[2].elements) text += " " + cell[0].text + "=" + cell[2].text;
    text += ";";
  }
  return text;
}

std::string token_now(Commander& server, const std::string& table) {
  return server.call({"CCHANGES", table, "NOW"})[0].text;
}

// A copy of the table "t" that rereads only the rows that events name.
struct Mirror {
  explicit Mirror(Commander& server) : token(token_now(server, "t")), rows(rows_of(server, "t")) {}

  void follow(Commander& server, size_t page_size) {
    for (;;) {
      const Value page = server.call({"CCHANGES", "t", token, "COUNT", std::to_string(page_size)});
      if (page.is_error()) throw std::runtime_error(page.text);
      token = page[0].text;
      if (page[1].elements.empty()) return;
      for (const Value& event : page[1].elements) {
        ++kinds[event[0].text];
        event[0].text == "reset" ? void(rows = rows_of(server, "t")) : reread(server, event[1].text);
      }
    }
  }
  void reread(Commander& server, const std::string& row) {
    const Value cells = server.call({"CGET", "t", row, "VERSIONS", "ALL", "WITHEXPIRY"});
    cells.elements.empty() ? void(rows.erase(row)) : void(rows[row] = cells.str());
  }
  // Cells expire meanwhile, so it may take some tries.
  bool comes_to_equal(Commander& server, size_t page_size) {
    return eventually([&] {
      follow(server, page_size);
      return rows == rows_of(server, "t");
    });
  }

  std::string token;
  Rows rows;
  std::map<std::string, size_t> kinds;
};

void write_at_random(Client& client, Random& random) {
  pipeline(client, 300, [&](size_t /*i*/) {
    return random.percent(20) ? random_write(random, "bystander", 50, 20) : random_write(random, "t", 400, 20);
  });
}

}  // namespace

TEST_CASE("CCHANGES tells each kind of change, and nothing of other tables") {
  const TestServer server;
  Client client = server.connect();
  client("CTABLE CREATE t HISTORY 3600 FAMILY d VERSIONS 1");
  client("CTABLE CREATE secret HISTORY 3600");
  std::string token = "START";
  CHECK(events_since(client, "t", token).empty());

  const std::string stamp = client("CPUT t a d:x 1 d:y two");
  CHECK(ask(client, "CCHANGES t START")[1].str() ==
        fmt::format(R"([["put", "a", [["d:x", {0}, "1"], ["d:y", {0}, "two"]]]])", stamp));
  for (const char* line :
       {"CINCRBY t a d:x 4", "CAPPEND t a d:y s", "CPUT secret a d:x 1", "SET a 1", "CEXPIRE t a EX 99", "CDEL t a d:x",
        "CDEL t none ALL", "CPUT t a d:x 1 IF d:y EQ no", "MULTI", "CPUT secret b d:x 1", "CPUT t b d:x 2",
        "CPUT t c d:x 3", "EXEC", "CDELRANGE t FROM c", "CTABLE TRUNCATE t"}) {
    REQUIRE_FALSE(ask(client, line).is_error());
  }
  const std::string all =
      "put a d:x=1 d:y=two;put a d:x=5;append a d:y=s;deadline a;delete a;put b d:x=2;put c d:x=3;delete c;reset ;";
  CHECK(events_since(client, "t", token) == all);

  SECTION("a page may end anywhere, also within a transaction") {
    std::string kinds;
    for (std::string at = "START";;) {
      const Value page = client.call({"CCHANGES", "t", at, "COUNT", "1"});
      if (page[1].elements.empty()) break;
      kinds += page[1][0][0].text + page[1][0][1].text + " ";
      at = page[0].text;
    }
    CHECK(kinds == "puta puta appenda deadlinea deletea putb putc deletec reset ");
  }
  SECTION("a snapshot takes nothing away") {
    client("SAVE");
    std::string start = "START";
    CHECK(events_since(client, "t", start) == all);
    CHECK(events_since(client, "t", token).empty());
  }
  SECTION("expiry is a delete") {
    client("CPUT t e d:x 1 PX 1");
    std::string told;
    CHECK(eventually([&] { return (told += events_since(client, "t", token)) == "put e d:x=1;delete e;"; }));
  }
  SECTION("an ALTER is a reset only if it may lose data") {
    client("CPUT t a d:x 1 g:x 1");
    client("CTABLE ALTER t FAMILY d VERSIONS 5 BUCKETS 3");
    CHECK(events_since(client, "t", token) == "put a d:x=1 g:x=1;");
    client("CTABLE ALTER t DROPFAMILY g");
    CHECK(events_since(client, "t", token) == "reset ;");
  }
  SECTION("history stays with the name") {
    client("CPUT t a d:x old");
    client("CDEL t a ALL");
    CHECK(client("CTABLE RENAME t u") == "+OK");
    client("CPUT u b d:x new");
    std::string start = "START";
    CHECK(events_since(client, "u", start) == "reset ;put b d:x=new;");
    CHECK(events_since(client, "t", token) == "put a d:x=old;delete a;reset ;");
  }
  SECTION("a table that replaces another goes on with its feed") {
    client("CPUT fresh a d:x 1");
    CHECK(client("CTABLE RENAME fresh t REPLACE") == "+OK");
    client("CPUT t b d:x 2");
    CHECK(events_since(client, "t", token) == "reset ;put b d:x=2;");
    CHECK(ask(client, "CTABLE INFO t").field("history").integer() == 3600);
  }
}

TEST_CASE("CCHANGES with BLOCK waits for the first event, or for its time") {
  const TestServer server;
  Client client = server.connect();
  Client reader = server.connect();
  client("CTABLE CREATE t HISTORY 60");
  const std::string token = token_now(client, "t");
  CHECK(reader.call({"CCHANGES", "t", token, "BLOCK", "5"})[1].elements.empty());
  reader.send(encode({"CCHANGES", "t", token, "BLOCK", "0"}) + encode({"PING"}));
  client("CPUT other a d:x 1");
  client("CPUT t a d:x 1");
  CHECK(reader.read()[1][0][1].text == "a");
  CHECK(reader.read().str() == "+PONG");
  // The server must still stop cleanly.
  reader.send(encode({"CCHANGES", "t", "NOW", "BLOCK", "0"}));
}

TEST_CASE("what CCHANGES and HISTORY cannot do is an error that names the cause") {
  const TestServer server;
  const TestServer stranger;
  Client client = server.connect();
  client("CPUT plain a d:x 1");
  CHECK_THAT(client("CCHANGES plain START"), says("HISTORY"));
  client("CTABLE CREATE t HISTORY 60");
  CHECK_THAT(client("CCHANGES plain NOW"), says("HISTORY"));
  CHECK_THAT(client("CCHANGES missing START"), says("HISTORY"));
  CHECK_THAT(client("CCHANGES t 12345"), says("is not a position"));
  CHECK_THAT(client("CCHANGES t START COUNT 0"), says("COUNT"));
  CHECK_THAT(client("CCHANGES t START LIMIT 5"), says("only COUNT and BLOCK"));
  CHECK_THAT(client("CTABLE ALTER t HISTORY -1"), says("HISTORY"));
  CHECK_THAT(client("CONFIG SET appendonly no"), says("HISTORY"));

  Client other = stranger.connect();
  other("CTABLE CREATE t HISTORY 60");
  CHECK(client.call({"CCHANGES", "t", token_now(other, "t")}).text.starts_with("GONE "));

  // Changes that went unrecorded must not be passed over.
  std::string token = token_now(client, "t");
  client("CTABLE ALTER t HISTORY 0");
  client("CPUT t a d:x 1");
  CHECK_THAT(events_since(client, "t", token), says("HISTORY"));
  client("CTABLE ALTER t HISTORY 60");
  CHECK(events_since(client, "t", token).starts_with("GONE "));

  const TestServer unlogged({"--appendonly", "no"});
  CHECK_THAT(unlogged.connect()("CTABLE CREATE t HISTORY 60"), says("appendonly"));
}

TEST_CASE("a feed tells of the end of a table that had its name without HISTORY") {
  TestServer server;
  Client client = server.connect();
  client("CTABLE CREATE t HISTORY 600");
  Mirror mirror(client);
  for (const char* arrival : {"CPUT t ghost d:x 1", "CTABLE RENAME other t"}) {
    client("CPUT other ghost d:x 1");
    client("CTABLE DROP t");
    client(arrival);
    REQUIRE(events_since(client, "t", mirror.token) == "reset ;");
    mirror.rows = rows_of(client, "t");
    client("CTABLE DROP t");
    client("SAVE");
    client("CTABLE CREATE t HISTORY 600");
    mirror.follow(client, 1);
    CHECK(mirror.rows.empty());
  }
  client("CTABLE DROP t");
  client("CTABLE CREATE t HISTORY 600");
  client("CPUT t a d:x 1");
  CHECK(events_since(client, "t", mirror.token) == "reset ;put a d:x=1;");
}

TEST_CASE("a reader that waits through a full sync is told that its position is GONE") {
  const TestServer server;
  const TestServer primary;
  Client client = server.connect();
  Client reader = server.connect();
  Client other = primary.connect();
  client("CTABLE CREATE t HISTORY 600");
  other("CTABLE CREATE t HISTORY 600");
  pipeline(other, 3000, [](size_t i) { return fmt::format("CPUT t r{} d:x 1", i); });
  reader.send(encode({"CCHANGES", "t", token_now(reader, "t"), "BLOCK", "0"}));
  client("PING");
  client(fmt::format("REPLICAOF 127.0.0.1 {}", primary.port()));
  CHECK_THAT(reader.read().text, says("GONE"));
}

TEST_CASE("history past history-max-size is given up, and its tokens are GONE") {
  TestServer server({"--history-max-size", "1mb"});
  Client client = server.connect();
  client("CTABLE CREATE t HISTORY 3600 FAMILY d VERSIONS 1");
  const std::string oldest = token_now(client, "t");
  for (int round = 0; round < 4; ++round) {
    pipeline(client, 500, [](size_t i) { return fmt::format("CPUT t r{} d:x {}", i % 5, std::string(1000, 'v')); });
    client("SAVE");
  }
  CHECK(eventually([&] { return client.call({"CCHANGES", "t", oldest}).text.starts_with("GONE "); }));
  CHECK_THAT(server.process().out() + server.process().err(), says("history-max-size"));
  std::string token = token_now(client, "t");
  client("CPUT t a d:x 1");
  CHECK(events_since(client, "t", token) == "put a d:x=1;");
}

TEST_CASE("no other data is kept longer for a table's history") {
  const TestServer server;
  Client client = server.connect();
  client("CTABLE CREATE t HISTORY 3600");
  for (const char* line :
       {"CPUT t a d:x kept-value", "CPUT u a d:x passing-value", "SET k passing-value", "MULTI", "CPUT t b d:x 1",
        "CPUT u b d:x passing-value", "EXEC", "CTABLE DROP u", "DEL k", "CDEL t a ALL", "SAVE"}) {
    client(line);
  }
  const auto folder_has = [&](std::string_view text) {
    const std::filesystem::directory_iterator files(server.dir());
    return std::any_of(begin(files), end(files),
                       [&](const auto& file) { return contains(read_file(file.path()), text); });
  };
  CHECK(folder_has("kept-value"));
  CHECK_FALSE(folder_has("passing-value"));
}

TEST_CASE("a mirror fed by CCHANGES stays exact through expiry, eviction, snapshots and kill -9") {
  CAPTURE(seed(17));
  Random random(seed(17));
  TestServer server({"--maxmemory-policy", "allkeys-lru"});
  std::optional<Client> client = server.connect();
  (*client)("CTABLE CREATE t CACHE yes FAMILY d VERSIONS 2");
  write_at_random(*client, random);
  REQUIRE((*client)("CTABLE ALTER t HISTORY 3600") == "+OK");
  Mirror mirror(*client);
  for (int round = 0; round < 18; ++round) {
    CAPTURE(round);
    write_at_random(*client, random);
    if (round % 3 == 0) (*client)(random.one_of({"SAVE", "BGSAVE"}));
    if (round == 7) (*client)("CTABLE ALTER t BUCKETS 5 SALT PREFIX 2");
    if (round == 11) (*client)("CTABLE TRUNCATE t");
    if (round % 6 == 4) {
      (*client)(fmt::format("CONFIG SET maxmemory {}", std::stoll(info_field(*client, "used_memory")) - 20'000));
      CHECK(eventually([&] { return info_field(*client, "evicted_keys") != "0"; }));
      (*client)("CONFIG SET maxmemory 0");
    }
    write_at_random(*client, random);
    if (round % 4 == 1) {
      server.stop(round == 9 ? SIGTERM : SIGKILL);
      server.start();
      client.emplace(server.connect());
    }
    if (round % 2 == 1) REQUIRE(mirror.comes_to_equal(*client, 1 + random.below(300)));
  }
  CHECK(mirror.kinds.size() == 5);
  CHECK(mirror.kinds["reset"] == 1);
}

TEST_CASE("a feed tells a row's changes once and in order, across restarts") {
  TestServer server;
  server.connect()("CTABLE CREATE t HISTORY 3600");
  std::string token = "START";
  std::map<std::string, int64_t> counters;
  for (int round = 1; round <= 4; ++round) {
    std::vector<Client> writers;
    std::string requests;
    for (int i = 0; i < 500; ++i) requests += encode({"CINCRBY", "t", fmt::format("r{}", i % 5), "d:n", "1"});
    for (int i = 0; i < 3; ++i) writers.emplace_back(server.connect()).send(requests);
    Client reader = server.connect();
    if (round % 2 == 0) reader("BGSAVE");
    for (int told = 0; told < 1500;) {
      const Value page = reader.call({"CCHANGES", "t", token, "COUNT", "77", "BLOCK", "0"});
      token = page[0].text;
      for (const Value& event : page[1].elements) {
        if (event[2][0][2].text != std::to_string(++counters[event[1].text])) FAIL(event.str());
        ++told;
      }
    }
    server.stop(SIGKILL);
    server.start();
  }
  Client client = server.connect();
  CHECK(client("CVAL t r0 d:n") == R"("1200")");
  CHECK(events_since(client, "t", token).empty());
}

TEST_CASE("a token holds after a failover, unless the new primary never had its changes") {
  CAPTURE(seed(18));
  Random random(seed(18));
  TestServer first;
  const TestServer second(replica_of(first.port()));
  Client primary = first.connect();
  Client replica = second.connect();
  REQUIRE(catches_up(replica, primary));
  primary("CTABLE CREATE t HISTORY 3600");
  Mirror mirror(primary);
  write_at_random(primary, random);
  REQUIRE(mirror.comes_to_equal(primary, 100));
  write_at_random(primary, random);
  REQUIRE(catches_up(replica, primary));
  replica("SAVE");
  Mirror on_replica = mirror;
  CHECK(on_replica.comes_to_equal(replica, 100));

  REQUIRE(replica("REPLICAOF NO ONE") == "+OK");
  primary("CONFIG SET wait-for-replicas no");
  primary("CPUT t lost d:x 1");
  const std::string stranded = token_now(primary, "t");
  first.stop(SIGKILL);
  write_at_random(replica, random);
  CHECK(mirror.comes_to_equal(replica, 100));
  CHECK(mirror.kinds["reset"] == 0);
  CHECK(replica.call({"CCHANGES", "t", stranded}).text.starts_with("GONE "));
}

}  // namespace cellar::test
