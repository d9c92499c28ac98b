// What commands lock. The test plays another thread, so a command that asked for more would never end.
#include "engine/core/bucket_lock.h"
#include "tests/unit/server/slices/two_clients.h"

namespace cellar::test {
namespace {

std::string transact(Commander& client, const Request& commands) {
  client("MULTI");
  for (const std::string& command : commands) client(command);
  return client("EXEC");
}

TEST_CASE("reads of a table share its buckets with another reader") {
  TwoClients clients;
  clients.fill(100, "f:v", [](size_t /*row*/) { return "1"; });
  Context other(clients.engine());
  other.hold(GlobalLock::kShared);
  BucketReadLock lock(other);
  for (Bucket& bucket : clients.engine().find("t")->buckets()) lock.add({{&bucket}}, BucketReadLock::kWalk);

  CHECK(clients.other("CVAL t r1 f:v") == R"("1")");
  CHECK(clients.run("CMGET t 3 r1 r2 missing")[1][0][2].text == "1");
  CHECK(clients.run("CSCAN t COUNT 1000")[1].elements.size() == 100);
  CHECK(clients.other("CCOUNT t WHERE f:v NUM GT 0") == "100");
  CHECK(clients.other("CAGG t ROWS") == "[[100]]");
  CHECK(clients.run("CTABLE COLUMNS t")[0][1].integer() == 100);
}

TEST_CASE("a transaction locks only the buckets that it names") {
  TwoClients clients;
  clients.run("CPUT t row f:v 1");
  clients.run("WATCH watched");
  Context other(clients.engine());
  other.hold(GlobalLock::kShared);
  const Table& database = clients.engine().database(0);
  const Table& table = *clients.engine().find("t");
  std::vector<Bucket*> rest;
  for (uint32_t number = 0; number < table.bucket_count(); ++number) {
    if (number != table.locate("row").bucket) rest.push_back(&table.bucket(number));
  }
  for (Bucket& bucket : database.buckets()) {
    if (bucket.number != database.locate("key").bucket && bucket.number != database.locate("watched").bucket) {
      rest.push_back(&bucket);
    }
  }
  const BucketLock lock(other, rest);
  CHECK(transact(clients.other, {"INCR key", "CINCRBY t row f:v 5", "CVAL t row f:v", "DEL key"}) ==
        R"([1, 6, "6", 1])");
}

TEST_CASE("a transaction that needs more than it names still runs") {
  TwoClients clients;
  clients.run("MSET a 1 weight1 5");
  clients.run("RPUSH list 1");
  CHECK(transact(clients.other, {"CINCRBY t row f:v 1"}) == "[1]");
  CHECK(transact(clients.other, {"CINCRBY t row g:v 2"}) == "[2]");
  CHECK(transact(clients.other, {"CINCRBY t http://example.com/ g:v 3 URL"}) == "[3]");
  CHECK(transact(clients.other, {"SORT list GET weight*", "COPY a b DB 1", "MOVE a 1"}) == R"([["5"], 1, 1])");
  CHECK(transact(clients.other, {"SELECT 1", "EXISTS a b"}) == "[+OK, 2]");

  clients.run("WATCH t");
  clients.slow("CPUT t another f:v 1");
  CHECK(transact(clients.other, {"SET a 2"}) == "nil");
}

TEST_CASE("a transaction finishes the changes to a large row that would take slices") {
  TwoClients clients;
  constexpr int64_t kColumns = 70'000;
  clients.fill_row("big", kColumns, "v");
  CHECK(transact(clients.other, {"CEXPIRE t big FAMILY f EX 100", "CEXPIRE t big f:100000 EX 1"}) == "[70000, 1]");
  clients.time.advance(2 * kMicrosPerSecond);
  CHECK(transact(clients.other, {"CDEL t big ALL", "CGET t big"}) == "[69999, []]");
}

TEST_CASE("a large result in a transaction counts on what can be evicted") {
  TwoClients clients;
  clients.run("SETRANGE old 3000000 x");
  clients.engine().max_memory = clients.engine().memory() + limits::kMiB;
  clients.engine().eviction_policy = EvictionPolicy::kVolatileLru;
  CHECK(transact(clients.other, {"SETRANGE new 2000000 x"}).starts_with("[-OOM"));
  clients.run("EXPIRE old 100");
  CHECK(transact(clients.other, {"SETRANGE new 2000000 x"}) == "[2000001]");
}

}  // namespace
}  // namespace cellar::test
