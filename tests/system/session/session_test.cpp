// What cannot be compared with Redis: tables in transactions, limits, and replies that hold times or ids.
#include <csignal>

#include "tests/support/conversation.h"

namespace cellar::test {
namespace {

using Catch::Matchers::EndsWith;
using Catch::Matchers::StartsWith;

std::string lua(Client& client, const std::string& script) { return client.call({"EVAL", script, "0"}).str(); }

bool commits(Client& client) {
  client("MULTI");
  return !ask(client, "EXEC").is_null();
}

bool info_has(Client& client, std::string_view line) {
  return contains(ask(client, "INFO ALL").text, "\r\n" + std::string(line));
}

TEST_CASE("a transaction changes rows of several tables, and survives a kill") {
  TestServer server({"--appendonly", "yes"});
  Client client = server.connect();
  client("CPUT old r f:a 1");
  for (const char* line :
       {"MULTI", "CPUT from r f:a 1 TS 5", "CINCRBY to r f:n 7", "CDELRANGE old PREFIX r", "SET k v"}) {
    REQUIRE_FALSE(ask(client, line).is_error());
  }
  CHECK(client("EXEC") == "[5, 7, 1, +OK]");
  CHECK(lua(client,
            "local t = redis.call('CPUT', 'to', 'r', 'f:a', 'x') "
            "return redis.call('CPUT', 'to', 'copy', 'f:a', 'y', 'TS', t) - t") == "0");
  server.stop(SIGKILL);
  server.start();
  Client again = server.connect();
  CHECK(again("CVAL from r f:a") + again("CVAL to r f:n") + again("CVAL old r f:a") + again("GET k") ==
        R"("1""7"nil"v")");
  CHECK(again("CVAL to copy f:a") == "\"y\"");
}

TEST_CASE("WATCH of a table's name is spoiled by any write to it") {
  TestServer server;
  Client client = server.connect();
  Client other = server.connect();
  client("SELECT 3");
  for (const char* write : {"CPUT t r f:a 1", "CPUT t s f:a 1", "CDEL t r ALL", "CTABLE TRUNCATE t", "CTABLE DROP t"}) {
    CAPTURE(write);
    client("WATCH t");
    other("CGET t r");
    other("CPUT u r f:a 1");
    CHECK(commits(client));
    client("WATCH t");
    REQUIRE_FALSE(ask(other, write).is_error());
    CHECK_FALSE(commits(client));
  }
}

TEST_CASE("expiry and eviction spoil a WATCH") {
  TestServer server({"--maxmemory-policy", "allkeys-random"});
  Client client = server.connect();
  Client other = server.connect();
  client("SET k v PX 300");
  client("WATCH k");
  const bool was_there = client("EXISTS k") == "1";
  REQUIRE(eventually([&] { return other("DBSIZE") == "0"; }));
  CHECK((!was_there || !commits(client)));

  client("UNWATCH");
  client("SET k v");
  client("WATCH k");
  other("CONFIG SET maxmemory 1");
  REQUIRE(eventually([&] { return other("DBSIZE") == "0"; }));
  CHECK_FALSE(commits(client));
}

TEST_CASE("a blocked client is served only after the whole transaction or script") {
  TestServer server;
  Client waiter = server.connect();
  Client client = server.connect();
  waiter.send("BLPOP list 0\r\n");
  REQUIRE(eventually([&] { return contains(client("CLIENT LIST"), "flags=b"); }));
  CHECK(lua(client, "redis.call('LPUSH', 'list', 'taken') return redis.call('LPOP', 'list')") == "\"taken\"");
  for (const char* line : {"MULTI", "LPUSH list first", "LPUSH list second"}) client(line);
  CHECK(client("EXEC") == "[1, 2]");
  CHECK(waiter.read().str() == R"(["list", "second"])");
}

TEST_CASE("past maxmemory a transaction is refused whole, and a script that has written finishes") {
  TestServer server;
  Client client = server.connect();
  for (const char* line : {"SET big v", "SET k v", "MULTI", "DEL k", "SET j v"}) client(line);
  server.connect()("CONFIG SET maxmemory 1");
  CHECK_THAT(client("EXEC"), StartsWith("-EXECABORT Transaction discarded because of: OOM "));
  CHECK(client("GET k") == "\"v\"");
  CHECK_THAT(lua(client, "return redis.call('SET', 'j', 1)"), StartsWith("-OOM "));
  CHECK(lua(client, "redis.call('DEL', 'k') return redis.call('SET', 'j', 1)") == "+OK");
  CHECK(lua(client, "#!lua flags=allow-oom\nreturn redis.call('SET', 'j', 2)") == "+OK");
}

TEST_CASE("a transaction may queue no more than client-query-buffer-limit") {
  TestServer server({"--client-query-buffer-limit", "1mb"});
  Client client = server.connect();
  client("MULTI");
  const Request write = {"SET", "k", std::string(600'000, 'v')};
  CHECK(client.call(write).str() == "+QUEUED");
  CHECK(contains(client.call(write).text, "client-query-buffer-limit"));
  CHECK_THAT(client("EXEC"), StartsWith("-EXECABORT"));
}

TEST_CASE("a subscriber that does not read is dropped at its class's output limit") {
  TestServer server({"--client-output-buffer-limit", "pubsub 1mb 0 0"});
  Client slow = server.connect();
  Client client = server.connect();
  slow("SUBSCRIBE news");
  const Request publish = {"PUBLISH", "news", std::string(200'000, 'm')};
  CHECK(client.call(publish).integer() == 1);
  CHECK(eventually([&] { return client.call(publish).integer() == 0; }));
  CHECK(info_has(client, "pubsub_clients:0"));
}

TEST_CASE("a script cannot leave its sandbox, or exhaust memory or the stack") {
  TestServer server({"--script-memory-limit", "8mb"});
  Client client = server.connect();
  const std::pair<const char*, const char*> refusals[] = {
      {"rawset(_G, 'x', 1)", "readonly table"},
      {"table.insert(math, 1)", "readonly table"},
      {"setmetatable(_G, nil)", "protected metatable"},
      {"getmetatable('').__index.len = nil", "attempt to index"},
      {"loadstring('x = 1')()", "readonly table"},
      {"return io.popen", "nonexistent global"},
      {"\033Lua", "bytecode"},
      {"loadstring('\\27Lua')", "bytecode"},
      {"local t = {} for i = 1, 1e9 do t[i] = i end", "script-memory-limit"},
      {"return string.rep('x', 1e9)", "script-memory-limit"},
      {"local t = {} t[1] = t t[2] = t return t", "stack limit"},
      {"local function f() return 1 + f() end f()", "stack overflow"},
      {"return string.find(('a'):rep(3e5), ('a?'):rep(3e5))", "too complex"},
      {"return unpack({}, -2^31, 2^31 - 1)", "too many results"},
      {"local t = {('x'):rep(1e5)} for i = 1, 50 do t = {t, t} end cjson.encode(t)", "too large"},
  };
  for (const auto& [script, cause] : refusals) {
    const std::string reply = lua(client, script);
    CAPTURE(script, reply);
    CHECK((reply.starts_with("-ERR") && contains(reply, cause)));
    CHECK(lua(client, "return #string.rep('x', 1e6)") == "1000000");
  }
}

TEST_CASE("a script's error is only text, whatever code it makes up") {
  TestServer server;
  Client client = server.connect();
  CHECK(lua(client, "redis.call('INCR', 'runs') return {err='EXCLUSIVE again'}") == "-EXCLUSIVE again");
  CHECK(client("GET runs") == "\"1\"");
  CHECK(lua(client, R"(return {err='A:b\r\n+OK'})") == "-A:b  +OK");
  CHECK_FALSE(info_has(client, "errorstat_A"));
}

TEST_CASE("only the latest 500 scripts of EVAL are kept, and all of SCRIPT LOAD") {
  TestServer server;
  Client client = server.connect();
  const std::string loaded = ask(client, "SCRIPT LOAD 'return 7'").text;
  pipeline(client, 600, [](size_t i) { return "EVAL 'return -" + std::to_string(i) + "' 0"; });
  CHECK(info_has(client, "number_of_cached_scripts:501\r\n"));
  CHECK(client("EVALSHA " + loaded + " 0") == "7");
}

TEST_CASE("a runaway script makes others BUSY until it is killed") {
  TestServer server({"--busy-reply-threshold", "20", "--threads", GENERATE("1", "2")});
  Client runner = server.connect();
  Client client = server.connect();
  runner.send("MULTI\r\nEVAL 'while true do pcall(function() while true do end end) end' 0\r\nECHO after\r\nEXEC\r\n");
  REQUIRE(eventually([&] { return client("GET k").starts_with("-BUSY"); }));
  for (int i = 0; i < 2; ++i) CHECK_THAT(server.connect()("PING"), StartsWith("-BUSY"));
  CHECK(client("MULTI") == "+OK");
  CHECK_THAT(client("SET k v"), StartsWith("-BUSY"));
  CHECK_THAT(client("EXEC"), StartsWith("-EXECABORT"));
  CHECK_THAT(client("WATCH k"), StartsWith("-BUSY"));
  CHECK(server.connect()("SCRIPT KILL") == "+OK");
  for (int i = 0; i < 3; ++i) runner.read();
  CHECK_THAT(runner.read().str(), StartsWith("[-ERR Script killed by user") && EndsWith("\"after\"]"));
  CHECK(client("GET k") == "nil");
  CHECK_FALSE(commits(client));
  CHECK(lua(client, "return 1") == "1");
}

TEST_CASE("a runaway script that has written cannot be killed, and a shutdown keeps none of its writes") {
  TestServer server({"--busy-reply-threshold", "20", "--appendonly", "yes"});
  Client runner = server.connect();
  Client client = server.connect();
  client("SET k before");
  runner.send("EVAL \"redis.call('SET', 'k', 'half') while true do end\" 0\r\n");
  REQUIRE(eventually([&] { return client("GET k").starts_with("-BUSY"); }));
  CHECK_THAT(client("SCRIPT KILL"), StartsWith("-UNKILLABLE"));
  client.send("SHUTDOWN NOSAVE\r\n");
  CHECK(server.process().wait() == 0);
  server.start();
  CHECK(server.connect()("GET k") == "\"before\"");
}

TEST_CASE("CLIENT LIST describes clients of every thread, and CLIENT KILL closes them") {
  TestServer server;
  Client client = server.connect();
  Client listener = server.connect();
  const std::string id = listener("CLIENT ID");
  for (const char* line : {"CLIENT SETNAME ears", "CLIENT SETINFO LIB-NAME lib", "SELECT 4", "SUBSCRIBE a"})
    listener(line);
  const std::string line = ask(client, "CLIENT LIST TYPE pubsub").text;
  CHECK_THAT(line, StartsWith("id=" + id + " addr=127.0.0.1:") && EndsWith(" resp=2 lib-name=lib lib-ver=\n"));
  for (const char* part : {" name=ears ", " flags=P db=4 sub=1 psub=0 ", " cmd=subscribe "})
    CHECK(contains(line, part));
  CHECK(contains(client("CLIENT INFO"), " cmd=client|info "));
  CHECK(client("CLIENT KILL ID " + id) == "1");
  CHECK(ask(client, "CLIENT LIST ID " + id).text.empty());
  CHECK(listener.read_to_end().empty());
  CHECK(client("CLIENT KILL SKIPME no ID " + client("CLIENT ID")) == "1");
  CHECK(client.read_to_end().empty());
}

TEST_CASE("CONFIG REWRITE changes only the lines of settings that differ") {
  const TempDir folder;
  const std::string path = folder / "cellar.conf";
  const std::string fixed = "# mine\nport 0\nunixsocket " + folder / "socket" + "\ndir " + folder / "data" + "\n";
  write_file(path, fixed + "TIMEOUT 10\nsave 100 1\n# between\nsave 200 2\nproto-max-bulk-len 2mb");
  Process server({program("cellar-server"), path});
  REQUIRE(eventually([&] { return contains(server.out(), "ready"); }));
  Client client(folder / "socket");
  CHECK(client("CONFIG SET timeout 20 save '' slowlog-max-len 5") == "+OK");
  for (int i = 0; i < 2; ++i) {
    CHECK(client("CONFIG REWRITE") == "+OK");
    CHECK_THAT(read_file(path), StartsWith(fixed + "timeout 20\nsave \"\"\n# between\nproto-max-bulk-len 2mb\n") &&
                                    EndsWith("\nslowlog-max-len 5\n"));
  }
  CHECK(contains(client("CONFIG SET maxclients 4000000000"), "try with"));
  CHECK(contains(client("CONFIG SET dir /"), "immutable"));
}

TEST_CASE("SLOWLOG and LATENCY keep what was slow, shortened and without passwords") {
  TestServer server({"--slowlog-log-slower-than", "0", "--slowlog-max-len", "2", "--latency-monitor-threshold", "5"});
  Client client = server.connect();
  lua(client,
      "local function now() local t = redis.call('TIME') return t[1] * 1e6 + t[2] end "
      "local start = now() while now() < start + 20000 do end");
  CHECK(ask(client, "SLOWLOG GET 1")[0][2].integer() >= 19000);
  CHECK(ask(client, "LATENCY LATEST")[0][3].integer() >= 19);

  client("HELLO 2 AUTH default secret SETNAME app");
  Request request(40, std::string(130, 'k'));
  request[0] = "DEL";
  client.call(request);
  const Value slow = ask(client, "SLOWLOG GET -1");
  REQUIRE(slow.elements.size() == 2);
  CHECK(slow[0][0].integer() == slow[1][0].integer() + 1);
  CHECK(slow[0][3][1].text == std::string(128, 'k') + "... (2 more bytes)");
  CHECK(slow[0][3][31].text == "... (9 more arguments)");
  CHECK(slow[0][5].text == "app");
  CHECK(slow[1][3].str() == R"-(["HELLO", "2", "AUTH", "(redacted)", "(redacted)", "SETNAME", "app"])-");
}

TEST_CASE("MONITOR shows commands in order, quoted, and leaves out administration") {
  TestServer server;
  Client monitor = server.connect();
  Client client = server.connect();
  CHECK(monitor("MONITOR") == "+OK");
  for (const char* line : {"CONFIG GET port", "MULTI", R"(SET k "a\"\n\xff")", "EXEC"}) client(line);
  lua(client, "redis.call('GET', 'k')");
  for (const char* shown :
       {"] \"MULTI\"", R"(] "SET" "k" "a\"\n\xff")", "] \"EXEC\"", "'k')\" \"0\"", R"( [0 lua] "GET" "k")"}) {
    CHECK_THAT(monitor.read().text, EndsWith(shown));
  }
}

TEST_CASE("INFO adds up the commands, errors and keys of all threads, until CONFIG RESETSTAT") {
  TestServer server;
  Client client = server.connect();
  Client other = server.connect();
  client("CONFIG RESETSTAT");
  for (const char* line : {"SET a 1 EX 100", "GET a", "GET none", "GET", "LPUSH a x"}) client(line), other(line);
  for (const char* line :
       {"cmdstat_get:calls=4,", "errorstat_ERR:count=2", "errorstat_WRONGTYPE:count=2", "keyspace_hits:2",
        "keyspace_misses:2", "total_error_replies:4", "db0:keys=1,expires=1,", "role:master"}) {
    CAPTURE(line);
    CHECK(info_has(client, line));
  }
  const std::string commands = ask(client, "INFO commandstats").text;
  CHECK(contains(commands, "rejected_calls=2,failed_calls=0"));
  CHECK(contains(commands, "rejected_calls=0,failed_calls=2"));
  CHECK_FALSE(contains(ask(client, "INFO").text, "cmdstat_"));
  client("CONFIG RESETSTAT");
  CHECK_FALSE((info_has(client, "cmdstat_get") || info_has(client, "errorstat_")));
  CHECK(info_has(client, "keyspace_hits:0"));
}

}  // namespace
}  // namespace cellar::test
