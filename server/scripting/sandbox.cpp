#include "server/scripting/sandbox.h"

#include <algorithm>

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

// The checks below come before a library function that would otherwise get round a limit.

void check_writable(lua_State* state) {
  if (luaL_getmetafield(state, 1, "__newindex") == 0) return;
  if (lua_tocfunction(state, -1) == refuse_change) refuse_change(state);
  lua_pop(state, 1);
}

void check_is_source(lua_State* state) {
  if (luaL_checkstring(state, 1)[0] == LUA_SIGNATURE[0]) luaL_error(state, "bytecode cannot be loaded");
}

// Lua's own count of the range overflows.
void check_unpack_range(lua_State* state) {
  if (lua_isnoneornil(state, 2) && lua_isnoneornil(state, 3)) return;
  const int64_t first = luaL_optint(state, 2, 1);
  const int64_t last = luaL_optint(state, 3, static_cast<int>(lua_objlen(state, 1)));
  if (last - first >= LUAI_MAXCSTACK) luaL_error(state, "too many results to unpack");
}

// Lua's matcher recurses for each of these, and does not watch the stack.
void check_pattern(lua_State* state) {
  if (lua_type(state, 2) != LUA_TSTRING || lua_objlen(state, 2) <= kMostNesting) return;
  const std::string_view pattern = text_at(state, 2);
  const auto recurses = [](char c) { return c == '?' || c == '*' || c == '+' || c == '-'; };
  if (static_cast<size_t>(std::count_if(pattern.begin(), pattern.end(), recurses)) > kMostNesting) {
    luaL_error(state, "pattern too complex");
  }
}

void check_find(lua_State* state) {
  const bool plain = lua_toboolean(state, 4) != 0;
  if (!plain) check_pattern(state);
}

void measure_json(lua_State* state, size_t depth, size_t& size) {
  constexpr size_t kLeastSize = 8;
  size += kLeastSize + (lua_type(state, -1) == LUA_TSTRING ? lua_objlen(state, -1) : 0);
  if (size > kLargestJson) luaL_error(state, "Cannot serialise, the value is too large");
  if (!lua_istable(state, -1)) return;
  if (depth > kMostNesting) luaL_error(state, "Cannot serialise, excessive nesting (%d)", static_cast<int>(depth));
  luaL_checkstack(state, 3, "excessive nesting");
  for (lua_pushnil(state); lua_next(state, -2) != 0;) {
    measure_json(state, depth + 1, size);
    lua_pop(state, 1);
    measure_json(state, depth + 1, size);
  }
}

// cjson builds its text outside Lua's allocator, and tables that share parts can stand for any amount.
void check_json_size(lua_State* state) {
  size_t size = 0;
  if (lua_gettop(state) == 1) measure_json(state, 1, size);
}

// The original runs in this frame, so that its errors keep their names and lines.
int call_original(lua_State* state) { return lua_tocfunction(state, lua_upvalueindex(2))(state); }

template <void (*kCheck)(lua_State*)>
int checked(lua_State* state) {
  kCheck(state);
  return call_original(state);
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
    {"_G", "loadstring", checked<check_is_source>},
    {"_G", "rawset", checked<check_writable>},
    {"_G", "unpack", checked<check_unpack_range>},
    {"_G", "pcall", pcall_with_text},
    {"table", "insert", checked<check_writable>},
    {"string", "dump", nullptr},
    {"string", "gfind", nullptr},
    {"string", "find", checked<check_find>},
    {"string", "match", checked<check_pattern>},
    {"string", "gmatch", checked<check_pattern>},
    {"string", "gsub", checked<check_pattern>},
    {"cjson", "encode", checked<check_json_size>},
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

void open_libraries(lua_State* state) {
  const luaL_Reg libraries[] = {{"_G", luaopen_base},   {"table", luaopen_table}, {"string", luaopen_string},
                                {"math", luaopen_math}, {"bit", luaopen_bit},     {"cjson", luaopen_cjson}};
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
  lua_pushcfunction(state, refuse_missing_global);
  wrap(state, "__index");
  lua_setmetatable(state, globals);
  push_field(state, globals, "_G");
  lua_replace(state, LUA_GLOBALSINDEX);

  // The metatable of strings leads to the real string library.
  push(state, "");
  lua_getmetatable(state, -1);
  lua_pushboolean(state, 0);
  lua_setfield(state, -2, "__metatable");
  lua_settop(state, globals);
}

}  // namespace cellar::lua
