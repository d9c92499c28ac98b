#pragma once

#include <lua.hpp>
#include <optional>
#include <string_view>

// Lua's C++ build raises errors as exceptions, so destructors run. Any call that allocates may raise one, and so
// belongs inside a protected call.
namespace cellar::lua {

inline void push(lua_State* state, std::string_view text) { lua_pushlstring(state, text.data(), text.size()); }

// Of a string, or of a number, which becomes one in place; else empty.
inline std::string_view text_at(lua_State* state, int index) {
  size_t size = 0;
  const char* text = lua_tolstring(state, index, &size);
  return {text, size};
}

// An argument that must be a string or a number.
inline std::string_view text_argument(lua_State* state, int index) {
  size_t size = 0;
  const char* text = luaL_checklstring(state, index, &size);
  return {text, size};
}

// Pushes a table's field, ignoring metatables, and returns its type. `table` is a positive index.
inline int push_field(lua_State* state, int table, const char* name) {
  lua_pushstring(state, name);
  lua_rawget(state, table);
  return lua_type(state, -1);
}

// A field that holds a string. The view lasts while the table keeps it.
inline std::optional<std::string_view> text_field(lua_State* state, int table, const char* name) {
  const auto text = push_field(state, table, name) == LUA_TSTRING ? std::optional(text_at(state, -1)) : std::nullopt;
  lua_pop(state, 1);
  return text;
}

// Replaces the top of the stack with {name = top}.
inline void wrap(lua_State* state, const char* name) {
  lua_createtable(state, 0, 1);
  lua_insert(state, -2);
  lua_setfield(state, -2, name);
}

}  // namespace cellar::lua
