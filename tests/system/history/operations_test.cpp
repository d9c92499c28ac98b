#include <sys/socket.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "tests/system/history/tables.h"

namespace cellar::test {
namespace {

constexpr int64_t kAccounts = 6000;

void open_accounts(Client& client) {
  client("CTABLE CREATE bank FAMILY d VERSIONS 1");
  client("CINDEX CREATE bank d:balance NUM");
  pipeline(client, kAccounts, [](size_t i) { return fmt::format("CPUT bank {}|{} d:balance 100", i % 40, i); });
}

// The rows, and the sum of their balances.
std::pair<size_t, int64_t> audit(Commander& server, const std::string& table, const Request& clauses = {}) {
  std::pair<size_t, int64_t> found;
  std::string cursor = "0";
  do {
    Request scan = {"CSCAN", table, "COUNT", "2000", "CURSOR", cursor};
    scan.insert(scan.end(), clauses.begin(), clauses.end());
    const Value page = server.call(scan);
    for (const Value& row : page[1].elements) found = {found.first + 1, found.second + std::stoll(row[1][0][2].text)};
    cursor = page[0].text;
  } while (cursor != "0");
  return found;
}

constexpr std::pair<size_t, int64_t> kBalanced = {kAccounts, 100 * kAccounts};

// Moves money between accounts, and counts its transfers in another row's cell, until it goes.
class Teller {
 public:
  explicit Teller(const TestServer& server) : thread_([this, port = server.port()] { work(Client(port)); }) {
    eventually([&] { return transfers > 0; });
  }
  ~Teller() {
    stopping_ = true;
    thread_.join();
  }

  std::atomic<size_t> transfers = 0;

