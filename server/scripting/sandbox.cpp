#include "server/scripting/sandbox.h"

#include <bit>
#include <ctime>

#include "server/scripting/interpreter.h"
#include "server/scripting/json_decoder.h"
#include "server/scripting/msgpack_library.h"
#include "server/scripting/patterns.h"
#include "server/scripting/struct_library.h"

extern "C" {
#include <lua-bitop.h>
#include <lua-cjson.h>
}

namespace cellar::lua {
namespace {

int refuse_change(lua_State* state) { return luaL_error(state, "Attempt to modify a readonly table"); }

int refuse_missing_global(lua_State* state) {
  return luaL_error(state, "Script attempted to access nonexistent global variable '%s'", luaL_checkstring(state, 2));
}

// Stock Lua has no read-only tables, so this replaces the top of the stack with an empty one that reads from it.
void make_read_only(lua_State* state) {
  wrap(state, "__index");
  lua_pushcfunction(state, refuse_change);
  lua_setfield(state, -2, "__newindex");
  lua_pushboolean(state, 0);
  lua_setfield(state, -2, "__metatable");
  lua_newtable(state);
  lua_insert(state, -2);
  lua_setmetatable(state, -2);
}

// For the table on top of the stack.
void refuse_missing_names(lua_State* state) {
  lua_pushcfunction(state, refuse_missing_global);
  wrap(state, "__index");
  lua_setmetatable(state, -2);
}

// Valkey's name for `redis`, in the globals on top of the stack.
void add_server_alias(lua_State* state) {
  lua_getfield(state, -1, "redis");
  lua_setfield(state, -2, "server");
}

// Of `os`, scripts get only the processor time.
int open_clock(lua_State* state) {
  lua_pushcfunction(state, [](lua_State* calling) {
    lua_pushnumber(calling, static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
    return 1;
  });
  wrap(state, "clock");
  return 1;
}

// The checks below come before a library function that would otherwise crash, get round a limit or never check in.

void check_writable(lua_State* state) {
  if (luaL_getmetafield(state, 1, "__newindex") == 0) return;
  if (lua_tocfunction(state, -1) == refuse_change) refuse_change(state);
  lua_pop(state, 1);
}

// Lua's own count of the range overflows.
void check_unpack_range(lua_State* state) {
  if (lua_isnoneornil(state, 2) && lua_isnoneornil(state, 3)) return;
  const int64_t first = luaL_optint(state, 2, 1);
  const int64_t last = luaL_optint(state, 3, static_cast<int>(lua_objlen(state, 1)));
  if (last - first >= LUAI_MAXCSTACK) luaL_error(state, "too many results to unpack");
}

// A position far below 1, or the length of a table with holes, can stand for billions of elements that are not there.
void check_elements_to_move(lua_State* state) {
  constexpr int64_t kLongestArray = 1 << 26;  // Lua's own limit
  if (!lua_istable(state, 1)) return;
  const int64_t moved = static_cast<int64_t>(lua_objlen(state, 1)) - static_cast<int>(lua_tointeger(state, 2));
  if (moved > kLongestArray) luaL_error(state, "too many elements to move");
}

void check_insert(lua_State* state) {
  check_writable(state);
  if (lua_gettop(state) == 3) check_elements_to_move(state);
}

void check_remove(lua_State* state) {
  if (static_cast<int>(lua_tointeger(state, 2)) > 0) check_elements_to_move(state);
}

// A library function that is called back runs no instructions, so it would not check in.
void watch_callback(lua_State* state) {
  if (lua_iscfunction(state, 2) != 0) Interpreter::watch_calls(state);
}

int is_less(lua_State* state) {
  const size_t bytes = lua_type(state, 1) == LUA_TSTRING ? lua_objlen(state, 1) : 0;
  if (Interpreter::of(state).is_check_due(bytes)) check_in(state);
  lua_pushboolean(state, lua_lessthan(state, 1, 2));
  return 1;
}

// Lua's sort is quadratic at worst, and comparing long strings is slow.
bool is_quick_to_sort(lua_State* state) {
  constexpr size_t kMostElements = 4096;
  constexpr size_t kLongestString = 256;
  const size_t size = lua_objlen(state, 1);
  bool is_quick = size <= kMostElements;
  for (size_t i = 1; is_quick && i <= size; ++i) {
    lua_rawgeti(state, 1, static_cast<int>(i));
    is_quick = lua_type(state, -1) == LUA_TNUMBER ||
               (lua_type(state, -1) == LUA_TSTRING && lua_objlen(state, -1) <= kLongestString);
    lua_pop(state, 1);
  }
  return is_quick;
}

void watch_sort(lua_State* state) {
  if (!lua_istable(state, 1) || !lua_isnoneornil(state, 2)) return watch_callback(state);
  if (is_quick_to_sort(state)) return;
  lua_settop(state, 1);
  lua_pushcfunction(state, is_less);
}

// Lua would copy an empty string as often as it is asked to.
void skip_empty_repeats(lua_State* state) {
  if (!text_argument(state, 1).empty() || lua_isnumber(state, 2) == 0) return;
  lua_pushinteger(state, 0);
  lua_replace(state, 2);
}

// bit.tohex negates a negative width, which overflows for the least. Every width from 8 on means the same.
void limit_hex_width(lua_State* state) {
  // The library takes a number's low 32 bits by this addition.
  constexpr double kAligner = 0x1.8p52;
  if (static_cast<int32_t>(std::bit_cast<uint64_t>(lua_tonumber(state, 2) + kAligner)) != INT32_MIN) return;
  lua_pushinteger(state, -8);
  lua_replace(state, 2);
}

void note_collector_use(lua_State* state) { Interpreter::of(state).tuned_collector = true; }

size_t escaped_size(std::string_view text) {
  size_t size = text.size();
  for (const unsigned char c : text) size += c < ' ' || c == 0x7F ? 5 : (c == '"' || c == '\\' || c == '/' ? 1 : 0);
  return size;
}

void measure_json(lua_State* state, size_t depth, size_t& size) {
  constexpr size_t kLeastSize = 8;
  size += kLeastSize + (lua_type(state, -1) == LUA_TSTRING ? escaped_size(text_at(state, -1)) : 0);
  if (size > kLargestEncoding) luaL_error(state, "Cannot serialise, the value is too large");
  if (!lua_istable(state, -1)) return;
  if (depth > kMostNesting) luaL_error(state, "Cannot serialise, excessive nesting (%d)", static_cast<int>(depth));
  luaL_checkstack(state, 3, "excessive nesting");
  if (Interpreter::of(state).is_check_due(0)) check_in(state);
  for (lua_pushnil(state); lua_next(state, -2) != 0;) {
    measure_json(state, depth + 1, size);
    lua_pop(state, 1);
    measure_json(state, depth + 1, size);
  }
}

// The original runs in this frame, so that its errors keep their names and lines.
int call_original(lua_State* state) { return lua_tocfunction(state, lua_upvalueindex(2))(state); }

template <void (*kCheck)(lua_State*)>
int checked(lua_State* state) {
  check_in(state);
  kCheck(state);
  return call_original(state);
}

// cjson builds its text outside Lua's allocator, with 32-bit sizes, and tables that share parts can stand for any
// amount. It would leak that text if Lua refused to take it.
int encode_json(lua_State* state) {
  size_t size = 0;
  if (lua_gettop(state) == 1) measure_json(state, 1, size);
  Interpreter& interpreter = Interpreter::of(state);
  interpreter.without_limit([&] { call_original(state); });
  if (!interpreter.fits(state)) luaL_error(state, "%s", std::string(interpreter.out_of_memory().message()).c_str());
  return 1;
}

int load_string(lua_State* state) {
  const std::string_view source = text_argument(state, 1);
  if (source.starts_with(LUA_SIGNATURE[0])) luaL_error(state, "bytecode cannot be loaded");
  if (load_source(state, source, luaL_optstring(state, 2, lua_tostring(state, 1))) == 0) return 1;
  lua_pushnil(state);
  lua_insert(state, -2);
  return 2;
}

// As in Redis, a script that catches a command's error gets its text.
int pcall_with_text(lua_State* state) {
  const int results = call_original(state);
  if (lua_toboolean(state, 1) == 0 && lua_istable(state, 2) && text_field(state, 2, "err")) {
    push_field(state, 2, "err");
    lua_replace(state, 2);
  }
  return results;
}

struct Change {
  const char* library;
  const char* name;
  lua_CFunction replacement;  // null removes it
};

constexpr Change kChanges[] = {
    {"_G", "dofile", nullptr},
    {"_G", "loadfile", nullptr},
    {"_G", "load", nullptr},
    {"_G", "print", nullptr},
    {"_G", "getfenv", nullptr},
    {"_G", "setfenv", nullptr},
    {"_G", "newproxy", nullptr},
    {"_G", "loadstring", load_string},
    {"_G", "collectgarbage", checked<note_collector_use>},
    {"_G", "rawset", checked<check_writable>},
    {"_G", "unpack", checked<check_unpack_range>},
    {"_G", "pcall", pcall_with_text},
    {"table", "insert", checked<check_insert>},
    {"table", "remove", checked<check_remove>},
    {"table", "sort", checked<watch_sort>},
    {"table", "foreach", checked<watch_callback>},
    {"table", "foreachi", checked<watch_callback>},
    {"string", "dump", nullptr},
    {"string", "gfind", nullptr},
    {"string", "find", string_find},
    {"string", "match", string_match},
    {"string", "gmatch", string_gmatch},
    {"string", "gsub", string_gsub},
    {"string", "rep", checked<skip_empty_repeats>},
    {"bit", "tohex", checked<limit_hex_width>},
    {"cjson", "encode", encode_json},
    {"cjson", "decode", decode_json},
    {"cjson", "new", nullptr},
    {"cjson", "encode_sparse_array", nullptr},
    {"cjson", "decode_max_depth", nullptr},
};

void apply(lua_State* state, const Change& change) {
  lua_getglobal(state, change.library);
  if (change.replacement == nullptr) {
    lua_pushnil(state);
  } else {
    // The replacement's first upvalue is the original's, which the original will look for there.
    lua_getfield(state, -1, change.name);
    if (lua_getupvalue(state, -1, 1) == nullptr) lua_pushnil(state);
    lua_insert(state, -2);
    lua_pushcclosure(state, change.replacement, 2);
  }
  lua_setfield(state, -2, change.name);
  lua_pop(state, 1);
}

}  // namespace

int load_source(lua_State* state, std::string_view source, const char* name) {
  // The lexer counts a token's bytes in 32 bits.
  if (source.size() > limits::kValue || source.starts_with(LUA_SIGNATURE[0])) {
    push(state, source.size() > limits::kValue ? "the source is larger than 512 MB" : "bytecode cannot be loaded");
    return LUA_ERRSYNTAX;
  }
  // The parser does not keep the name from the garbage collector.
  lua_pushstring(state, name);
  const auto read = [](lua_State* reading, void* rest, size_t* size) {
    constexpr size_t kPiece = 1024;
    check_in(reading);
    std::string_view& unread = *static_cast<std::string_view*>(rest);
    *size = std::min(unread.size(), kPiece);
    return std::exchange(unread, unread.substr(*size)).data();
  };
  return lua_load(state, read, &source, name);
}

void open_libraries(lua_State* state) {
  const luaL_Reg libraries[] = {{"_G", luaopen_base},       {"table", luaopen_table}, {"string", luaopen_string},
                                {"math", luaopen_math},     {"bit", luaopen_bit},     {"cjson", luaopen_cjson},
                                {"cmsgpack", open_msgpack}, {"struct", open_struct},  {"os", open_clock}};
  for (const auto& [name, open] : libraries) {
    lua_pushcfunction(state, open);
    lua_call(state, 0, 1);
    lua_setglobal(state, name);
  }
  for (const Change& change : kChanges) apply(state, change);
}

void seal(lua_State* state) {
  lua_pushvalue(state, LUA_GLOBALSINDEX);
  const int globals = lua_gettop(state);
  for (lua_pushnil(state); lua_next(state, globals) != 0; lua_settop(state, globals + 1)) {
    if (!lua_istable(state, -1)) continue;
    make_read_only(state);
    lua_pushvalue(state, -2);
    lua_insert(state, -2);
    lua_rawset(state, globals);
  }
  add_server_alias(state);
  refuse_missing_names(state);
  push_field(state, globals, "_G");
  lua_replace(state, LUA_GLOBALSINDEX);

  // The metatable of strings leads to the real string library.
  push(state, "");
  lua_getmetatable(state, -1);
  lua_pushboolean(state, 0);
  lua_setfield(state, -2, "__metatable");
  lua_settop(state, globals);
}

void seal_alone(lua_State* state) {
  refuse_missing_names(state);
  make_read_only(state);
  wrap(state, "redis");
  add_server_alias(state);
  refuse_missing_names(state);
}

void show_globals(lua_State* state) {
  lua_getmetatable(state, LUA_GLOBALSINDEX);
  lua_insert(state, -2);
  lua_setfield(state, -2, "__index");
  lua_pop(state, 1);
}

}  // namespace cellar::lua
