// Random arguments for the functions that scripts can call.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "server/scripting/redis_library.h"
#include "server/scripting/sandbox.h"
#include "tests/support/random.h"
#include "tests/unit/server/scripting/eval.h"

namespace cellar::test {
namespace {

// Read from the libraries themselves, so that a new function is not missed.
std::vector<std::string> library_functions() {
  lua_State* state = luaL_newstate();
  lua::open_libraries(state);
  lua::push_redis_library(state, lua::Caller::kScript);
  lua_setglobal(state, "redis");
  luaL_dostring(state, R"(
      local names = {}
      for name, value in pairs(_G) do
        if type(value) == 'function' then names[#names + 1] = name end
        for field, member in next, type(value) == 'table' and name ~= '_G' and value or {} do
          if type(member) == 'function' then names[#names + 1] = name .. '.' .. field end
        end
      end
      local all = '' for i = 1, #names do all = all .. ' ' .. names[i] end return all)");
  Request names = split(lua::text_at(state, -1));
  lua_close(state);
  std::sort(names.begin(), names.end());
  return names;
}

// Lua expressions.
constexpr std::string_view kAwkwardValues[] = {"nil",
                                               "true",
                                               "false",
                                               "0",
                                               "1",
                                               "-1",
                                               "2",
                                               "8",
                                               "-9",
                                               "0.5",
                                               "255",
                                               "7999",
                                               "8001",
                                               "1e6",
                                               "2^31 - 1",
                                               "2^31",
                                               "-2^31",
                                               "-2^31 + 1",
                                               "-2^31 - 1",
                                               "2^32",
                                               "2^53",
                                               "2^63",
                                               "-2^63",
                                               "1e308",
                                               "1/0",
                                               "-1/0",
                                               "0/0",
                                               "''",
                                               "'a'",
                                               "'\\0'",
                                               "'\\255\\0a'",
                                               "'-2147483648'",
                                               "'0x7fffffff'",
                                               "'#'",
                                               "'%'",
                                               "'%99.99f%q%c%s'",
                                               "'%-+ #099d%5.s%x'",
                                               "'%1%0'",
                                               "'(()a*)%2'",
                                               "'[^%'",
                                               "'%b'",
                                               "'%f[%z]'",
                                               "'.-'",
                                               "'\\27Lua'",
                                               "'return ...'",
                                               "'[{\"a\":\"\\\\ud800'",
                                               "'[1,{\"a\":null}]'",
                                               "'step'",
                                               "'setstepmul'",
                                               "'setpause'",
                                               "'stop'",
                                               "'on'",
                                               "'GET'",
                                               "'RPUSH'",
                                               "long",
                                               "{}",
                                               "{3, 1, 2}",
                                               "{'b', 1, {}}",
                                               "{1, nil, 3, [-2^31] = 1, [2^31 - 1] = 1}",
                                               "{err = 'E x'}",
                                               "wide",
                                               "cycle",
                                               "tricky",
                                               "_G",
                                               "string",
                                               "cjson.null",
                                               "error",
                                               "pcall",
                                               "unpack",
                                               "rawequal",
                                               "coroutine.yield",
                                               "function(...) return ... end",
                                               "function() return true end",
                                               "function() collectgarbage() end",
                                               "coroutine.create(function(...) coroutine.yield(...) end)",
                                               "coroutine.wrap(function() error() end)"};

const std::string kAwkwardLocals = R"(
    local long, wide, cycle = ('ab('):rep(400), {}, {}
    for i = 1, 300 do wide[i] = -i end
    cycle[1] = cycle cycle.map = cycle
    local tricky = setmetatable({}, {__index = function(t, k) return t[k] end, __newindex = error, __tostring = next,
                                     __call = pcall, __lt = rawequal, __concat = error, __mode = 'kv'})
)";

TEST_CASE("no library function harms the server, whatever its arguments") {
  const uint64_t used_seed = seed(5);
  Random random(used_seed);
  const TestServer server({"--script-memory-limit", "1mb"});
  Client client = server.connect();
  const std::vector<std::string> functions = library_functions();
  REQUIRE(functions.size() > 100);
  for (const std::string& function : functions) {
    for (int batch = 0; batch < 10; ++batch) {
      std::string script = kAwkwardLocals;
      for (int call = 0; call < 100; ++call) {
        script += "pcall(" + function;
        for (size_t i = random.below(5); i > 0; --i) {
          script.append(", ").append(kAwkwardValues[random.below(std::size(kAwkwardValues))]);
        }
        script += random.percent(2) ? ", unpack(wide, 1, 7990))\n" : ")\n";
      }
      CAPTURE(used_seed, script);
      const std::string reply = eval(client, script + "return 'done'");
      CAPTURE(reply);
      REQUIRE((reply == "\"done\"" || contains(reply, "script-memory-limit")));
    }
  }
  CHECK(eval(client, "return cjson.decode('[7]')[1] + #string.rep('a', 3)") == "10");
}

TEST_CASE("table.sort orders large tables as it does small ones") {
  const TestServer server;
  Client client = server.connect();
  const std::string script = R"(
      local t, size = {}, tonumber(ARGV[1])
      for i = 1, size do t[i] = i * 7 % size end
      table.sort(t)
      for i = 1, size do if t[i] ~= i - 1 then return i end end
      t[size / 2] = 'text'
      return select(2, pcall(table.sort, t)))";
  for (const char* size : {"100", "10000"}) CHECK(eval(client, script, {size}).starts_with("\"attempt to compare"));
}

// Runs the script on Cellar and on Redis with many random arguments.
void compare_with_redis(const std::string& script, const std::function<Request(Random&)>& make_arguments) {
  const uint64_t used_seed = seed(7);
  Random random(used_seed);
  const TestServer cellar_server;
  const TestServer redis_server({}, redis_program("redis-server"));
  Client cellar = cellar_server.connect();
  Client redis = redis_server.connect();
  const std::string show = R"(
      local function show(value)
        if type(value) == 'number' then return ('%.17g'):format(value) end
        if type(value) ~= 'table' then return type(value) == 'userdata' and 'null' or type(value) .. tostring(value) end
        local parts = {}
        for key, each in pairs(value) do parts[#parts + 1] = show(key) .. '=' .. show(each) end
        table.sort(parts)
        return '{' .. table.concat(parts, ',') .. '}'
      end
      local function try(...) return show({pcall(...)}) end
  )";
  for (int batch = 0; batch < 30; ++batch) {
    std::vector<Request> cases(200);
    std::string requests;
    for (Request& arguments : cases)
      requests += encode(script_request(show + script, arguments = make_arguments(random)));
    cellar.send(requests);
    redis.send(requests);
    for (const Request& arguments : cases) {
      const Value ours = cellar.read();
      const Value theirs = redis.read();
      if (ours.raw == theirs.raw && !ours.is_error()) continue;
      FAIL("seed " << used_seed << ", " << printable(encode(arguments), 1000) << "\n"
                   << printable(ours.raw, 2000) << "\n"
                   << printable(theirs.raw, 2000));
    }
  }
}

std::string random_pieces(Random& random, size_t most, std::initializer_list<std::string_view> pieces) {
  std::string text;
  for (size_t i = random.below(most + 1); i > 0; --i) text += random.one_of(pieces);
  return text;
}

TEST_CASE("patterns match as Redis's do") {
  using namespace std::string_view_literals;
  const std::string script = R"(
      local s, p, r, n = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4])
      local function all() local found = {} for a, b in s:gmatch(p) do found[#found + 1] = {a, b} end return found end
      return {try(string.find, s, p, n), try(string.find, s, p, n, true), try(string.match, s, p, n), try(all),
              try(string.gsub, s, p, r, n), try(string.gsub, s, p, {a = 1, b = false, [1] = 'one', ab = {}}),
              try(string.gsub, s, p, function(a, b) return b end), try(string.gsub, 1212, p, 3), try(string.gsub, s, p)})";
  compare_with_redis(script, [](Random& random) {
    return Request{
        random_pieces(
            random, 10,
            {"a", "a", "a", "b", "b", "ab", "1", " ", "(", ")", "]", "-", "^", "%", "Z", "\0"sv, "\xE9", "\n"}),
        random_pieces(random, 6, {"a",     "a",     "b",      ".",      ".",     "*",  "+",    "-",   "?",    "(",
                                  ")",     "()",    "(a)",    "(.-)",   "(%w+)", "[",  "]",    "[^",  "[ab]", "[^a]",
                                  "[a-z]", "[%d-]", "[]-a]",  "%",      "%a",    "%A", "%c",   "%d",  "%l",   "%p",
                                  "%S",    "%u",    "%x",     "%z",     "%Y",    "%1", "%2",   "%0",  "%b",   "%b()",
                                  "%baa",  "%f",    "%f[%w]", "%f[%z]", "^",     "$",  "\0"sv, "\xE9"}),
        random_pieces(random, 3, {"x", "%0", "%1", "%2", "%%", "%", "\0"sv}),
        random.percent(60) ? "" : std::to_string(random.between(-12, 12))};
  });
}

std::string random_json(Random& random, int depth) {
  const bool is_array = random.percent(50);
  if (depth > 0 && random.percent(60)) {
    std::vector<std::string> members(random.below(4));
    for (std::string& member : members) {
      member = (is_array ? "" : '"' + random.text(1, "abc") + "\" :") + random_json(random, depth - 1);
    }
    return fmt::format(fmt::runtime(is_array ? "[{}]" : "{{ {}}}"), fmt::join(members, ",\n"));
  }
  if (random.percent(50)) {
    return '"' +
           random_pieces(random, 4,
                         {"a", "\xC3\xA9", "\t", "\\n", "\\b\\f\\r\\t", "\\/", "\\\\", "\\\"", "\\u0000", "\\u00e9",
                          "\\u20AC", "\\ud83d\\ude00", "\\udbff\\udfff"}) +
           '"';
  }
  return random.one_of({"true", "false", "null", "0", "-0", "12", "-1.5e3", "1e999", "1790000000123456", "0x1F", "007",
                        "+1", "-Infinity", "inf", "NaN", "1.", "-.5"});
}

TEST_CASE("cjson.decode gives Redis's values and errors") {
  const std::string script = R"(
      cjson.decode_invalid_numbers(ARGV[2] == 'lax')
      return try(cjson.decode, ARGV[1]))";
  compare_with_redis(script, [](Random& random) {
    std::string text = random_json(random, 3);
    for (size_t edits = random.below(3); edits > 0; --edits) {
      text.replace(random.below(text.size() + 1), random.below(3),
                   random.text(random.below(2), std::string_view("\0{}[]:,\"\\-ud0n ", 15)));
    }
    return Request{text, random.percent(70) ? "lax" : "strict"};
  });
}

}  // namespace
}  // namespace cellar::test
