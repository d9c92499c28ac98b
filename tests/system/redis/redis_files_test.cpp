#include <csignal>
#include <filesystem>

#include "tests/support/keyspace.h"

// Starting in a folder that Redis has left.
namespace cellar::test {
namespace {

using namespace std::string_literals;
namespace fs = std::filesystem;
using Files = std::map<std::string, std::string>;

Files files_in(const std::string& folder) {
  Files files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files[fs::relative(entry.path(), folder)] = read_file(entry.path());
  }
  return files;
}

void put_files(const std::string& folder, const Files& files) {
  for (const auto& [name, bytes] : files) {
    const fs::path path = fs::path(folder) / name;
    fs::create_directories(path.parent_path());
    write_file(path, bytes);
  }
}

void start_afresh_with(TestServer& cellar, const Files& files, const Request& flags = {}) {
  cellar.stop(SIGKILL);
  fs::remove_all(cellar.dir());
  put_files(cellar.dir(), files);
  cellar.start(flags);
}

// Why the server does not start on these files, which it must leave as they are and add no data to.
std::string refusal_of(const Files& files, const Request& flags = {}) {
  const TempDir dir;
  put_files(dir.path(), files);
  Request command = {program("cellar-server"), "--port", std::to_string(free_port()), "--dir", dir.path()};
  command.insert(command.end(), flags.begin(), flags.end());
  const Finished refused = run(command);
  CHECK(refused.status == 1);
  Files left = files_in(dir.path());
  left.erase("cellar.lock");
  CHECK((left == files));
  return refused.err;
}

std::string sample_rdb(const std::string& writer) {
  return read_file(source_path("tests/data/rdb/" + writer + ".rdb"));
}

// With no checksum.
std::string rdb_with(const std::string& contents) { return "REDIS0011" + contents + "\xff" + std::string(8, '\0'); }

std::string aof_with(std::initializer_list<std::string_view> lines) {
  std::string bytes;
  for (const std::string_view line : lines) bytes += encode(split(line));
  return bytes;
}

TEST_CASE("the RDB of each version of Redis and Valkey gives the keys that its commands give") {
  TestServer cellar;
  const TestServer reference;
  for (const std::string writer : {"redis-6.2", "redis-7.4", "redis-8.6", "redis-8.8", "valkey-9.1"}) {
    CAPTURE(writer);
    const bool is_recent = writer != "redis-6.2";
    Client wanted = reference.connect();
    write_sample_keys(wanted, is_recent);
    start_afresh_with(cellar, {{"dump.rdb", sample_rdb(writer)}});
    Client loaded = cellar.connect();
    CHECK_THAT(key_difference(loaded, wanted), is_none());
    CHECK(loaded("DBSIZE") == "20");
    CHECK(ask(loaded, "XINFO CONSUMERS stream readers").elements.size() == 3);
    CHECK((loaded("FCALL greet 0") == "\"hello\"") == is_recent);
    wanted("FLUSHALL");
  }
}

TEST_CASE("Redis's files are loaded once and left untouched, and each start says that they are stale") {
  TestServer cellar;
  const Files files = {{"other.rdb", sample_rdb("redis-8.8")}};
  const Request flags = {"--dbfilename", "other.rdb", "--appendonly", GENERATE("yes", "no")};
  start_afresh_with(cellar, files, flags);
  for (int start = 0; start < 3; ++start) {
    Client client = cellar.connect();
    CHECK(client("GET int8") == (start < 2 ? "\"-7\"" : "nil"));
    CHECK(client("FCALL greet 0") == "\"hello\"");
    CHECK_THAT(cellar.process().out(), says("other.rdb is stale") && says("redis-cli --rdb"));
    if (start == 1) client("DEL int8");
    cellar.stop(start == 0 ? SIGKILL : SIGTERM);
    CHECK(read_file(cellar.dir() + "/other.rdb") == files.at("other.rdb"));
    CHECK_THAT(cellar.process().out(), !says("changed since"));
    cellar.start(flags);
  }

  cellar.stop(SIGTERM);
  fs::last_write_time(cellar.dir() + "/other.rdb", fs::file_time_type::clock::now() + std::chrono::seconds(1));
  cellar.start(flags);
  CHECK_THAT(cellar.process().out(), says("Redis's files have changed since Cellar's did"));
}

TEST_CASE("an RDB that is loaded in many batches, with large keys, is saved whole") {
  TestServer redis({"--save", "", "--rdbcompression", "no"}, redis_program("redis-server"));
  Client theirs = redis.connect();
  const std::string filler(300, 'x');
  // Past 16,383 elements a value is built by the thread that reads the file.
  pipeline(theirs, 17, [](size_t i) {
    return fmt::format("EVAL \"for n = 1, 1000 do redis.call('HSET', 'hash', '{}:' .. n, n) end\" 0", i);
  });
  for (const char* pattern :
       {"SET key{0} {0}{1}", "RPUSH list {0}{1}", "APPEND string {0}{1}", "XADD stream {0}-1 a {1}"}) {
    pipeline(theirs, 1000, [&](size_t i) { return fmt::format(fmt::runtime(pattern), i, filler); });
  }
  theirs("PEXPIREAT list 9000000000000");
  theirs("SAVE");
  TestServer cellar;
  start_afresh_with(cellar, files_in(redis.dir()));
  cellar.stop(SIGKILL);
  fs::remove(cellar.dir() + "/dump.rdb");
  cellar.start();
  Client ours = cellar.connect();
  CHECK_THAT(key_difference(ours, theirs), is_none());
}

TEST_CASE("a server that keeps no files loads Redis's at each start, and adds none") {
  TestServer cellar({"--appendonly", "no", "--save", ""});
  const Files files = {{"dump.rdb", sample_rdb("redis-7.4")}};
  start_afresh_with(cellar, files);
  CHECK(cellar.connect()("DEL int8") == "1");
  cellar.stop(SIGTERM);
  cellar.start();
  CHECK(cellar.connect()("EXISTS int8") == "1");
  CHECK((files_in(cellar.dir()) == files));
}

TEST_CASE("Redis's files are looked for in the working folder only if dir is not named") {
  const TempDir folder;
  write_file(folder / "dump.rdb", sample_rdb("redis-8.8"));
  for (const std::string flag : {"--dir elsewhere", ""}) {
    const int port = free_port();
    Process server({"sh", "-c", fmt::format("cd \"$0\" && exec \"$1\" --bind 127.0.0.1 --port {} {}", port, flag),
                    folder.path(), program("cellar-server")});
    REQUIRE(eventually([&] { return contains(server.out(), "eady to accept"); }));
    CHECK(Client(port)("EXISTS plain") == (flag.empty() ? "1" : "0"));
  }
  CHECK(fs::exists(folder / "cellar-data/cellar.snapshot"));
}

TEST_CASE("the AOF that a real Redis leaves is loaded, whatever form its base has") {
  const bool is_recent = !redis_is_before(7, 4);
  TestServer redis(
      {"--appendonly", "yes", "--aof-timestamp-enabled", "yes", "--aof-use-rdb-preamble", GENERATE("yes", "no")},
      redis_program("redis-server"));
  Client theirs = redis.connect();
  write_sample_keys(theirs, is_recent);
  theirs("XACK stream readers 1-5");  // commands cannot make a deleted entry pending, in Redis either
  theirs("BGREWRITEAOF");
  REQUIRE(eventually([&] { return contains(ask(theirs, "INFO").text, "aof_rewrite_in_progress:0"); }));
  for (const char* line : {"SELECT 2", "SET brief 1 PX 100", "INCR brief", "PERSIST brief", "SET gone 1 PX 100",
                           "APPEND gone 2", "MULTI", "RPUSH queue a b c", "LPOP queue", "EXEC",
                           "EVAL \"redis.call('SADD', 's', 'a', 'b') return redis.call('SPOP', 's')\" 0"}) {
    theirs(line);
  }
  // So the deadlines have passed by the time that the commands are repeated.
  REQUIRE(eventually([&] { return theirs("EXISTS gone") == "0"; }));
  theirs("SAVE");
  theirs("SET only-in-aof 1");
  theirs("PING");
  const Files files = files_in(redis.dir());

  CHECK_THAT(refusal_of(files), says("both") && says("dump.rdb") && says("--appendonly yes"));
  TestServer cellar;
  start_afresh_with(cellar, files, {"--appendonly", "yes"});
  Client ours = cellar.connect();
  CHECK_THAT(key_difference(ours, theirs), is_none());
  start_afresh_with(cellar, files, {"--appendonly", "no"});
  theirs("SELECT 2");
  theirs("DEL only-in-aof");
  Client from_rdb = cellar.connect();
  CHECK_THAT(key_difference(from_rdb, theirs), is_none());
}

TEST_CASE("a single AOF is loaded, with or without an RDB before its commands") {
  TestServer cellar({"--requirepass", "secret", "--maxmemory", "1", "--min-replicas-to-write", "1"});
  const std::string commands =
      aof_with({"SET a 1", "PEXPIREAT a 1", "INCR a", "PERSIST a", "SET gone 1 PXAT 1", "SET b 1", "SET b 2 IFNE 7",
                "SADD s x", "SUNIONSTORE t s", "EVAL \"redis.call('INCR', 'b')\" 0", "SET c 1", "DELEX c",
                "XADD x KEEPREF MAXLEN = 5 IDMP p i 1-1 KEEPREF v", "XCFGSET x IDMP-DURATION 5"});
  for (const std::string& preamble : {""s, sample_rdb("redis-6.2")}) {
    start_afresh_with(cellar, {{"appendonly.aof", preamble + commands}});
    Client client = cellar.connect();
    client("AUTH secret");
    CHECK(client("MGET a b c gone") == R"(["2", "3", nil, nil])");
    CHECK(client("SMEMBERS t") == R"(["x"])");
    CHECK(client("XRANGE x - +") == R"([["1-1", ["KEEPREF", "v"]]])");
    CHECK(client("EXISTS plain") == (preamble.empty() ? "0" : "1"));
  }
}

TEST_CASE("an AOF that a crash has cut short loses its last command or transaction, unless that is forbidden") {
  TestServer cellar;
  const std::string whole = aof_with({"SET a 1", "MULTI", "SET a 2", "SET b 2", "EXEC"});
  for (const size_t lost : {1, 14, 20}) {
    const Files files = {{"appendonly.aof", whole.substr(0, whole.size() - lost)}};
    start_afresh_with(cellar, files);
    CHECK(cellar.connect()("MGET a b") == R"(["1", nil])");
    CHECK_THAT(cellar.process().out(), says("is cut short"));
    CHECK_THAT(refusal_of(files, {"--aof-load-truncated", "no"}), says("starts at byte 27"));
  }
}

TEST_CASE("a damaged RDB, or one with what Cellar lacks, stops the start and names the key") {
  const auto refusal = [](const std::string& rdb) { return refusal_of({{"dump.rdb", rdb}}); };
  const std::string good = sample_rdb("redis-8.8");
  CHECK_THAT(refusal(good.substr(0, good.find("large-zset") + 14)), says("in key 'large-zset' of database 0: it ends"));
  std::string flipped = good;
  flipped[good.find("value")] ^= 1;
  CHECK_THAT(refusal(flipped), says("dump.rdb is damaged: its checksum is wrong. Nothing was changed"));
  CHECK_THAT(refusal(""), says("dump.rdb is not an RDB file"));
  CHECK_THAT(refusal("REDIS0015\xff"), says("version 15 of RDB"));
  CHECK_THAT(refusal(rdb_with("\xfe\3\x07\4doc\n\x81\x45\xe2\x52\x38\xdf\x91\x2c\x03"s)),
             says("has key 'doc\\n' of database 3, and it is of the module type ReJSON-RL, which Cellar lacks"));
  CHECK_THAT(refusal(rdb_with("\xfe\x40\xff\0\1k\1v"s)), says("key 'k' of database 255"));
  CHECK_THAT(refusal(rdb_with("\0\1k\1v\0\1k\1w"s)), says("in key 'k' of database 0: the key comes twice"));
  CHECK_THAT(refusal(rdb_with("\xf5\x0b#!js name=x"s)), says("library of functions") && says("#!js name=x"));
}

TEST_CASE("an RDB's expired keys, empty keys and modules' own data are left out") {
  TestServer cellar;
  const std::string module = "\xf7\x81\x45\xe2\x52\x38\xdf\x91\x2c\x03\2\2\2\7\5\2hi\4\0\0\0\0\0\0\0\0\0"s;
  const std::string keys = "\xfd\1\0\0\0\0\3old\1v\x02\4none\0\xf8\x43\xe8\0\4idle\1v"s;
  start_afresh_with(cellar, {{"dump.rdb", rdb_with(module + keys)}});
  Client client = cellar.connect();
  CHECK(ask(client, "OBJECT IDLETIME idle").integer() / 100 == 10);
  CHECK(client("DBSIZE") == "1");
  CHECK_THAT(cellar.process().out(), says("left out: ReJSON-RL"));
}

TEST_CASE("a damaged AOF, or one with what Cellar lacks, stops the start and names the place") {
  const auto refusal = [](const std::string& aof) { return refusal_of({{"appendonly.aof", aof}}); };
  const std::string good = aof_with({"SET a 1"});
  CHECK_THAT(refusal(good + "\0\0\0"s + good), says("appendonly.aof is damaged at byte 27"));
  CHECK_THAT(refusal(good + aof_with({"JSON.SET doc $ 1"})), says("JSON.SET 'doc' cannot be repeated: Cellar lacks"));
  CHECK_THAT(refusal(aof_with({"CONFIG SET requirepass x"})), says("not a command that Redis passes on"));

  const std::string manifest = "appendonlydir/appendonly.aof.manifest";
  const std::string first = "appendonlydir/appendonly.aof.1.incr.aof";
  const std::string names_first = "file appendonly.aof.1.incr.aof seq 1 type i\n";
  CHECK_THAT(refusal_of({{manifest, names_first}}), says("appendonly.aof.1.incr.aof"));
  CHECK_THAT(refusal_of({{first, good}}), says("appendonly.aof.manifest"));
  CHECK_THAT(refusal_of({{manifest, "file ../secret seq 1 type i\n"}}), says("expected the name of a file"));
  CHECK_THAT(refusal_of({{manifest, names_first + "file \"two words\" seq 2 type i\n"},
                         {first, good.substr(0, 20)},
                         {"appendonlydir/two words", good}}),
             says("another file follows it"));
}

}  // namespace
}  // namespace cellar::test
