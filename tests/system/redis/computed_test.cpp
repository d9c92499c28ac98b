#include <csignal>

#include "tests/support/conversation.h"
#include "tests/support/local_session.h"
#include "tests/support/manual_time.h"
#include "tests/support/random.h"
#include "tests/support/replicas.h"
#include "tests/support/test.h"

// What a comparison with Redis cannot show of bitmaps, HyperLogLogs, SORT and LCS: limits, rights and replicas.
namespace cellar::test {
namespace {

TEST_CASE("a bitmap or a sorted list that would not fit in maxmemory is refused, and nothing changes") {
  ManualTime time;
  LocalSession client(time);
  client("SETBIT large 24000000 1");
  Request push = {"RPUSH", "names"};
  push.insert(push.end(), 100'000, "large");
  client.call(push);
  REQUIRE(client("CONFIG SET maxmemory 6mb") == "+OK");
  for (const char* command : {"SETBIT k 4294967295 1", "BITFIELD k SET u8 0 1 INCRBY u8 #9000000 1",
                              "BITOP NOT k large", "SORT names BY nosort GET * STORE k"}) {
    CAPTURE(command);
    CHECK(client(command).starts_with("-OOM"));
    CHECK(client("EXISTS k") == "0");
  }
  CHECK(client("BITOP NOT large large") == "3000001");
  CHECK(client("BITCOUNT large") == "24000007");
  CHECK(client("BITPOS large 0") == "24000000");
}

TEST_CASE("long results of BITOP and PFMERGE take little of the log, and are the same on a replica and after a crash") {
  TestServer server;
  const TestServer replica(replica_of(server.port()));
  Client client = server.connect();
  Client follower = replica.connect();
  REQUIRE(catches_up(follower, client));
  Random random(1);
  for (const char* key : {"a", "b", "brief"}) {
    std::string bits(100'000 + random.below(100), 0);
    for (char& byte : bits) byte = static_cast<char>(random.below(256));
    client.call({"SET", key, bits});
  }
  for (const char* key : {"dense", "sparse"}) {
    Request add = {"PFADD", key};
    for (size_t left = key[0] == 'd' ? 5000 : 50; left > 0; --left)
      add.push_back(std::to_string(random.below(1'000'000)));
    client.call(add);
  }
  client("SET empty \"\"");
  client("EXPIRE sparse 1000");
  const auto logged = [&] { return std::stoll(info_field(client, "aof_current_size")); };
  const int64_t before = logged();

  // A source may be missing or empty, be the destination, or have expired by the time that the log is read.
  for (const char* command : {"MULTI", "PEXPIRE brief 20", "BITOP XOR x a brief", "EXEC", "BITOP DIFF1 d missing a b",
                              "BITOP ONE o a empty b x", "BITOP AND a a b", "BITOP NOT b b", "SETBIT b 7 1",
                              "PFMERGE union missing sparse dense", "PFMERGE sparse dense", "PFADD dense more"}) {
    CAPTURE(command);
    CHECK_FALSE(client(command).starts_with("-"));
  }
  REQUIRE(eventually([&] { return client("EXISTS brief") == "0"; }));
  client("BITOP OR late brief a");
  CHECK(logged() > before);
  CHECK(logged() < before + 2000);
  CHECK(client("TTL sparse") != "-1");
  CHECK(becomes_equal(follower, client));
  CHECK(info_field(client, "sync_full") == "1");

  const std::string expected = everything_in(client);
  server.stop(SIGKILL);
  server.start();
  Client restarted = server.connect();
  CHECK((everything_in(restarted) == expected));
}

TEST_CASE("a reply that SORT or HGETEX would repeat past the output limit is refused") {
  ManualTime time;
  LocalSession client(time);
  const std::string value(600'000, 'v');
  client.call({"SET", "a", value});
  client.call({"HSET", "h", "f", value});
  client("RPUSH list a a a");
  client.call({"CONFIG", "SET", "client-output-buffer-limit", "normal 1mb 0 0"});
  CHECK(contains(client("SORT list ALPHA GET *").substr(0, 99), "client-output-buffer-limit"));
  CHECK(contains(client("HGETEX h EX 9 FIELDS 3 f f f").substr(0, 99), "client-output-buffer-limit"));
  CHECK(client("HTTL h FIELDS 1 f") == "[-1]");
}

TEST_CASE("LCS takes strings up to Redis's limit, and refuses longer ones") {
  ManualTime time;
  LocalSession client(time);
  // 4 * 11585 * 11585 is just under 512 MiB.
  client.call({"SET", "a", std::string(5792, 'x') + std::string(5792, 'y')});
  client.call({"SET", "b", std::string(11000, 'y') + std::string(584, 'x')});
  CHECK(client("LCS a b LEN") == "5792");
  CHECK(client("LCS a b IDX") == R"(["matches", [[[5792, 11583], [5208, 10999]]], "len", 5792])");
  client("APPEND a y");
  CHECK(contains(client("LCS a b LEN"), "exceeds proto-max-bulk-len"));
}

TEST_CASE("SORT reads keys by pattern only for a user who may read them all") {
  ManualTime time;
  LocalSession client(time);
  for (const char* command :
       {"RPUSH list 1", "SET secret1 7", "ACL SETUSER some on nopass +@all ~list ~secret2 (+get ~*)",
        "ACL SETUSER reader on nopass +@all %R~*", "AUTH some x"}) {
    client(command);
  }
  CHECK(client("SORT list BY nosort") == R"(["1"])");
  CHECK(client("SORT list BY secret*") == "-ERR BY option of SORT denied due to insufficient ACL permissions.");
  CHECK(client("SORT_RO list GET secret*") == "-ERR GET option of SORT denied due to insufficient ACL permissions.");
  CHECK(client("SORT list STORE secret2 STORE secret1").starts_with("-NOPERM"));
  CHECK(client("GEORADIUS list 0 0 1 m STORE secret2 STORE secret1").starts_with("-NOPERM"));
  client("AUTH reader x");
  CHECK(client("SORT list GET secret*") == R"(["7"])");
}

TEST_CASE("a HyperLogLog is dense once it passes hll-sparse-max-bytes, and counts the same either way") {
  ManualTime time;
  LocalSession client(time);
  Request add = {"PFADD", "dense"};
  for (int i = 0; i < 5000; ++i) add.push_back(std::to_string(i));
  client.call(add);
  client("CONFIG SET hll-sparse-max-bytes 20000");
  add[1] = "sparse";
  client.call(add);
  CHECK(client("PFDEBUG ENCODING dense") == "+dense");
  CHECK(client("PFDEBUG ENCODING sparse") == "+sparse");
  CHECK(client("PFCOUNT sparse") == client("PFCOUNT dense"));
  CHECK(raw(client, "PFDEBUG GETREG sparse") == raw(client, "PFDEBUG GETREG dense"));
  CHECK(client("PFSELFTEST") == "+OK");
}

TEST_CASE("a sparse HyperLogLog whose last run lacks its second byte takes elements as it is counted") {
  ManualTime time;
  LocalSession client(time);
  // 255 zeros, and then 16,129.
  client.call({"SET", "k", std::string("HYLL\1\0\0\0\0\0\0\0\0\0\0\x80\x40\xfe\x7f", 19)});
  CHECK(client("PFCOUNT k") == "0");
  CHECK(client("PFADD k a b c") == "1");
  CHECK(client("PFCOUNT k") == "3");
}

TEST_CASE("a replica counts a HyperLogLog without changing it, and gets the count that its primary keeps") {
  const TestServer primary;
  const TestServer replica(replica_of(primary.port()));
  Client writer = primary.connect();
  Client reader = replica.connect();
  writer("PFADD k a b c");
  REQUIRE(catches_up(reader, writer));
  CHECK(reader("PFCOUNT k") == "3");
  const std::string stale = raw(writer, "GET k");
  CHECK(raw(reader, "GET k") == stale);
  CHECK(writer("PFCOUNT k") == "3");
  REQUIRE(catches_up(reader, writer));
  CHECK(raw(reader, "GET k") != stale);
  CHECK(raw(reader, "GET k") == raw(writer, "GET k"));
}

}  // namespace
}  // namespace cellar::test
