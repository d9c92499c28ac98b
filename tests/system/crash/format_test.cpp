#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "tests/support/server.h"

// tests/data/format-N is what a server of that format made of write_folder(N). Released files must load for
// ever, so once a format is released its folder and its commands stay as they are. To make the folder of the one that
// is not:
//   CELLAR_WRITE_FORMAT=2 ctest -R "checked-in folder"
namespace cellar::test {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kYear2100 = "4102444800000";

void run_all(Client& client, const std::string& suffix, std::initializer_list<std::string_view> lines) {
  for (const std::string_view line : lines) {
    const std::string command = fmt::format(fmt::runtime(line), suffix, kYear2100);
    CAPTURE(command);
    REQUIRE_FALSE(client.call(split(command)).is_error());
  }
}

// Called twice, so that everything is in the snapshot under one name and in the log under another.
void write_tables(Client& client, const std::string& suffix) {
  run_all(client, suffix,
          {"CTABLE CREATE pages{0} BUCKETS 4 SALT FIELDS 1 / FAMILY meta VERSIONS 3 FAMILY link VERSIONS ALL",
           "CPUT pages{0} com.example/a meta:title first TS 1000",
           "CPUT pages{0} com.example/a meta:title second meta:bytes \"\\x00\\xff\" TS 2000",
           "CPUT pages{0} com.example/a meta:title third meta:unwanted x TS 3000",
           "CDEL pages{0} com.example/a meta:unwanted",
           "CTABLE ALTER pages{0} FAMILY meta VERSIONS 2",
           "CPUT pages{0} org.example/b meta:a lasting TS 1000 PXAT {1}",
           "CPUT pages{0} org.example/b meta:b later TS 1000",
           "CEXPIRE pages{0} org.example/b meta:b PXAT {1}",
           "CPUT pages{0} org.example/brief meta:a gone PX 1",
           "CPUT pages{0} org.example/deleted meta:a gone",
           "CDEL pages{0} org.example/deleted ALL",
           "CINDEX CREATE pages{0} meta:title",
           "CINDEX CREATE pages{0} meta:a NUM",
           "CINDEX DROP pages{0} meta:a",
           "CPUT dropped{0} row f:v gone",
           "CTABLE DROP dropped{0}",
           "CPUT emptied{0} row f:v gone",
           "CTABLE TRUNCATE emptied{0}",
           "CPUT emptied{0} kept f:v value"});
  Request wide = {"CPUT", "pages" + suffix, "net.example/wide"};
  for (int i = 0; i < 600; ++i) wide.insert(wide.end(), {fmt::format("link:{:03}", i), std::to_string(i)});
  wide.insert(wide.end(), {"meta:large", std::string(5000, 'x')});
  REQUIRE_FALSE(client.call(wide).is_error());
}

void check_tables(Client& client, const std::string& suffix) {
  const auto reply = [&](std::string_view line) { return client(fmt::format(fmt::runtime(line), suffix)); };
  CHECK(reply("CSCAN pages{} KEYSONLY") == R"(["0", ["com.example/a", "net.example/wide", "org.example/b"]])");
  CHECK(reply("CVAL pages{} com.example/a meta:title") == R"("third")");
  CHECK(reply("CVAL pages{} com.example/a meta:title AT 2500") == R"("second")");
  CHECK(reply("CVAL pages{} com.example/a meta:title AT 1500") == "nil");
  CHECK(reply("CVAL pages{} com.example/a meta:unwanted") == "nil");
  CHECK(client.call({"CVAL", "pages" + suffix, "com.example/a", "meta:bytes"}).text == std::string("\0\xff", 2));
  for (const char* column : {"meta:a", "meta:b"}) {
    CHECK(client.call({"CTTL", "pages" + suffix, "org.example/b", column}).integer() > 0);
  }
  CHECK(client.call({"CGET", "pages" + suffix, "net.example/wide", "FAMILY", "link"}).elements.size() == 600);
  CHECK(reply("CVAL pages{} net.example/wide link:599") == R"("599")");
  CHECK(client.call({"CVAL", "pages" + suffix, "net.example/wide", "meta:large"}).text == std::string(5000, 'x'));
  CHECK(reply("CSCAN pages{} BY meta:title KEYSONLY") == R"(["0", ["com.example/a"]])");
  CHECK(reply("CINDEX DROP pages{} meta:a") == "0");
  CHECK(reply("CCOUNT dropped{}") == "0");
  CHECK(reply("CSCAN emptied{} KEYSONLY") == R"(["0", ["kept"]])");
}

void write_keys(Client& client, const std::string& suffix) {
  run_all(client, suffix,
          {"SET string{0} hello PXAT {1}",
           "SETRANGE string{0} 1 a",
           "APPEND string{0} !",
           "SET deleted{0} gone",
           "DEL deleted{0}",
           "HSET renamed{0} a 1 b 2 c 3",
           "RENAME renamed{0} hash{0}",
           "HDEL hash{0} b",
           "PEXPIREAT hash{0} {1}",
           "RPUSH list{0} b x c x d e",
           "LPUSH list{0} a z",
           "LPOP list{0}",
           "RPOP list{0}",
           "LREM list{0} 1 x",
           "LREM list{0} -1 x",
           "LINSERT list{0} AFTER c y",
           "LSET list{0} 0 A",
           "SADD integers{0} 3 1 2",
           "SREM integers{0} 2",
           "SADD set{0} 1 member",
           "ZADD zset{0} 0 first 1.5 a -inf low 2 b 3 c",
           "ZREM zset{0} b",
           "ZREMRANGEBYRANK zset{0} 1 1",
           "XADD stream{0} 1-1 f a",
           "XADD stream{0} 2-0 f b",
           "XADD stream{0} 3-0 f c",
           "XDEL stream{0} 3-0",
           "XTRIM stream{0} MAXLEN 1"});
  for (const std::string command : {"HSET", "ZADD", "SADD", "RPUSH"}) {
    Request large = {command, command + suffix};
    for (int i = 0; i < 600; ++i) large.insert(large.end(), {std::to_string(i), fmt::format("e{}", i)});
    REQUIRE_FALSE(client.call(large).is_error());
  }
  run_all(client, suffix, {"SELECT 1", "SET flushed{0} gone", "FLUSHDB", "SET swapped{0} value"});
  run_all(client, suffix, {suffix == "-saved" ? "SWAPDB 1 2" : "SWAPDB 1 3", "SELECT 0"});
}

void check_keys(Client& client, const std::string& suffix) {
  const std::pair<std::string_view, std::string_view> expected[] = {
      {"GET string{}", R"("hallo!")"},
      {"PEXPIRETIME string{}", kYear2100},
      {"EXISTS deleted{}", "0"},
      {"HGETALL hash{}", R"(["a", "1", "c", "3"])"},
      {"PEXPIRETIME hash{}", kYear2100},
      {"LRANGE list{} 0 -1", R"(["A", "b", "c", "y", "d"])"},
      {"SMEMBERS integers{}", R"(["1", "3"])"},
      {"SMISMEMBER set{} 1 member other", "[1, 1, 0]"},
      {"ZRANGE zset{} 0 -1 WITHSCORES", R"(["low", "-inf", "a", "1.5", "c", "3"])"},
      {"XRANGE stream{} - +", R"([["2-0", ["f", "b"]]])"},
      {"XADD stream{} 3-* f d", R"("3-1")"},
      {"HLEN HSET{}", "600"},
      {"ZRANK ZADD{} e599", "599"},
      {"SCARD SADD{}", "1200"},
      {"LINDEX RPUSH{} 1199", R"("e599")"},
      {suffix == "-saved" ? "SELECT 2" : "SELECT 3", "+OK"},
      {"MGET swapped{0} flushed{0}", R"(["value", nil])"},
      {"SELECT 0", "+OK"},
  };
  for (const auto& [command, reply] : expected)
    CHECK(client(fmt::format(fmt::runtime(command), suffix)) == std::string(reply));
}

// What format 2 added.
void write_additions(Client& client, const std::string& suffix) {
  run_all(client, suffix,
          {"CPUT added{0} row f:code lasting TS 1000", "CPUT added{0} row f:code temporary TS 2000 PXAT {1}",
           "CAPPEND added{0} row text:log first", "CAPPEND added{0} row text:log ,second"});
  run_all(client, suffix,
          {"CTABLE CREATE kept{0} HISTORY 3000000000", "CPUT kept{0} a f:v 1 TS 1", "CDEL kept{0} a ALL",
           "CPUT kept{0} b f:v 2 TS 2", "CTABLE COPY kept{0} draft{0}", "CTABLE RENAME draft{0} copy{0}",
           "CTABLE ALTER copy{0} BUCKETS 3 SALT PREFIX 1", "CPUT copy{0} c f:v 3", "HSET fields{0} a 1 b 2",
           "HPEXPIREAT fields{0} {1} FIELDS 1 a", "XADD queue{0} 1-0 f a", "XADD queue{0} 2-0 f b",
           "XGROUP CREATE queue{0} workers 0", "XREADGROUP GROUP workers ann COUNT 1 STREAMS queue{0} >",
           "SETBIT bits{0} 9 1", "PFADD counted{0} a b c"});
  const std::string name = suffix.substr(1);
  const std::string library =
      fmt::format("#!lua name={0}\nredis.register_function('{0}', function() return 7 end)", name);
  REQUIRE_FALSE(client.call({"FUNCTION", "LOAD", library}).is_error());
  if (suffix != "-saved") return;
  REQUIRE_FALSE(client.call({"CPUT", "added" + suffix, "large", "f:v", std::string(140'000, 'v')}).is_error());
  for (char letter = 'a'; letter < 'a' + 20; ++letter) client.call({"RPUSH", "parts", std::string(7000, letter)});
}

void check_additions(Client& client, const std::string& suffix) {
  const auto reply = [&](std::string_view line) { return client(fmt::format(fmt::runtime(line), suffix)); };
  CHECK(reply("CVAL added{} row text:log") == R"("first,second")");
  CHECK(reply("CVAL added{} row f:code") == R"("temporary")");
  CHECK(reply("CPUT added{} row f:code new TS 3000") == "3000");
  CHECK(reply("CVAL added{} row f:code AT 2500") == R"("lasting")");
  CHECK(client.call({"CCHANGES", "kept" + suffix, "START"})[1].str() ==
        R"([["put", "a", [["f:v", 1, "1"]]], ["delete", "a", []], ["put", "b", [["f:v", 2, "2"]]]])");
  CHECK(reply("CSCAN copy{} KEYSONLY") == R"(["0", ["b", "c"]])");
  CHECK(client.call({"CTABLE", "INFO", "copy" + suffix}).field("buckets").integer() == 3);
  CHECK(reply("HPEXPIRETIME fields{} FIELDS 2 a b") == fmt::format("[{}, -1]", kYear2100));
  CHECK(reply("XPENDING queue{} workers") == R"([1, "1-0", "1-0", [["ann", "1"]]])");
  CHECK(reply("BITPOS bits{} 1") == "9");
  CHECK(reply("PFCOUNT counted{}") == "3");
  CHECK(client.call({"FCALL", suffix.substr(1), "0"}).integer() == 7);
  CHECK((client.call({"CVAL", "added-saved", "large", "f:v"}).text == std::string(140'000, 'v')));
  std::string letters;
  for (const Value& part : client.call(split("LRANGE parts 0 -1")).elements) letters += part.text.substr(6999);
  CHECK(letters == "abcdefghijklmnopqrst");
}

void write_folder(TestServer& server, int format) {
  Client client = server.connect();
  write_tables(client, "-saved");
  write_keys(client, "-saved");
  if (format >= 2) write_additions(client, "-saved");
  REQUIRE(client("SAVE") == "+OK");
  write_tables(client, "-logged");
  write_keys(client, "-logged");
  if (format >= 2) write_additions(client, "-logged");
  REQUIRE(server.stop(SIGTERM) == 0);
}

}  // namespace

TEST_CASE("the checked-in folder of each format loads, and so does the same history written today") {
  constexpr int kUnreleasedFormat = 2;
  const int format = GENERATE(1, 2);
  const std::string folder = source_path(format == 1 ? "tests/data/format-1" : "tests/data/format-2");
  TestServer server;
  write_folder(server, format);
  if (format == kUnreleasedFormat && std::getenv("CELLAR_WRITE_FORMAT") != nullptr) {
    fs::remove_all(folder);
    fs::copy(server.dir(), folder);
  }
  if (GENERATE(true, false)) {
    fs::remove_all(server.dir());
    fs::copy(folder, server.dir());
  }
  server.start();
  Client client = server.connect();
  for (const char* suffix : {"-saved", "-logged"}) {
    check_tables(client, suffix);
    check_keys(client, suffix);
    if (format >= 2) check_additions(client, suffix);
  }
}

TEST_CASE("what is written to a folder of format 1 goes into files of today's format") {
  TestServer server;
  server.stop(SIGTERM);
  fs::remove_all(server.dir());
  fs::copy(source_path("tests/data/format-1"), server.dir());
  server.start();
  CHECK(server.connect()("SET new value") == "+OK");
  server.stop(SIGKILL);
  const std::string old_log = "/000002.log";
  CHECK((read_file(server.dir() + old_log) == read_file(source_path("tests/data/format-1") + old_log)));
  constexpr size_t kVersionOffset = 8;
  for (const char* name : {"/000003.log", "/cellar.manifest"})
    CHECK(read_file(server.dir() + name)[kVersionOffset] == 2);

  server.start();
  Client client = server.connect();
  CHECK(client("GET new") == R"("value")");
  check_tables(client, "-logged");
}

}  // namespace cellar::test
