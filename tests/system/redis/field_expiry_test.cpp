#include <csignal>

#include "engine/catalog/alterations.h"
#include "engine/catalog/background_jobs.h"
#include "tests/support/local_session.h"
#include "tests/support/manual_time.h"
#include "tests/support/replicas.h"
#include "tests/support/test.h"

// What a comparison with Redis cannot show of hash fields that expire: the passing of time.
namespace cellar::test {
namespace {

// Adds fields named by number to the hash h, which last that many milliseconds.
void add_expiring_fields(LocalSession& client, size_t count, int millis) {
  Request add = {"HSETEX", "h", "PX", std::to_string(millis), "FIELDS", std::to_string(count)};
  for (size_t i = 0; i < count; ++i) add.insert(add.end(), {std::to_string(i), "7"});
  REQUIRE(client.call(add).integer() == 1);
}

// Returns how many slices that took.
size_t expire_in_background(LocalSession& client) {
  Context context(client.server().engine());
  context.hold(GlobalLock::kShared);
  ActiveExpiry expiry;
  size_t slices = 1;
  while (!expiry.run_slice(context)) ++slices;
  return slices;
}

TEST_CASE("a field is there through its last millisecond, and then no command sees it, removed or not") {
  // Packed; a hash table; and more than a command removes in passing.
  const size_t count = GENERATE(10, 600, 2000);
  for (const auto& [command, reply] : {std::pair{"HGET h 9", "nil"},
                                       {"HMGET h 9 kept", R"([nil, "v"])"},
                                       {"HEXISTS h 9", "0"},
                                       {"HLEN h", "1"},
                                       {"HGETALL h", R"(["kept", "v"])"},
                                       {"HSCAN h 0 COUNT 9999", R"(["0", ["kept", "v"]])"},
                                       {"HRANDFIELD h", R"("kept")"},
                                       {"HRANDFIELD h -2", R"(["kept", "kept"])"},
                                       {"HTTL h FIELDS 1 9", "[-2]"},
                                       {"HPERSIST h FIELDS 1 9", "[-2]"},
                                       {"HEXPIRE h 100 FIELDS 1 9", "[-2]"},
                                       {"HGETDEL h FIELDS 1 9", "[nil]"},
                                       {"HGETEX h PERSIST FIELDS 1 9", "[nil]"},
                                       {"HSETEX h FXX FIELDS 1 9 v", "0"},
                                       {"HSET h 9 v", "1"},
                                       {"HSETNX h 9 v", "1"},
                                       {"HDEL h 9", "0"},
                                       {"HINCRBY h 9 1", "1"}}) {
    CAPTURE(count, command);
    ManualTime time;
    LocalSession client(time);
    client.server().engine().removes_expired = count != 10;  // as on a replica
    client("HSET h kept v");
    add_expiring_fields(client, count, 1500);
    time.advance(1500 * kMicrosPerMilli);
    CHECK(client("HGET h 9") == R"("7")");
    time.advance(kMicrosPerMilli);
    CHECK(client(command) == reply);
  }
}

TEST_CASE("HGETEX with PERSIST gives a small hash Redis's form for deadlines, and HPERSIST does not") {
  ManualTime time;
  LocalSession client(time);
  for (const char* command : {"HSET h f v", "HPERSIST h FIELDS 1 f"}) client(command);
  CHECK(client("OBJECT ENCODING h") == R"("listpack")");
  client("HGETEX h PERSIST FIELDS 1 f");
  CHECK(client("OBJECT ENCODING h") == R"("listpackex")");
}

TEST_CASE("expired fields go in the background, in slices, under whatever name their key has by then") {
  ManualTime time;
  LocalSession client(time);
  add_expiring_fields(client, 20'000, 10);
  for (const char* command : {"HPEXPIRE h 5000 FIELDS 1 0", "COPY h copied", "RENAME h moved"}) client(command);
  Engine& engine = client.server().engine();
  CHECK(info_field(client, "db0") == "keys=2,expires=0,avg_ttl=0,subexpiry=2");
  time.advance(11 * kMicrosPerMilli);
  CHECK(expire_in_background(client) > 2);
  CHECK(info_field(client, "expired_subkeys") == "39998");
  CHECK(engine.memory() < 20'000);
  CHECK(client("HPERSIST copied FIELDS 1 0") == "[1]");
  time.advance(5 * kMicrosPerSecond);
  expire_in_background(client);
  CHECK(client("KEYS *") == R"(["copied"])");
  CHECK(info_field(client, "db0") == "keys=1,expires=0,avg_ttl=0,subexpiry=0");
  client("DEL copied");
  CHECK(engine.memory() == 0);
}

TEST_CASE("a field that has expired stays so when the clock goes back, and one that is set afterwards lives") {
  const bool is_swept = GENERATE(false, true);
  ManualTime time;
  LocalSession client(time);
  for (const char* command :
       {"HSETEX h EX 10 FIELDS 1 old v", "HSETEX h EX 1000 FIELDS 1 kept v", "HSETEX all EX 10 FIELDS 1 old v"})
    client(command);
  const Timestamp start = time.wall();
  time.advance(100 * kMicrosPerSecond);
  {
    Context context(client.server().engine());
    context.hold(GlobalLock::kExclusive);
    time.advance(-100 * kMicrosPerSecond);
    return_clock(context, start);
    while (is_swept && !sweep_tables(context)) {
    }
  }
  CHECK(client("HSETEX h EX 10 FIELDS 1 new v") == "1");
  CHECK(client("HTTL h FIELDS 3 old kept new") == "[-2, 1000, 10]");
  CHECK(client("EXISTS all") == "0");
}

TEST_CASE("a field's expiry is published, reaches a replica, and lasts through a restart") {
  TestServer primary({"--notify-keyspace-events", "Khg"});
  const TestServer replica(replica_of(primary.port()));
  Client listener = primary.connect();
  Client writer = primary.connect();
  Client reader = replica.connect();
  REQUIRE(catches_up(reader, writer));
  listener("SUBSCRIBE __keyspace@0__:h");
  writer("HSETEX h PX 20 FIELDS 1 f v");
  for (const char* event : {"hset", "hexpire", "hexpired", "del"}) CHECK(listener.read()[2].text == event);
  REQUIRE(catches_up(reader, writer));
  CHECK(reader("DBSIZE") == "0");

  writer("HSETEX later PX 200 FIELDS 1 f v");
  REQUIRE(writer("SAVE") == "+OK");
  primary.stop(SIGKILL);
  primary.start();
  Client restarted = primary.connect();
  CHECK(eventually([&] { return restarted("DBSIZE") == "0"; }));
}

}  // namespace
}  // namespace cellar::test
