#include <deque>

#include "tests/support/keyspace.h"
#include "tests/system/data_tools/cellar.h"

namespace cellar::test {
namespace {

constexpr auto kSampleLibrary = "#!lua name=lib\nredis.register_function('answer', function() return 42 end)";

Request migrate_from(const TestServer& source, const Request& more = {}, std::string_view login = "") {
  Request command = {"migrate", "--from", fmt::format("redis://{}127.0.0.1:{}", login, source.port())};
  command.insert(command.end(), more.begin(), more.end());
  return command;
}

void give_source(Client& source, const Request& lines) {
  for (const std::string& line : lines) {
    CAPTURE(line);
    REQUIRE(!ask(source, line).is_error());
  }
}

bool has_left(Client& client, std::string_view command, int64_t seconds) {
  const Value reply = ask(client, command);
  const int64_t left = (reply.elements.empty() ? reply : reply[0]).integer();
  return left > seconds - 90 && left <= seconds + 1;
}

TEST_CASE("migrate copies every type, a stream's groups and the functions") {
  const TestServer redis({}, redis_program("redis-server"));
  Client source = redis.connect();
  pipeline(source, 1200, [](size_t i) { return fmt::format("RPUSH list {}", i); });
  pipeline(source, 1200, [](size_t i) { return fmt::format("ZADD zset {0}.1 {0}", i); });
  pipeline(source, 1200, [](size_t i) { return fmt::format("HSET hash f{0} {0}", i); });
  pipeline(source, 1200, [](size_t i) { return fmt::format("XADD stream {}-0 f v", i + 1); });
  give_source(source, {R"(SET "\x00" "\xff")",
                       "SADD set 1 2",
                       "PFADD hll a b",
                       "SETBIT bits 100 1",
                       "GEOADD geo 13.36 38.11 a",
                       "XGROUP CREATE stream g 0",
                       "XGROUP CREATE stream late $",
                       "XGROUP CREATECONSUMER stream g idle",
                       "XREADGROUP GROUP g ann COUNT 1100 STREAMS stream >",
                       "XACK stream g 7-0",
                       "XCLAIM stream g bob 0 20-0 IDLE 500000",
                       "XDEL stream 30-0 1200-0",
                       "XTRIM stream MINID 5",
                       "XADD emptied 5-5 f v",
                       "XGROUP CREATE emptied g 0",
                       "XREADGROUP GROUP g ann STREAMS emptied >",
                       "XTRIM emptied MAXLEN 0",
                       "XGROUP CREATE unused g $ MKSTREAM",
                       "SELECT 3",
                       "SET far away",
                       "SELECT 0"});
  source.call({"FUNCTION", "LOAD", kSampleLibrary});
  Cellar cellar;
  CHECK_THAT(cellar.ok(migrate_from(redis)).err, says("12 keys copied") && says("libraries copied: 1"));
  CHECK(key_difference(cellar.client, source).empty());
  CHECK(cellar.client("FCALL answer 0") == "42");
  for (const std::string key : {"stream", "emptied", "unused"}) {
    CAPTURE(key);
    for (const char* field : {"length", "entries-added", "max-deleted-entry-id", "recorded-first-entry-id"}) {
      CHECK(ask(cellar.client, "XINFO STREAM " + key).field(field).str() ==
            ask(source, "XINFO STREAM " + key).field(field).str());
    }
    for (const char* field : {"consumers", "pending", "entries-read"}) {
      CHECK(ask(cellar.client, "XINFO GROUPS " + key)[0].field(field).str() ==
            ask(source, "XINFO GROUPS " + key)[0].field(field).str());
    }
  }
  CHECK(ask(cellar.client, "XPENDING stream g IDLE 400000 - + 10").elements.size() == 1);
}

TEST_CASE("migrate keeps expiry, makes rows of hashes, and reports what is already there") {
  const TestServer redis({}, redis_program("redis-server"));
  Client source = redis.connect();
  give_source(source, {"SET brief 1 EX 1000", "SET taken new", "HSET user:1 name Ada token t code c",
                       "EXPIRE user:1 1000", "HSET hash a 1 b 2"});
  source.call({"FUNCTION", "LOAD", kSampleLibrary});
  const bool fields_expire = !redis_is_before(7, 4);
  if (fields_expire) {
    give_source(source, {"HEXPIRE user:1 100 FIELDS 1 token", "HEXPIRE user:1 5000 FIELDS 1 code",
                         "HEXPIRE hash 100 FIELDS 1 a"});
  }
  Cellar cellar;
  cellar.given({"SET taken old"});
  cellar.client.call({"FUNCTION", "LOAD", kSampleLibrary + std::string(" -- another")});
  CHECK_THAT(cellar.complaint(migrate_from(redis, {"--hashes", "user:*", "--into", "users"})),
             says("not copied: 'taken'") && says("not copied: library 'lib'") && says("2 keys copied"));
  CHECK(cellar.client("GET taken") == "\"old\"");

  cellar.ok(migrate_from(redis, {"--hashes", "user:*", "--into", "users", "--replace"}));
  CHECK(cellar.client("GET taken") == "\"new\"");
  CHECK(cellar.client("DBSIZE") == "3");
  CHECK(cellar.rows("users") == "user:1 d:code=c d:name=Ada d:token=t\n");
  CHECK(has_left(cellar.client, "TTL brief", 1000));
  CHECK(has_left(cellar.client, "CTTL users user:1 d:name", 1000));
  CHECK(has_left(cellar.client, "CTTL users user:1 d:code", 1000));
  CHECK(has_left(cellar.client, "CTTL users user:1 d:token", fields_expire ? 100 : 1000));
  CHECK(has_left(cellar.client, "HTTL hash FIELDS 1 a", 100) == fields_expire);
  CHECK(cellar.client("HTTL hash FIELDS 1 b") == "[-1]");
}

// Cellar is the source here, since its fields can expire whichever Redis is installed.
TEST_CASE("migrate never makes an expiring field permanent, and reports functions that it may not read") {
  Cellar source;
  source.given({"HSETEX hash EX 1000 FIELDS 1 a 1", "ACL SETUSER few on >pw ~* +@read +@connection +info -hpttl",
                "ACL SETUSER narrow on >pw ~hash +@read +@connection +info +function|list"});
  source.client.call({"FUNCTION", "LOAD", kSampleLibrary});
  Cellar cellar;
  CHECK_THAT(cellar.complaint(migrate_from(source.server, {}, "few:pw@")),
             says("'hash' in database 0: the source replied: NOPERM") && says("not copied: the function libraries"));
  CHECK(cellar.client("DBSIZE") == "0");
  cellar.ok(migrate_from(source.server, {}, "narrow:pw@"));
  CHECK(has_left(cellar.client, "HTTL hash FIELDS 1 a", 1000));

  // Some of these expire between the read of their values and that of their times.
  pipeline(source.client, 3000,
           [](size_t i) { return fmt::format("HSETEX h{} PX {} FIELDS 1 f{} 1", i % 5, 1 + i / 4, i); });
  cellar.ok(migrate_from(source.server, {"--replace"}));
  CHECK(eventually([&] { return cellar.client("EXISTS h0 h1 h2 h3 h4") == "0"; }));
}

TEST_CASE("migrate writes nothing if the target lacks a database") {
  Cellar source;
  source.given({"SET near 1", "SELECT 5", "SET far 1"});
  Cellar cellar({"--databases", "2"});
  CHECK_THAT(cellar.complaint(migrate_from(source.server)), says("database 5 cannot be copied"));
  CHECK(cellar.client("DBSIZE") == "0");
}

TEST_CASE("migrate copies every shard of a cluster, but not while slots are missing or moving") {
  std::deque<TestServer> nodes;
  std::deque<Client> clients;
  const std::string bus_ports[] = {std::to_string(free_port()), std::to_string(free_port())};
  for (const std::string& bus : bus_ports) {
    nodes.emplace_back(Request{"--cluster-enabled", "yes", "--cluster-port", bus}, redis_program("redis-server"));
    clients.push_back(nodes.back().connect());
  }
  Cellar cellar;
  give_source(clients[0], {"CLUSTER ADDSLOTSRANGE 0 8000"});
  CHECK_THAT(cellar.complaint(migrate_from(nodes[0])), says("only 8001 of the cluster's 16384 slots"));
  give_source(clients[1], {"CLUSTER ADDSLOTSRANGE 8001 16383",
                           fmt::format("CLUSTER MEET 127.0.0.1 {} {}", nodes[0].port(), bus_ports[0])});
  const bool fields_expire = !redis_is_before(7, 4);
  for (Client& node : clients) {
    REQUIRE(eventually([&] { return contains(node("CLUSTER INFO"), "cluster_state:ok"); }));
    node.call({"FUNCTION", "LOAD", kSampleLibrary});
    // The node that does not have a key refuses it.
    for (int i = 0; i < 50; ++i) node(fmt::format("HSET h{} a 1", i));
    for (int i = 0; i < 50 && fields_expire; ++i) node(fmt::format("HEXPIRE h{} 1000 FIELDS 1 a", i));
  }
  REQUIRE(clients[0]("DBSIZE") != "50");

  give_source(clients[1], {"CLUSTER SETSLOT 9000 MIGRATING " + ask(clients[0], "CLUSTER MYID").text,
                           "ACL SETUSER few on >pw ~* +@all -cluster"});
  CHECK_THAT(cellar.complaint(migrate_from(nodes[0])), says("moving slots"));
  CHECK_THAT(cellar.complaint(migrate_from(nodes[1], {}, "few:pw@")), says("the source is a cluster"));
  CHECK(cellar.client("DBSIZE") == "0");
  give_source(clients[1], {"CLUSTER SETSLOT 9000 STABLE"});
  CHECK_THAT(cellar.ok(migrate_from(nodes[0])).err, says("50 keys copied") && says("libraries copied: 1"));
  for (int i = 0; i < 50; ++i)
    CHECK(has_left(cellar.client, fmt::format("HTTL h{} FIELDS 1 a", i), 1000) == fields_expire);
}

}  // namespace
}  // namespace cellar::test
