#include <csignal>
#include <thread>

#include "persistence/rdb/payload.h"
#include "tests/support/keyspace.h"

// DUMP, RESTORE, MIGRATE and redis-cli --rdb, with real servers at the other end.
namespace cellar::test {
namespace {

using namespace std::string_literals;

void restore_all(Client& from, Client& to) {
  for (const char* database : {"15", "0"}) {
    for (Client* client : {&from, &to}) client->call({"SELECT", database});
    for (const Value& key : ask(from, "KEYS *").elements) {
      const std::string deadline = std::to_string(std::max<int64_t>(from.call({"PEXPIRETIME", key.text}).integer(), 0));
      CAPTURE(key.text);
      CHECK(to.call({"RESTORE", key.text, deadline, from.call({"DUMP", key.text}).text, "ABSTTL"}).str() == "+OK");
    }
  }
}

// Each is past the size at which a snapshot saves it in parts.
void write_large_keys(Client& client) {
  constexpr size_t kElements = 3000;
  const std::string filler(50, 'x');
  for (const char* pattern : {"RPUSH long-list {0}{1}", "SADD long-set {0}{1}", "HSET long-hash {0} {1}",
                              "ZADD long-zset {0} {0}{1}", "XADD long-stream {0}-1 field {1}", "APPEND long {0}{1}"}) {
    pipeline(client, kElements, [&](size_t i) { return fmt::format(fmt::runtime(pattern), i, filler); });
  }
  client("XGROUP CREATE long-stream all 0");
  client("XREADGROUP GROUP all one COUNT 500 STREAMS long-stream >");
  client("PEXPIREAT long-hash 9000000000000");
}

void exchange_payloads(const std::string& peer_program, const std::string& target, bool is_recent) {
  const TestServer cellar({"--rdb-target", target});
  const TestServer peer({"--save", "", "--sanitize-dump-payload", "yes"}, peer_program);
  Client ours = cellar.connect();
  Client theirs = peer.connect();
  for (const auto& [from, to] : {std::pair(&theirs, &ours), std::pair(&ours, &theirs)}) {
    for (Client* client : {from, to}) (*client)("FLUSHALL");
    write_sample_keys(*from, is_recent);
    write_large_keys(*from);
    // Servers disagree on the bytes that follow an element of just this size.
    from->call({"XADD", "disputed", "1-1", "a", std::string(16378, 'x')});
    restore_all(*from, *to);
    CHECK_THAT(key_difference(*to, *from), is_none());
    CHECK((*to)("XINFO GROUPS stream") == (*from)("XINFO GROUPS stream"));
    CHECK((*to)("XTRIM long-stream MAXLEN ~ 1234") == (*from)("XTRIM long-stream MAXLEN ~ 1234"));
  }
}

std::string sealed(std::string_view body) {
  rdb::Output out({});
  out.bytes().append(body);
  return std::string(rdb::Payload::seal(out));
}

// A Redis that has loaded what redis-cli fetches from the server.
void load_fetched(const TestServer& cellar, TestServer& peer, const std::string& flag = "--rdb") {
  peer.stop(SIGKILL);
  const Finished fetched =
      run({redis_program("redis-cli"), "-p", std::to_string(cellar.port()), flag, peer.dir() + "/dump.rdb"});
  INFO(fetched.err);
  REQUIRE(fetched.status == 0);
  peer.start();
}

TEST_CASE("payloads of every type and encoding pass between Cellar and Redis") {
  exchange_payloads(redis_program("redis-server"), redis_is_before(8, 8) ? "redis-7.0" : "auto",
                    !redis_is_before(7, 4));
}

TEST_CASE("payloads pass between Cellar and the installed Redis") {
  exchange_payloads("redis-server", "redis-7.0", false);
}

TEST_CASE("payloads pass between Cellar and Valkey") {
  if (const auto valkey = valkey_server()) exchange_payloads(*valkey, "valkey", true);
}

TEST_CASE("RESTORE and MIGRATE answer as Redis does") {
  const TestServer cellar;
  const TestServer redis({"--save", ""}, redis_program("redis-server"));
  Client ours = cellar.connect();
  Client theirs = redis.connect();
  const std::string nobody = std::to_string(free_port());
  for (const std::string_view line : {
           "RESTORE k 0 PAYLOAD",
           "RESTORE k 0 PAYLOAD",
           "RESTORE k -1 PAYLOAD",
           "RESTORE k 0 PAYLOAD REPLACE",
           "RESTORE j -1 PAYLOAD",
           "RESTORE j x PAYLOAD",
           "RESTORE j 0 PAYLOAD IDLETIME -1",
           "RESTORE j 0 PAYLOAD FREQ 256",
           "RESTORE j 0 PAYLOAD FREQ 1 IDLETIME 1",
           "RESTORE j 0 PAYLOAD IDLETIME",
           "RESTORE j 0 short",
           "RESTORE j 0 \"\\x00\\x01v\\x0a\\x00checksum\"",
           "RESTORE j 1000000 PAYLOAD",
           "TTL j",
           "RESTORE j 9000000000000 PAYLOAD ABSTTL REPLACE",
           "PEXPIRETIME j",
           "RESTORE j 1 PAYLOAD ABSTTL REPLACE",
           "EXISTS j",
           "RESTORE-ASKING j 0 PAYLOAD",
           "GET j",
           "DUMP none",
           "MIGRATE 127.0.0.1 NOBODY none 0 100",
           "MIGRATE 127.0.0.1 NOBODY k 0 100",
           "MIGRATE 127.0.0.1 NOBODY k x 100",
           "MIGRATE 127.0.0.1 NOBODY k 0 100 KEYS a",
           "MIGRATE 127.0.0.1 NOBODY k 0 100 AUTH2 a",
           "EXISTS k",
           "COMMAND GETKEYS MIGRATE h 1 k 0 0 COPY",
           "COMMAND GETKEYS MIGRATE h 1 \"\" 0 0 AUTH KEYS KEYS a b",
           "REPLCONF a",
           "REPLCONF a b",
           "REPLCONF rdb-only 2",
           "REPLCONF rdb-filter-only x",
           "REPLCONF capa eof",
       }) {
    Request request = split(line);
    std::replace(request.begin(), request.end(), "PAYLOAD"s, sealed("\0\1v"s));
    std::replace(request.begin(), request.end(), "NOBODY"s, nobody);
    CAPTURE(line);
    CHECK(ours.call(request).raw == theirs.call(request).raw);
  }

  CHECK(ours.call({"RESTORE", "idle", "0", sealed("\0\1v"s), "IDLETIME", "1000"}).str() == "+OK");
  CHECK(ask(ours, "OBJECT IDLETIME idle").integer() / 100 == 10);
  ours("CONFIG SET maxmemory-policy allkeys-lfu");
  CHECK(ours.call({"RESTORE", "often", "0", sealed("\0\1v"s), "FREQ", "100"}).str() == "+OK");
  CHECK(ours("OBJECT FREQ often") == "100");
}

TEST_CASE("RESTORE reads the encodings of Redis 2, and refuses what no Redis could have written") {
  const TestServer cellar;
  Client client = cellar.connect();
  const auto restore = [&](const std::string& body) {
    return client.call({"RESTORE", "k", "0", sealed(body), "REPLACE"}).str();
  };
  CHECK(restore("\x09\x0d\x02\1a\2\1xy!\1b\0\0\xff"s) == "+OK");
  CHECK(client("HGETALL k") == R"(["a", "xy", "b", ""])");
  CHECK(restore("\x03\2\1a\0031.5\1b\xff"s) == "+OK");
  CHECK(client("ZRANGE k 0 -1 WITHSCORES") == R"(["b", "-inf", "a", "1.5"])");
  CHECK(restore("\x0a\x10\x10\0\0\0\x0d\0\0\0\2\0\0\1a\3\xf8\xff"s) == "+OK");
  CHECK(client("LRANGE k 0 -1") == R"(["a", "7"])");

  for (const std::string& body : {
           ""s,                                          // no type
           "\x08\1v"s,                                   // an unknown one
           "\0\5v"s,                                     // a string that is cut short
           "\0\xc3\2\x80\x7f\xff\xff\xff\0v"s,           // 2 GiB from two bytes
           "\x01\x81\xff\xff\xff\xff\xff\xff\xff\xff"s,  // endless elements
           "\x02\0"s,                                    // an empty set
           "\x02\2\1a\1a"s,                              // a member twice
           "\x04\2\1a\1b\1a\1c"s,                        // a field twice
           "\x05\1\1a\0\0\0\0\0\0\xf8\x7f"s,             // a score that is NaN
           "\x10\x0a\x0a\0\0\0\1\0\x81"
           "a\2\xff"s,                     // a field with no value
           "\x0b\x0a\3\0\0\0\1\0\0\0ab"s,  // integers of three bytes
       }) {
    CAPTURE(printable(body));
    CHECK(restore(body) == "-ERR Bad data format");
  }
  CHECK(restore("\x07\x81\x45\xe2\x52\x38\xdf\x91\x2c\x03"s) ==
        "-ERR Bad data format: it is of the module type ReJSON-RL, which Cellar lacks");
  CHECK(client("LLEN k") == "2");
}

TEST_CASE("a restored key wakes those who wait for it, and outlasts a crash") {
  TestServer cellar;
  Client waiting = cellar.connect();
  waiting.send(encode(split("BLPOP k 0")));
  Client client = cellar.connect();
  REQUIRE(eventually([&] { return contains(ask(client, "INFO clients").text, "blocked_clients:1"); }));
  CHECK(client.call({"RESTORE", "k", "9000000000000", sealed("\x01\2\1a\1b"s), "ABSTTL"}).str() == "+OK");
  CHECK(waiting.read().str() == R"(["k", "a"])");
  cellar.stop(SIGKILL);
  cellar.start();
  CHECK(cellar.connect()("LRANGE k 0 -1") == R"(["b"])");
  CHECK(cellar.connect()("PEXPIRETIME k") == "9000000000000");
}

TEST_CASE("a group's count of entries read that has wrapped around outlasts a payload and a crash") {
  TestServer cellar;
  Client client = cellar.connect();
  for (const char* line : {"XGROUP CREATE s g 0 MKSTREAM", "XSETID s 1-0 ENTRIESADDED 9223372036854775807",
                           "XADD s 2-0 a b", "XREADGROUP GROUP g c STREAMS s >"}) {
    client(line);
  }
  CHECK(client.call({"RESTORE", "copy", "0", ask(client, "DUMP s").text}).str() == "+OK");
  cellar.stop(SIGKILL);
  cellar.start();
  Client restarted = cellar.connect();
  for (const char* key : {"s", "copy"}) {
    CHECK(restarted.call({"XINFO", "GROUPS", key})[0].field("entries-read").integer() == INT64_MIN);
  }
}

TEST_CASE("MIGRATE moves keys to a Redis and back, and keeps those that do not arrive") {
  const TestServer cellar;
  const TestServer redis({"--save", ""}, redis_program("redis-server"));
  Client ours = cellar.connect();
  Client theirs = redis.connect();
  theirs("ACL SETUSER mover on >secret ~* +@all");
  const std::string there = fmt::format("MIGRATE 127.0.0.1 {} ", redis.port());
  ours("MSET a 1 b 2 c 3");
  ours("RPUSH list x y");
  ours("EXPIRE list 1000");
  theirs("SELECT 3");
  theirs("SET b theirs");

  CHECK_THAT(ours(there + "a 3 5000 AUTH2 mover wrong"), says("Target instance replied with error: WRONGPASS"));
  CHECK(ours(there + "a 99 5000") == "-ERR Target instance replied with error: ERR DB index is out of range");
  CHECK(ours(there + "\"\" 3 5000 AUTH2 mover secret KEYS a b none list") ==
        "-ERR Target instance replied with error: BUSYKEY Target key name already exists.");
  CHECK(ours("EXISTS a list") == "0");
  CHECK(ours("GET b") == "\"2\"");
  CHECK(theirs("MGET a b") == R"(["1", "theirs"])");
  CHECK(ask(theirs, "TTL list").integer() / 100 >= 9);

  // The connection is kept between calls, and made again once the other end has closed it.
  CHECK(ours(there + "b 3 5000 REPLACE COPY") == "+OK");
  const std::string connections = ask(theirs, "INFO stats").text.substr(0, 50);
  CHECK(ours(there + "b 3 5000 REPLACE") == "+OK");
  CHECK(ask(theirs, "INFO stats").text.substr(0, 50) == connections);
  CHECK(theirs("CLIENT KILL TYPE normal") == "1");
  CHECK(ours(there + "c 3 5000") == "+OK");
  CHECK(ours("DBSIZE") == "0");

  redis.connect()("CLIENT PAUSE 60000 WRITE");
  ours("SET late 1");
  CHECK(ours(there + "late 3 50") == "-IOERR error or timeout reading to target instance");
  CHECK(ours("EXISTS late") == "1");
  theirs("CLIENT UNPAUSE");

  CHECK(theirs(fmt::format("MIGRATE 127.0.0.1 {} \"\" 0 5000 KEYS a list", cellar.port())) == "+OK");
  CHECK(ours("LRANGE list 0 -1") == R"(["x", "y"])");
}

TEST_CASE("redis-cli --rdb fetches a file that Redis loads, with the keys and functions but no table") {
  const bool is_recent = !redis_is_before(7, 4);
  const TestServer cellar({"--rdb-target", is_recent ? "auto" : "redis-7.0"});
  TestServer redis({"--save", ""}, redis_program("redis-server"));
  Client ours = cellar.connect();
  write_sample_keys(ours, is_recent);
  write_large_keys(ours);
  ours("CPUT table row d:a 1");
  ours("FUNCTION LOAD REPLACE \"#!lua name=greeting\\nredis.register_function('greet', function() return 1 end)\"");
  load_fetched(cellar, redis);
  Client theirs = redis.connect();
  CHECK_THAT(key_difference(theirs, ours), is_none());
  CHECK(theirs("FCALL greet 0") == "1");

  load_fetched(cellar, redis, "--functions-rdb");
  CHECK(redis.connect()("DBSIZE") == "0");
  CHECK(redis.connect()("FCALL greet 0") == "1");

  ours("HPEXPIREAT hash 9000000000000 FIELDS 1 a");
  ours("CONFIG SET rdb-target redis-7.0");
  CHECK_THAT(cellar.connect()("SYNC"), says("has fields that expire, which rdb-target redis-7.0 cannot hold"));
}

TEST_CASE("redis-cli --rdb fetches a file that Valkey loads") {
  const auto program = valkey_server();
  if (!program) return;
  const TestServer cellar({"--rdb-target", "valkey"});
  TestServer valkey({"--save", ""}, *program);
  Client ours = cellar.connect();
  write_sample_keys(ours);
  load_fetched(cellar, valkey);
  Client theirs = valkey.connect();
  CHECK_THAT(key_difference(theirs, ours), is_none());
}

TEST_CASE("an RDB that is fetched under writes shows one moment") {
  const TestServer cellar({"--rdb-target", "redis-7.0"});
  TestServer redis({"--save", ""}, redis_program("redis-server"));
  Client ours = cellar.connect();
  write_large_keys(ours);
  // Each transaction moves an element between two large keys, and counts itself.
  std::jthread writer([&](const std::stop_token& stop) {
    for (Client client = cellar.connect(); !stop.stop_requested();) {
      const char* const kLines[] = {"MULTI", "LMOVE long-list moved LEFT LEFT", "ZPOPMIN long-zset", "INCR count",
                                    "EXEC"};
      pipeline(client, std::size(kLines), [&](size_t i) { return kLines[i]; });
    }
  });
  REQUIRE(eventually([&] { return ours("EXISTS count") == "1"; }));
  load_fetched(cellar, redis);
  Client theirs = redis.connect();
  const int64_t count = std::min<int64_t>(std::stoll(ask(theirs, "GET count").text), 3000);
  CHECK(ask(theirs, "LLEN moved").integer() == count);
  CHECK(ask(theirs, "LLEN long-list").integer() == 3000 - count);
  CHECK(ask(theirs, "ZCARD long-zset").integer() == 3000 - count);
}

TEST_CASE("a Redis that is made Cellar's replica is told why not, and keeps its data") {
  const TestServer cellar;
  TestServer redis({"--save", ""}, redis_program("redis-server"));
  Client theirs = redis.connect();
  theirs("SET own 1");
  theirs(fmt::format("REPLICAOF 127.0.0.1 {}", cellar.port()));
  CHECK(eventually([&] {
    return contains(redis.process().out(), "aborted replication with an error: ERR a Redis cannot be Cellar's replica");
  }));
  CHECK(theirs("GET own") == "\"1\"");
}

}  // namespace
}  // namespace cellar::test