 private:
  void work(Client client) {
    Random random(seed(20));
    while (!stopping_) {
      pipeline(client, 40, [&](size_t i) {
        const size_t account = random.below(kAccounts);
        return i % 4 == 0 ? std::string("MULTI")
               : i % 4 == 3
                   ? std::string("EXEC")
                   : fmt::format("CINCRBY bank {}|{} d:balance {}", account % 40, account, i % 4 == 1 ? 7 : -7);
      });
      transfers += 10;
    }
  }

  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace

TEST_CASE("a copy made during transfers adds up, on a replica and after a crash too") {
  TestServer server;
  const TestServer follower(replica_of(server.port()));
  Client client = server.connect();
  Client replica = follower.connect();
  open_accounts(client);
  {
    const Teller teller(server);
    CHECK(client("CTABLE COPY bank one") == "+OK");
    CHECK(client("CTABLE COPY bank two BUCKETS 5 SALT FIELDS 1 |") == "+OK");
  }
  CHECK(audit(client, "one") == kBalanced);
  CHECK(audit(client, "two", {"BY", "d:balance"}) == kBalanced);
  CHECK(becomes_equal(replica, client));
  const std::string before = everything_in(client);
  server.stop(SIGKILL);
  server.start();
  Client again = server.connect();
  CHECK((everything_in(again) == before));
}

TEST_CASE("a change of salt during transfers loses nothing, and open cursors go on") {
  TestServer server;
  const TestServer follower(replica_of(server.port()));
  Client client = server.connect();
  Client replica = follower.connect();
  open_accounts(client);
  std::vector<std::string> keys;
  std::string cursor = "0";
  {
    const Teller teller(server);
    for (const char* layout : {"SALT FIELDS 1 |", "BUCKETS 64", "BUCKETS 3 SALT ROW", "SALT PREFIX 1 BUCKETS 9"}) {
      const Value page = client.call({"CSCAN", "bank", "KEYSONLY", "COUNT", "1500", "CURSOR", cursor});
      cursor = page[0].text;
      for (const Value& key : page[1].elements) keys.push_back(key.text);
      REQUIRE(client(fmt::format("CTABLE ALTER bank {}", layout)) == "+OK");
    }
  }
  CHECK(std::ssize(keys) == kAccounts);
  CHECK(std::adjacent_find(keys.begin(), keys.end(), std::greater_equal()) == keys.end());
  CHECK(audit(client, "bank") == kBalanced);
  CHECK(audit(client, "bank", {"BY", "d:balance"}) == kBalanced);
  CHECK(ask(client, "CTABLE BUCKETS bank").elements.size() == 9);
  CHECK(ask(client, "CCOUNT bank PREFIX 7").integer() == kAccounts / 40);
  CHECK(becomes_equal(replica, client));
  const std::string before = everything_in(client);
  server.stop(SIGKILL);
  server.start();
  Client again = server.connect();
  CHECK((everything_in(again) == before));
}

TEST_CASE("counts and deletes that run beside a change of salt meet each row once") {
  const TestServer server;
  Client client = server.connect();
  Client changer = server.connect();
  open_accounts(client);
  std::string alterations;
  for (int i = 0; i < 6; ++i) alterations += encode(split(fmt::format("CTABLE ALTER bank BUCKETS {}", 5 + 7 * i)));
  changer.send(alterations);
  for (int i = 0; i < 20; ++i) {
    CHECK(ask(client, "CCOUNT bank WHERE d:balance EQ 100").integer() == kAccounts - i * kAccounts / 40);
    CHECK(ask(client, fmt::format("CDELRANGE bank PREFIX {}|", i)).integer() == kAccounts / 40);
  }
  for (int i = 0; i < 6; ++i) CHECK(changer.read().str() == "+OK");
}

TEST_CASE("a CDELRANGE whose table is renamed under it passes over no wide row") {
  const TestServer server;
  Client client = server.connect();
  Client eraser = server.connect();
  for (const char* row : {"w1", "w2", "w3"}) {
    Request put = {"CPUT", "t", row};
    for (int i = 0; i < 10'000; ++i) put.insert(put.end(), {fmt::format("d:{}", i), "v"});
    client.call(put);
    client(fmt::format("CPUT t {} d:z old TS 1", row));
  }
  eraser.send(encode(split("CDELRANGE t PREFIX w UNTIL 2")));
  while (contains(ask(client, "INFO tablestats").text, "scans=0")) {
  }
  client("CTABLE RENAME t new");
  CHECK(eraser.read().integer() == 3);
}

TEST_CASE("a wide row that moves while it expires still loses all its cells") {
  const TestServer server;
  Client client = server.connect();
  Request put = {"CPUT", "t", "wide"};
  for (int i = 0; i < 20'000; ++i) put.insert(put.end(), {fmt::format("d:{}", i), "v"});
  put.insert(put.end(), {"PX", "100"});
  client.call(put);
  const auto cells = [&] { return ask(client, "CTABLE INFO t").field("cells").integer(); };
  for (int buckets = 0; cells() == 20'000; ++buckets)
    client(fmt::format("CTABLE ALTER t BUCKETS {}", 2 + buckets % 200));
  for (const char* layout : {"BUCKETS 256", "BUCKETS 1"}) client(fmt::format("CTABLE ALTER t {}", layout));
  CHECK(eventually([&] { return cells() == 0; }));
}

TEST_CASE("a client that has closed its side still gets the replies that other threads work out") {
  const TestServer server;
  Client client = server.connect();
  client("CTABLE CREATE t HISTORY 600");
  client("CPUT t a d:x 1");
  client.send("CTABLE COPY t copy\r\nCTABLE RENAME t new\r\nCCHANGES t START\r\n");
  shutdown(client.descriptor(), SHUT_WR);
  CHECK(client.read().str() == "+OK");
  CHECK(client.read().str() == "+OK");
  CHECK(client.read()[1].elements.size() == 2);
}

TEST_CASE("a copy that CLIENT PAUSE stops holds up no snapshot, and is made afterwards") {
  const TestServer server;
  Client client = server.connect();
  Client copier = server.connect();
  open_accounts(client);
  copier.send(encode(split("CTABLE COPY bank copy")));
  const std::string memory = info_field(client, "used_memory");
  while (info_field(client, "used_memory") == memory && client("CTABLE LIST") == R"(["bank"])") {
  }
  client("CLIENT PAUSE 600000 WRITE");
  CHECK(client("SAVE") == "+OK");
  client("CLIENT UNPAUSE");
  CHECK(copier.read().str() == "+OK");
  CHECK(audit(client, "copy", {"BY", "d:balance"}) == kBalanced);
}

TEST_CASE("a replica whose primary dies during a copy never shows it, and drops it once promoted") {
  TestServer server;
  const TestServer follower(replica_of(server.port()));
  Client client = server.connect();
  Client replica = follower.connect();
  open_accounts(client);
  REQUIRE(catches_up(replica, client));
  const int64_t offset = std::stoll(info_field(replica, "slave_repl_offset"));
  const int64_t memory = std::stoll(info_field(replica, "used_memory"));
  client.send(encode(split("CTABLE COPY bank copy")));
  while (std::stoll(info_field(replica, "slave_repl_offset")) == offset) {
  }
  server.stop(SIGKILL);
  replica("REPLICAOF NO ONE");
  server.start();
  Client restarted = server.connect();
  for (Client* survivor : {&replica, &restarted}) {
    if ((*survivor)("CTABLE LIST") != R"(["bank"])") {
      CHECK(audit(*survivor, "copy") == kBalanced);
      (*survivor)("CTABLE DROP copy");
    }
    CHECK((*survivor)("CTABLE LIST") == R"(["bank"])");
    CHECK(eventually([&] { return std::stoll(info_field(*survivor, "used_memory")) < memory + 50'000; }));
  }
}

TEST_CASE("table operations that cannot be done are refused, and change nothing") {
  const TestServer server;
  Client client = server.connect();
  open_accounts(client);
  client("CPUT small a d:x 1");
  const std::string before = everything_in(client);
  const std::pair<const char*, const char*> refusals[] = {
      {"CTABLE RENAME bank small", "REPLACE"},      {"CTABLE RENAME bank bank REPLACE", "differ"},
      {"CTABLE RENAME none x", "no such table"},    {"CTABLE RENAME bank \"a b\"", "name"},
      {"CTABLE RENAME bank x NOW", "only REPLACE"}, {"CTABLE COPY bank small", "exists"},
      {"CTABLE COPY none x", "no such table"},      {"CTABLE COPY bank x BUCKETS 0", "BUCKETS"},
      {"CTABLE COPY bank x STRICT yes", "STRICT"},  {"CTABLE COPY bank #1", "name"},
      {"CTABLE HOTROWS none", "no such table"},     {"CTABLE HOTROWS bank COUNT 0", "COUNT"},
      {"CTABLE ALTER bank BUCKETS 257", "BUCKETS"}, {"CDUMP bank 5", "offset 0"}};
  for (const auto& [line, cause] : refusals) {
    CAPTURE(line);
    const Value reply = ask(client, line);
    CHECK(reply.is_error());
    CHECK_THAT(reply.text, says(cause));
  }
  client(fmt::format("CONFIG SET maxmemory {}", std::stoll(info_field(client, "used_memory")) + 20'000));
  CHECK(client("CTABLE COPY bank x").starts_with("-OOM"));
  CHECK((everything_in(client) == before));
}

TEST_CASE("a transaction may copy a table and swap it in") {
  const TestServer server;
  Client client = server.connect();
  client("CPUT t a d:x 1");
  for (const char* line :
       {"MULTI", "CTABLE COPY t backup BUCKETS 2", "CPUT t a d:x 2", "CTABLE RENAME t old", "CTABLE RENAME backup t",
        "CTABLE ALTER old SALT PREFIX 1", "CVAL t a d:x", "CVAL old a d:x"}) {
    client(line);
  }
  const Value replies = ask(client, "EXEC");
  CHECK(replies[5].text == "1");
  CHECK(replies[6].text == "2");
}

TEST_CASE("ACLs cover both names of a copy or a rename, and what is as good as a drop") {
  const TestServer server;
  Client admin = server.connect();
  admin("ACL SETUSER ann on nopass ~ann.* %R~shared %W~inbox +@all -ctable|drop");
  for (const char* table : {"ann.a", "ann.b", "shared", "secret"}) {
    admin(fmt::format("CTABLE CREATE {} HISTORY 600", table));
    admin(fmt::format("CPUT {} a d:x 1", table));
  }
  Client ann = server.connect();
  ann("AUTH ann any");
  const std::string since = ask(admin, "CTABLE INFO secret").field("history_since").str();
  for (const std::string& line : std::vector<std::string>{
           "CTABLE COPY secret ann.c", "CTABLE COPY ann.a theirs", "CTABLE COPY inbox ann.c",
           "CTABLE RENAME shared ann.c", "CTABLE RENAME ann.a theirs", "CTABLE RENAME ann.a ann.b REPLACE",
           "CTABLE COPY ann.a ann.c ASOF " + since, "CTABLE ALTER ann.a HISTORY 599", "CCHANGES secret START",
           "CDUMP secret 0", "CTABLE HOTROWS secret"}) {
    CAPTURE(line);
    CHECK(ann(line).starts_with("-NOPERM"));
  }
  for (const char* line : {"CTABLE COPY shared ann.c", "CTABLE RENAME ann.c ann.d", "CTABLE ALTER ann.a HISTORY 601",
                           "CCHANGES shared START", "CDUMP shared 0"}) {
    CAPTURE(line);
    CHECK_FALSE(ask(ann, line).is_error());
  }
  const std::string stats = ask(ann, "INFO tablestats").text;
  CHECK_THAT(stats, says("shared:rows=1,"));
  CHECK_FALSE(contains(stats, "secret"));

  // A right that is taken away while a reader waits.
  ann.send(encode(split("CCHANGES shared NOW BLOCK 0")));
  admin("ACL SETUSER ann resetkeys");
  admin("CPUT shared b d:x 1");
  CHECK(ann.read().text.starts_with("NOPERM"));
}

TEST_CASE("shortening the history that another table has left under a name needs the right to drop") {
  const TestServer server;
  Client client = server.connect();
  client("ACL SETUSER ann on nopass ~* +@all -ctable|drop");
  client("AUTH ann any");
  client("CTABLE CREATE t HISTORY 600");
  client("CTABLE CREATE brief HISTORY 1");
  REQUIRE(client("CTABLE RENAME t away") == "+OK");
  CHECK(client("CTABLE CREATE t HISTORY 1").starts_with("-NOPERM"));
  CHECK(client("CTABLE RENAME brief t").starts_with("-NOPERM"));
  CHECK(client("CTABLE CREATE t") == "+OK");
  CHECK(client("CTABLE ALTER t HISTORY 1").starts_with("-NOPERM"));
  CHECK(client("CTABLE ALTER t HISTORY 600") == "+OK");
}

TEST_CASE("HOTROWS finds the busiest rows, and tablestats counts all use") {
  const TestServer server;
  Client client = server.connect();
  pipeline(client, 20'000, [](size_t i) {
    return i % 2 == 0   ? std::string("CGET t read")
           : i % 4 == 1 ? std::string("CINCRBY t written d:n 1")
                        : fmt::format("CPUT t r{} d:x 1", i);
  });
  const Value hot = ask(client, "CTABLE HOTROWS t COUNT 2");
  REQUIRE(hot.elements.size() == 2);
  CHECK(hot[0][0].text == "read");
  CHECK(hot[0][1].integer() == Approx(10'000).epsilon(0.4));
  CHECK(hot[0][2].integer() == 0);
  CHECK(hot[1][0].text == "written");
  CHECK(hot[1][2].integer() == Approx(5000).epsilon(0.4));
  client("CSCAN t COUNT 1");
  const std::string stats = ask(client, "INFO tablestats").text;
  CHECK_THAT(stats, says("t:rows=5001,"));
  CHECK_THAT(stats, says(",writes=10000,scans=1"));
}

}  // namespace cellar::test
