// The faults that Redis has fixed in its own copy of Lua and its libraries are out of reach in Debian's.
#include <sys/mman.h>

#include "server/scripting/sandbox.h"
#include "tests/unit/server/scripting/eval.h"

namespace cellar::test {
namespace {

// Each script must give a reply that holds its text, and leave the server well.
void expect_replies(std::initializer_list<std::pair<const char*, const char*>> cases) {
  const TestServer server;
  Client client = server.connect();
  for (const auto& [script, part] : cases) {
    const std::string reply = eval(client, script);
    CAPTURE(script, reply.substr(0, 300));
    CHECK(contains(reply, part));
  }
  CHECK(client("SCRIPT FLUSH") == "+OK");
}

TEST_CASE("CVE-2014-5461: a function with many parameters and ... has room on the stack") {
  expect_replies({{R"(local names = {} for i = 1, 190 do names[i] = 'p' .. i end
                      local f = loadstring('return function(' .. table.concat(names, ',') .. ', ...) return p190 end')()
                      local function at(depth) if depth > 0 then return (at(depth - 1)) end return f() end
                      for depth = 0, 300 do coroutine.wrap(at)(depth) end return 'done')",
                   "done"}});
}

TEST_CASE("CVE-2015-4335: bytecode can be neither made nor loaded") {
  expect_replies({{"\033LuaQ", "bytecode cannot be loaded"},
                  {"return loadstring('\\27LuaQ')", "bytecode cannot be loaded"},
                  {"return type(string.dump) .. type(('').dump)", "nilnil"},
                  {"return load", "nonexistent global"}});
}

TEST_CASE("CVE-2015-8080, 2018-11219 and 2020-14147: no size or offset overflows in struct") {
  expect_replies({{"return struct.pack('>I2147483648', '10')", "integral size overflow"},
                  {"return struct.unpack('bc0', '\\255a')", "data string too short"},
                  {"return struct.unpack('f', 'abcd', -2)", "data string too short"},
                  {"return struct.unpack('c2147483647', 'a', 2^31)", "data string too short"},
                  {"return struct.unpack(('b'):rep(1e5), ('a'):rep(1e5))", "too many results"}});
}

TEST_CASE("CVE-2018-11218: cmsgpack overruns no stack, and makes nothing vast") {
  expect_replies({{"local t = {} for i = 1, 7990 do t[i] = {{i}} end return #cmsgpack.pack(unpack(t)) > 0", "1"},
                  {"return cmsgpack.unpack(('\\145'):rep(1e5))", "too many nested data structures (1001)"},
                  {"local t = ('x'):rep(2^24) for i = 1, 8 do t = {t, t} end return cmsgpack.pack(t)", "too large"}});
}

TEST_CASE("CVE-2022-0543: package is absent") {
  expect_replies({{"return package", "nonexistent global"},
                  {"return require", "nonexistent global"},
                  {"return module", "nonexistent global"}});
}

TEST_CASE("CVE-2021-32626: converting deep or wide values does not overrun Lua's stack") {
  expect_replies({{"local t = {} for i = 1, 999 do t = {t} end return t", "[[[["},
                  {"local t = {} t.map = {[t] = t} return t", "stack limit"},
                  {"local t = {} for i = 1, 1e5 do t = {set = {[t] = true}} end return t", "stack limit"},
                  {"return #redis.call('COMMAND', 'DOCS') > 100", "1"},
                  {"return cjson.decode(('['):rep(1e5))", "too many nested data structures (1001)"},
                  {"local t = {} t[1] = t cjson.encode_max_depth(1e9) return cjson.encode(t)", "excessive nesting"},
                  {"return loadstring(('('):rep(1e5)) == nil", "1"}});
}

TEST_CASE("CVE-2021-32672: there is no debugger") {
  const TestServer server;
  CHECK(server.connect()("SCRIPT DEBUG YES").starts_with("-ERR unknown subcommand"));
}

TEST_CASE("CVE-2022-24735, 2022-24736 and 2025-46818: a script can leave nothing behind for another") {
  expect_replies({{"redis.call = print", "nonexistent global"},
                  {"redis.call = type", "readonly table"},
                  {"rawset(cjson, 'decode', type)", "readonly table"},
                  {"rawset(_G, 'redis', {})", "readonly table"},
                  {"setmetatable(string, {})", "protected metatable"},
                  {"return tostring(getmetatable('')) .. tostring(getmetatable(_G))", "falsefalse"},
                  {"setmetatable(cjson.null, {})", "table expected"},
                  {"setmetatable(type, {})", "table expected"},
                  {"return getfenv", "nonexistent global"},
                  {"return setfenv", "nonexistent global"},
                  {"return debug", "nonexistent global"},
                  {"KEYS.left = 1 setmetatable(ARGV, {}) collectgarbage('setpause', 0) collectgarbage('setstepmul', 1) "
                   "collectgarbage('stop')",
                   "nil"},
                  {"return {type(KEYS.left), type(getmetatable(ARGV))}", R"(["nil", "nil"])"},
                  {"for i = 1, 1e5 do local t = {} end return gcinfo() < 1000", "1"},
                  {"return {collectgarbage('setpause', 200), collectgarbage('setstepmul', 200)}", "[200, 200]"}});
}

TEST_CASE("CVE-2022-24834: cjson is never asked for text whose size overflows") {
  expect_replies(
      {{"local s, t = ('\\0'):rep(1e6), {} for i = 1, 100 do t[i] = s end return cjson.encode(t)", "too large"},
       {"return cjson.encode({[2^31 - 1] = 1})", "excessively sparse"}});
}

TEST_CASE("CVE-2024-31449: bit.tohex takes the least width") {
  expect_replies({{"return bit.tohex(65535, -2147483648)", "\"0000FFFF\""},
                  {"return bit.tohex(65535, '-2147483648')", "\"0000FFFF\""},
                  {"return bit.tohex(65535, 2^31) .. bit.tohex(65535, 3 * 2^31 + 0.25)", "\"0000FFFF0000FFFF\""},
                  {"return bit.tohex(65535, 2^31 - 1) .. bit.tohex(255, -2)", "\"0000ffffFF\""}});
}

TEST_CASE("CVE-2024-46981: no script has a finalizer, so Lua can be closed at any stage of collecting") {
  const TestServer server;
  Client client = server.connect();
  CHECK(contains(eval(client, "return newproxy"), "nonexistent global"));
  for (int steps = 0; steps < 60; ++steps) {
    CHECK(eval(client,
               "for i = 1, 500 do local t = setmetatable({}, {__gc = error}) end for i = 1, ARGV[1] do "
               "collectgarbage('step') end",
               {std::to_string(steps)}) == "nil");
    CHECK(client("SCRIPT FLUSH") == "+OK");
  }
}

TEST_CASE("CVE-2025-46817: unpack and indexing do not overflow") {
  expect_replies({{"return {unpack({1, 2, 3}, -2, 2147483647)}", "too many results"},
                  {"return {unpack({1, 2, 3}, 0, 2147483647)}", "too many results"},
                  {"return {unpack({1, 2, 3}, -2147483648, -2)}", "too many results"},
                  {"return {unpack({1, 2, 3}, 2^32, 2^33 - 2^31 - 1)}", "too many results"},
                  {"return select('#', unpack({1, 2, 3}, 2147483647, 2147483647))", "1"},
                  {"local t = {1, 2, 3} t[-2^31] = 7 return {t[-2^31], unpack(t, -2^31, -2^31)}", "[7, 7]"}});
}

TEST_CASE("CVE-2025-46819: the lexer never sees a source whose brackets overflow its counts") {
  expect_replies(
      {{"local bar = ('='):rep(1e6) return loadstring('return [' .. bar .. '[ok]' .. bar .. ']')()", "\"ok\""}});

  // Untouched pages stand for the 2 GB that the overflow needs.
  constexpr size_t kSize = size_t{2} << 30;
  void* pages = mmap(nullptr, kSize, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  REQUIRE(pages != MAP_FAILED);
  lua_State* state = luaL_newstate();
  CHECK(lua::load_source(state, {static_cast<const char*>(pages), kSize}, "large") == LUA_ERRSYNTAX);
  CHECK(contains(lua::text_at(state, -1), "larger than 512 MB"));
  lua_close(state);
  munmap(pages, kSize);
}

TEST_CASE("CVE-2025-49844: a chunk's name outlives collections while it is parsed") {
  expect_replies({{R"(collectgarbage('setpause', 0) collectgarbage('setstepmul', 0)
                      for i = 1, 100 do
                        local source = '--' .. i .. '\0\n' .. ('do local a = "x" end '):rep(100) .. '('
                        local _, why = loadstring(source)
                        if not why:find('[string "--' .. i .. '"]', 1, true) then return why end
                      end return 'done')",
                   "done"}});
}

}  // namespace
}  // namespace cellar::test
