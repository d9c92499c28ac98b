// Scripts at the limits of Lua's stack, its memory and time.
#include <map>

#include "server/scripting/lua.h"
#include "server/scripting/string_table.h"
#include "tests/support/random.h"
#include "tests/unit/server/scripting/eval.h"

namespace cellar::test {
namespace {

// Defines fill(), after which Lua has not a byte left.
const std::string kFill = R"(
  local ballast, filled = {}, 0
  for i = 1, 4096 do ballast[i] = false end
  local function add(size) ballast[filled + 1] = ('x'):rep(size) .. filled filled = filled + 1 end
  local function link() ballast[1] = {ballast[1]} end
  local function fill()
    for shift = 19, 4, -1 do
      while pcall(add, 2^shift) do end
      pcall(collectgarbage)
    end
    while pcall(link) do end
    collectgarbage('stop')
    while pcall(link) do end
  end
)";

TEST_CASE("a write with as many arguments as Lua's stack holds gives its reply") {
  const TestServer server;
  Client client = server.connect();
  for (const std::string call : {"redis.call(", "redis.pcall(", "select(2, pcall(redis.call, "}) {
    for (const size_t count : {7995, 7997, 7998, 7999}) {
      client("DEL list");
      const std::string script = "return " + call + "'LPUSH', 'list', unpack(ARGV))" + (call[0] == 's' ? ")" : "");
      CHECK(eval(client, script, Request(count, "v")) == std::to_string(count));
    }
  }
}

TEST_CASE("a write that worked gives its reply, though that passes script-memory-limit") {
  const TestServer server({"--script-memory-limit", "2mb"});
  Client client = server.connect();
  const std::string large(3'000'000, 'v');
  client.call({"RPUSH", "from", large, large + "2", large + "3"});
  CHECK(eval(client, "return #redis.call('LPOP', 'from')") == "3000000");
  CHECK(eval(client, "for i = 1, 2 do redis.call('RPUSH', 'to', (redis.call('LPOP', 'from'))) end return {'moved'}") ==
        R"(["moved"])");
  CHECK(client("LLEN to") == "2");
  CHECK(contains(eval(client, "return #redis.call('LINDEX', 'to', 0)"), "script-memory-limit"));

  CHECK(eval(client, kFill + "fill() return redis.call('SET', 'k', 'v')") == "+OK");
  CHECK(eval(client, kFill + "local result = {{1}} redis.call('INCR', 'n') fill() return result") == "[[1]]");
}

TEST_CASE("a script that hoards the replies of writes is stopped before a write, and not after one") {
  const TestServer server({"--script-memory-limit", "2mb"});
  Client client = server.connect();
  for (int i = 0; i < 10; ++i) client.call({"RPUSH", "list", std::to_string(i) + std::string(1'000'000, 'v')});
  const int64_t received = client
                               .call(script_request(R"(
      local kept, count = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, 0
      pcall(function() for i = 1, 10 do kept[i] = redis.call('LPOP', 'list') count = i end end)
      return count)"))
                               .integer();
  CHECK((received >= 2 && received <= 4));
  CHECK(client("LLEN list") == std::to_string(10 - received));
}

TEST_CASE("running out of memory while passing values to a coroutine is only an error") {
  const TestServer server({"--script-memory-limit", "2mb"});
  Client client = server.connect();
  const std::string reply = eval(client, kFill + R"(
      local values, thread = {}, coroutine.create(function() end)
      for i = 1, 3000 do values[i] = i end
      local function resume(...) fill() return coroutine.resume(thread, ...) end
      local function grow(...) select('#', ...) return select('#', ...) end
      grow(unpack(values, 1, 7000))
      return resume(unpack(values)))");
  CHECK(contains(reply, "script-memory-limit"));
  CHECK(eval(client, "return 1") == "1");
}

TEST_CASE("BUSY and SCRIPT KILL reach whatever a script is slow in") {
  // Holes make this table's length half a billion.
  std::string holey = "local t = {";
  for (int i = 0; i < 30; ++i) holey += "[2^" + std::to_string(i) + "] = 1, ";
  holey += "} ";
  std::string conditions = "return ";
  for (int i = 0; i < 60'000; ++i) conditions += "a and ";
  const std::string scripts[] = {
      "local t = {} for i = 1, 40 do t = {t, t} end return t",
      "return ('a'):rep(100):find(('a*'):rep(50) .. 'b')",
      "return ('a'):rep(100):match(('a?'):rep(100) .. ('a'):rep(100) .. 'b')",
      "for _ in ('a'):rep(1e6):gmatch('.-b') do end",
      "return ('('):rep(1e6):gsub('%b()', '')",
      "return ('a'):rep(1e6):find('[' .. ('b'):rep(1e6) .. ']')",
      "local s, t = ('a'):rep(1e7), {} s = {s .. 1, s .. 2} for i = 1, 1e5 do t[i] = s[i % 2 + 1] end table.sort(t)",
      holey + "table.foreachi(t, math.randomseed)",
      "while true do (''):rep(2^31 - 1) end",
      "local s = ('a'):rep(1e7) while true do s:upper() end",
      "local s = '[' .. ('1,'):rep(1e6) .. '1]' while true do cjson.decode(s) end",
      "local function spin() while true do end end while true do xpcall(spin, spin) end",
      "local function spin() while true do end end while true do pcall(coroutine.wrap(spin)) end",
      "local a " + conditions + "a",
      "while true do loadstring('local a " + conditions + "a') end",
  };
  const TestServer server({"--busy-reply-threshold", "20", "--threads", GENERATE("1", "2")});
  Client runner = server.connect();
  Client other = server.connect();
  for (const std::string& script : scripts) {
    CAPTURE(script.substr(0, 100));
    runner.send(encode(script_request(script)));
    REQUIRE(eventually([&] { return other("GET k").starts_with("-BUSY"); }));
    CHECK(other("SCRIPT KILL") == "+OK");
    CHECK(runner.read().text.starts_with("ERR Script killed by user"));
    CHECK(eval(runner, "return {1}") == "[1]");
  }
  CHECK(contains(eval(runner, holey + "table.remove(t, 1)"), "too many elements"));
  CHECK(contains(eval(runner, "table.insert({}, -2^31, 1)"), "too many elements"));
}

TEST_CASE("SCRIPT KILL reaches the conversion of arguments") {
  const TestServer server({"--busy-reply-threshold", "1"});
  Client runner = server.connect();
  Client other = server.connect();
  // Short strings that were made to have one hash. Lua hashes from the end, and several pairs of bytes have one effect.
  const auto step = [](uint32_t hash, uint32_t byte) { return hash ^ ((hash << 5) + (hash >> 2) + byte); };
  constexpr uint32_t kLength = 30;
  Request arguments = {""};
  for (uint32_t hash = kLength; arguments[0].size() < kLength;) {
    std::map<uint32_t, Request> pairs;
    for (uint32_t n = 0; n < 65536; ++n) {
      pairs[step(step(hash, n >> 8), n & 255)].push_back({static_cast<char>(n), static_cast<char>(n >> 8)});
    }
    const auto& [next, endings] = *std::max_element(pairs.begin(), pairs.end(),
                                                    [](auto& a, auto& b) { return a.second.size() < b.second.size(); });
    Request longer;
    for (const std::string& ending : endings) {
      for (size_t i = 0; i < arguments.size() && longer.size() < 100'000; ++i) longer.push_back(ending + arguments[i]);
    }
    arguments = std::move(longer);
    hash = next;
  }
  REQUIRE(arguments.size() == 100'000);
  runner.send(encode(script_request("return redis.call('SET', 'ran', 1)", arguments)));
  REQUIRE(eventually([&] { return other("SCRIPT KILL") == "+OK"; }));
  CHECK(runner.read().text.starts_with("ERR Script killed by user"));
  CHECK(other("GET ran") == "nil");
}

TEST_CASE("similar strings keep their identity, wherever they come from") {
  const TestServer server;
  Client client = server.connect();
  const std::string script = R"(
      redis.call('DEL', 'list')
      for i = 1, #ARGV do redis.call('RPUSH', 'list', ARGV[i]) end
      local listed, decoded, cut = redis.call('LRANGE', 'list', 0, -1), cjson.decode(cjson.encode(ARGV)), {}
      for text in table.concat(ARGV, ' '):gmatch('%S+') do cut[#cut + 1] = text end
      for i, text in ipairs(ARGV) do
        if text ~= listed[i] or text ~= decoded[i] or text ~= cut[i] or text == ARGV[i - 1] then return i end
        if i % 500 == 0 and text ~= text:sub(1, 100) .. text:sub(101) then return -i end
      end
      return 'same')";
  for (const size_t count : {30'000, 100, 5000}) CHECK(eval(client, script, similar_strings(count)) == "\"same\"");
}

// A Lua state with a StringTable, whose allocator can be told to fail.
struct BareLua {
  BareLua() { strings.attach(state, memory); }
  BareLua(const BareLua&) = delete;
  BareLua& operator=(const BareLua&) = delete;
  ~BareLua() { lua_close(state); }

  static void* allocate(void* self, void* block, size_t old_size, size_t size) {
    BareLua& lua = *static_cast<BareLua*>(self);
    if (size > old_size && lua.on_growth && !lua.on_growth()) return nullptr;
    lua.memory += size - old_size;
    if (size > 0) return std::realloc(block, size);
    lua.strings.forget(block);
    std::free(block);
    return nullptr;
  }

  lua::StringTable strings;
  size_t memory = 0;
  std::function<bool()> on_growth;
  lua_State* state = lua_newstate(allocate, this);
};

TEST_CASE("Lua does not walk past similar strings to add another") {
  BareLua lua;
  const Request texts = similar_strings(101);
  lua_checkstack(lua.state, 101);
  for (size_t i = 0; i < 100; ++i) lua.strings.push(lua.state, texts[i]);
  // A walk would take this impostor for the new string.
  char* impostor = const_cast<char*>(lua_tostring(lua.state, 50));
  texts[100].copy(impostor, texts[100].size());
  lua.strings.push(lua.state, texts[100]);
  CHECK(lua_tostring(lua.state, -1) != impostor);
  texts[49].copy(impostor, texts[49].size());
}

TEST_CASE("there is one copy of each string, through collections, resizes and failures to allocate") {
  const uint64_t used_seed = seed(13);
  CAPTURE(used_seed);
  Random random(used_seed);
  const Request texts = similar_strings(300);
  BareLua lua;
  lua_State* state = lua.state;
  lua_newtable(state);
  std::vector<const char*> kept(texts.size());
  size_t wrong = 0;
  for (int round = 0; round < 100'000; ++round) {
    const size_t number = random.below(texts.size());
    if (random.percent(3)) lua_gc(state, LUA_GCSTEP, 0);
    for (int i = random.below(2000) == 0 ? 3000 : 0; i > 0; --i, lua_pop(state, 1)) lua::push(state, std::to_string(i));
    if (random.percent(2)) {
      std::pair<BareLua*, std::string_view> attempt(&lua, texts[number]);
      int allowed = 1;  // for the call itself
      lua.on_growth = [&] { return allowed-- > 0; };
      const auto push = [](lua_State* called) {
        const auto [owner, text] = *static_cast<decltype(attempt)*>(lua_touserdata(called, 1));
        owner->strings.push(called, text);
        return 0;
      };
      lua_cpcall(state, push, &attempt);
      lua_settop(state, 1);
      lua.on_growth = nullptr;
    }
    random.percent(80) ? lua.strings.push(state, texts[number]) : lua::push(state, texts[number]);
    wrong += lua::text_at(state, -1) != texts[number] || (kept[number] && kept[number] != lua_tostring(state, -1));
    if (random.percent(50)) lua_pushnil(state);
    kept[number] = lua_tostring(state, -1);
    lua_rawseti(state, 1, static_cast<int>(number));
    lua_settop(state, 1);
  }
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace cellar::test
