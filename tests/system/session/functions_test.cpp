// Functions, and the parts of Lua that came with them.
#include <csignal>
#include <random>

#include "tests/support/replicas.h"
#include "tests/system/session/transcript.h"

namespace cellar::test {
namespace {

std::string library_with(std::string_view name, std::string_view body, std::string_view flags = {}) {
  return fmt::format(
      "#!lua name={0}\nlocal r = redis redis.register_function{{function_name='{0}', flags={{{2}}}, "
      "callback=function(keys, args) {1} end}}",
      name, body, flags);
}

// clang-format off
TEST_CASE("FUNCTION LOAD refuses what Redis's does") {
  std::vector<std::string> lines = {"load #!LUA name=other\nredis.register_function('taken', function() end)"};
  for (const char* source : {"", "x", "#!lua", "#!lua\n", "#!js name=a\n1", "#!lua name=a name=b\n", "#!lua name=a foo=b\n",
      "#!lua NAME=a\nreturn 1", "#!lua name=a-b\n", "#!lua name=\n", "#!lua name=\"a\n", "#! name=a\n"}) {
    lines.push_back(std::string("load ") + source);
  }
  for (const char* body : {"(", "error('x')", "redis.call('PING')", "x = 1", "return string.len('a')", "redis.setresp(3)",
      "redis.foo = 1", "redis.log(redis.LOG_DEBUG, ('a'):upper())", "while true do end"}) {
    lines.push_back(std::string("load #!lua name=l\n") + body);
  }
  for (const char* arguments : {"()", "(1, 2, 3)", "('a')", "({}, f)", "('a', 1)", "('a-b', f)", "('taken', f)", "('TAKEN', f)",
      "('a', f) redis.register_function('a', f)", "{}", "{1}", "{[{}]=1}", "{function_name='a'}", "{function_name={}}",
      "{callback=1}", "{callback=f}", "{description={}}", "{flags=1}", "{flags={'x'}}", "{flags={{}}}", "{x=1}", "(1, f)"}) {
    lines.push_back(std::string("load #!lua name=l\nlocal function f() end redis.register_function") + arguments);
  }
  lines.insert(lines.end(), {"FUNCTION LOAD \"#!lua name=l\\nx\"", "FUNCTION LOAD FOO x", "FUNCTION STATS", "FCALL taken 0"});
  expect_same_transcript(lines);
}

TEST_CASE("functions are listed, called and deleted as Redis's are") {
  std::vector<std::string> lines = {
      ("load #!lua name=l\nlocal n = 0 redis.register_function{FUNCTION_NAME='Count', description='d', callback=function(k, a) "
      "n = n + 1 return {n, k, a} end, flags={'allow-stale', 'NO-WRITES', 'no-cluster', 'allow-oom', 'allow-cross-slot-keys'}}"),
      "FUNCTION LIST", "FUNCTION LIST WITHCODE LIBRARYNAME L*", "FUNCTION LIST LIBRARYNAME x", "FUNCTION LIST x",
      "FUNCTION LIST LIBRARYNAME", "FUNCTION LIST WITHCODE WITHCODE", "FCALL count 1 k v", "2:FCALL_RO COUNT 0", "FLUSHALL",
      "SCRIPT FLUSH", "FCALL count 0 a b", "FCALL no x", "FCALL count x", "FCALL count -1", "FCALL count 2 k",
      "FUNCTION DELETE L", "FUNCTION KILL", "FUNCTION FLUSH x", "FUNCTION FLUSH a b", "FUNCTION RESTORE x",
      "FUNCTION RESTORE x y", "FUNCTION RESTORE x y z", "FUNCTION DELETE l", "FCALL count 0", "FUNCTION STATS", "SET k v"};
  for (const char* body : {"error('x')", "return KEYS", "x = 1", "redis.register_function('b', function() end)",
      "return redis.call('INCR', 'k')", "return redis.call('SET', keys[1], args[1])", "return redis.replicate_commands()",
      "return redis.set_repl(redis.REPL_ALL)", "return cjson.encode(args)", "return r.call('PING')",
      "r.register_function('b', function() end)", "return redis.call('FCALL', 'f', 0)"}) {
    lines.insert(lines.end(), {"load " + library_with("f", body), "FCALL f 1 k v"});
  }
  lines.insert(lines.end(), {"FCALL_RO f 0", "load " + library_with("f", "return redis.call('DEL', 'k')", "'no-writes'"),
      "FCALL f 0", "MULTI", "load " + library_with("g", "return 7"), "FCALL g 0", "FUNCTION FLUSH ASYNC", "FCALL g 0", "EXEC"});
  expect_same_transcript(lines);
}

TEST_CASE("a script that declares itself is refused beforehand where Redis's is") {
  const std::vector<std::string> calls = {
      "lua return 1", "lua #!lua\nreturn 1", "lua #!lua flags=no-writes\nreturn 1", "lua #!lua flags=allow-oom\nreturn 1",
      "EVALSHA cb70127618f0b0be70c53cf6bfcfa54a29d9b0c0 0", "FCALL f 0", "FCALL_RO g 0", "FUNCTION DELETE none",
      "MULTI", "lua #!lua\nreturn 1", "EXEC"};
  std::vector<std::string> lines = {"load " + library_with("f", "return 1"), "load " + library_with("g", "return 1", "'no-writes'"),
      "SCRIPT LOAD \"#!lua\\nreturn 1\"", "EVAL_RO \"#!lua\\nreturn 1\" 0", "lua #!lua flags=\nreturn 1", "lua #!lua flags=no-writes,\nreturn 1"};
  for (const char* state : {"CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0 min-replicas-to-write 1"}) {
    lines.insert(lines.end(), {"SET k v", state});
    lines.insert(lines.end(), calls.begin(), calls.end());
  }
  expect_same_transcript(lines);
}

TEST_CASE("cmsgpack and struct give what Redis's do") {
  std::vector<std::string> lines;
  for (const char* script : {
      "redis.set_repl()", "redis.set_repl(9)", "return {redis.REPL_NONE, redis.REPL_AOF, redis.REPL_REPLICA, redis.REPL_ALL}",
      "return {redis.breakpoint(), type(os.clock()), os.time, redis.debug(1)}", "return cmsgpack.pack()",
      "return cmsgpack.pack(nil, true, false, 0, -1, -32, -33, 127, 128, 255, 256, -128, -129, 65535, 65536, -32768, -32769)",
      "return cmsgpack.pack(2^32 - 1, 2^32, -2^31, -2^31 - 1, 2^53, 2^63, -2^63, 1.5, 0.1, 1/0, -1/0, 1e300)",
      "return cmsgpack.pack('a', {}, {1, 2}, {a=1}, {[2]=1}, {1, nil, 3}, {[1.5]=1}, {[0]=1}, type, cjson.null)",
      "local t = {} t[1] = t return cmsgpack.pack(t)",
      ("local r = {} for _, n in ipairs{31, 32, 255, 256, 65535, 65536} do local s = ('a'):rep(n) local t = {} for i = 1, n do t[i] = i end "
      "r[#r + 1] = {redis.sha1hex(cmsgpack.pack(s, t)), #cmsgpack.unpack(cmsgpack.pack(s)), #cmsgpack.unpack(cmsgpack.pack(t))} end return r"),
      "return {cmsgpack.unpack('')}", "return {cmsgpack.unpack('\\146\\2')}", "return {cmsgpack.unpack('\\196\\1a')}",
      "return {cmsgpack.unpack('\\129\\192\\1')}", "return {cmsgpack.unpack({})}", "return cmsgpack.unpack('\\221\\255\\255\\255\\255')",
      "return cmsgpack.unpack(('\\1'):rep(10000))", "return {cmsgpack.unpack_limit('\\1')}",
      "local r = {} for most = -1, 3 do for offset = -1, 4 do r[#r + 1] = {pcall(cmsgpack.unpack_limit, '\\1\\2\\3', most, offset)} end end return r",
      "return {{cmsgpack.unpack_one('\\1\\2')}, {cmsgpack.unpack_one('\\1\\2', 1)}, {cmsgpack.unpack_one('\\1\\2', 2)}}",
      "return struct.pack('>bBhHlLTiI3', -1, 255, -2, 3, -4, 5, 6, 7, 8)", "return struct.pack('<!4bi2bdxf', 1, 2, 3, 1.5, 2.5)",
      "return struct.pack('!bdb', 1, 2, 3)", "return struct.pack('c2c0sc', 'abc', 'de', 'f', 'gh')", "return struct.pack('c3', 'a')",
      "return struct.pack('y', 1)", "return struct.pack('!3b', 1)", "return struct.pack('i33', 1)", "return struct.pack('i0', 1)",
      "return struct.pack('>i16i16', -2, 2)", "return struct.pack('i99999999999', 1)", "return struct.pack('b')",
      "return struct.pack('b b', 1.9, -1.9)", "return struct.pack('>L', 2^63 + 2^20)", "return struct.pack('!4bi3bi6', 1, 2, 3, 4)",
      "return {struct.unpack('>bHi3', '\\255\\1\\2\\255\\255\\254')}", "return {struct.unpack('bc0s', '\\2abcd\\0e')}",
      "return {struct.unpack('c0', 'a')}", "return {struct.unpack('bc0', '\\5a')}", "return {struct.unpack('bc0', '\\255a')}",
      "return {struct.unpack('s', 'a')}", "return {struct.unpack('i', 'a')}", "return {struct.unpack('b', 'ab', 2)}",
      "return {struct.unpack('b', 'ab', 0)}", "return {struct.unpack('b', 'ab', -1)}", "return {struct.unpack('xb', 'ab')}",
      "return {struct.unpack('>I9', '\\1\\0\\0\\0\\0\\0\\0\\0\\2')}", "return tostring(struct.unpack('>f', struct.pack('>f', 0.1)))",
      "return struct.size('!bdc3x')", "return struct.size('s')", "return struct.size('c0')", "return struct.size('#')"}) {
    lines.push_back(std::string("lua ") + script);
  }
  expect_same_transcript(lines);
}
// clang-format on

TEST_CASE("random bytes and formats decode as in Redis") {
  if (redis_is_before(8)) return skip("needs Redis 8");
  const TestServer cellar;
  const TestServer redis({}, redis_program("redis-server"));
  Client ours = cellar.connect();
  Client theirs = redis.connect();
  // A table's order is Lua's own, so only its size is shown.
  const std::string script =
      "local function show(...) local r = {...} for i = 1, select('#', ...) do local v = r[i] "
      "if type(v) == 'table' then v = #cmsgpack.pack(v) end r[i] = v ~= v and 'nan' or tostring(v) end return r end "
      "return {show(pcall(cmsgpack.unpack, ARGV[1])), show(pcall(struct.unpack, ARGV[2], ARGV[1])), "
      "show(pcall(struct.size, ARGV[2])), show(pcall(struct.pack, ARGV[2], 1, -2, 300, 4.5, 2^40, 6, 7, 8, 9))}";
  const uint64_t first_seed = seed(16);
  CAPTURE(first_seed);
  std::mt19937_64 random(first_seed);
  const std::vector<std::string> options = split("b B h H l L T i I i2 I3 i7 f d x s c c0 c3 < > ! !2 !4 y");
  for (int i = 0; i < 2000; ++i) {
    std::string bytes(random() % 24, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random() % 2 == 0 ? random() % 4 : 0x80 + random() % 0x60);
    std::string format;
    for (uint64_t left = random() % 6; left > 0; --left) format += options[random() % options.size()];
    CAPTURE(printable(bytes), format);
    const Request request = {"EVAL", script, "0", bytes, format};
    REQUIRE(ours.call(request).str() == theirs.call(request).str());
  }
}

TEST_CASE("`server` is `redis`, in scripts and in libraries") {
  const TestServer server;
  Client client = server.connect();
  CHECK(client("EVAL \"return {server == redis, server.call('ECHO', 'a')}\" 0") == R"([1, "a"])");
  client.call(
      {"FUNCTION", "LOAD", "#!lua name=l\nserver.register_function('f', function() return server.call('PING') end)"});
  CHECK(client("FCALL f 0") == "+PONG");
}

TEST_CASE("libraries survive a crash, from the log and from a snapshot, and reach replicas") {
  TestServer primary;
  Client client = primary.connect();
  for (const char* name : {"saved", "deleted", "replaced"})
    client.call({"FUNCTION", "LOAD", library_with(name, "return 1")});
  REQUIRE(client("SAVE") == "+OK");
  const TestServer replica(replica_of(primary.port()));
  Client follower = replica.connect();
  REQUIRE(catches_up(follower, client));
  CHECK(follower("FCALL replaced 0") == "-READONLY You can't write against a read only replica.");

  client("FUNCTION DELETE deleted");
  client.call({"FUNCTION", "LOAD", "REPLACE", library_with("replaced", "return 2", "'no-writes'")});
  const std::string listed = client("FUNCTION LIST WITHCODE");
  CHECK(ask(client, "FUNCTION LIST").elements.size() == 2);
  REQUIRE(catches_up(follower, client));
  CHECK(follower("FUNCTION LIST WITHCODE") == listed);
  CHECK(follower("FCALL replaced 0") == "2");

  primary.stop(SIGKILL);
  primary.start();
  CHECK(primary.connect()("FCALL saved 0") == "1");
  CHECK(primary.connect()("FUNCTION LIST WITHCODE") == listed);
}

TEST_CASE("FUNCTION DUMP and RESTORE exchange libraries with Redis, all or none") {
  const TestServer cellar;
  const TestServer redis({}, redis_program("redis-server"));
  std::array clients = {cellar.connect(), redis.connect()};
  for (const size_t from : {0, 1}) {
    Client& source = clients[from];
    Client& target = clients[1 - from];
    for (Client& client : clients) client("FUNCTION FLUSH");
    for (const char* name : {"a", "b"}) source.call({"FUNCTION", "LOAD", library_with(name, "return 1")});
    for (const char* name : {"b", "c"}) target.call({"FUNCTION", "LOAD", library_with(name, "return 2")});
    const auto restore = [&, payload = ask(source, "FUNCTION DUMP").text](const char* policy) {
      std::string outcome = target.call({"FUNCTION", "RESTORE", payload, policy}).str();
      for (const std::string name : {"a", "b", "c"}) outcome += " " + target("FCALL " + name + " 0").substr(0, 1);
      return outcome;
    };
    CHECK(restore("APPEND") == "-ERR Library b already exists - 2 2");
    CHECK(restore("REPLACE") == "+OK 1 1 2");
    CHECK(restore("FLUSH") == "+OK 1 1 -");
  }
}

TEST_CASE("a busy function is shown by FUNCTION STATS, and only FUNCTION KILL stops it") {
  const TestServer server({"--busy-reply-threshold", "10"});
  Client caller = server.connect();
  Client admin = server.connect();
  caller.call({"FUNCTION", "LOAD", library_with("spin", "while true do end")});
  caller.send(encode({"FCALL", "spin", "1", "k", "v"}));
  REQUIRE(eventually([&] { return admin("PING").starts_with("-BUSY"); }));
  CHECK(ask(admin, "FUNCTION STATS").field("running_script").field("command").str() ==
        R"(["FCALL", "spin", "1", "k", "v"])");
  CHECK_THAT(admin("SCRIPT KILL"), says("You can only call FUNCTION KILL"));
  CHECK(admin("FUNCTION KILL") == "+OK");
  CHECK_THAT(caller.read().text, says("Script killed by user"));
  CHECK(ask(admin, "FUNCTION STATS").field("running_script").is_null());
}

TEST_CASE("a library that hoards memory is started afresh, and others go on working") {
  const TestServer server({"--script-memory-limit", "4mb"});
  Client client = server.connect();
  client.call({"FUNCTION", "LOAD", library_with("plain", "return 1")});
  client.call({"FUNCTION", "LOAD",
               "#!lua name=hoard\nlocal kept = {} redis.register_function('hoard', function() "
               "while true do kept[#kept + 1] = ('x'):rep(1000) .. #kept end end)"});
  for (int i = 0; i < 2; ++i) {
    CHECK_THAT(client("FCALL hoard 0"), says("script-memory-limit"));
    CHECK(client("FCALL plain 0") == "1");
  }
}

}  // namespace
}  // namespace cellar::test
