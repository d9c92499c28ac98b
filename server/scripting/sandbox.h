#pragma once

#include "base/limits.h"
#include "server/scripting/lua.h"

// What scripts may use of Lua: no files, processes, bytecode or debugging, and no global state.
namespace cellar::lua {

// How deep a script's reply, JSON value or string pattern may go, and how much text cjson may be asked to make.
constexpr size_t kMostNesting = 1000;
constexpr size_t kLargestJson = 256 * limits::kMiB;

// As luaL_loadbuffer, but it refuses bytecode and checks in as it goes. The function or message is on top of the stack.
int load_source(lua_State* state, std::string_view source, const char* name);

// Opens the libraries that are allowed, in the globals.
void open_libraries(lua_State* state);

// Makes the globals, and every table in them, read-only to scripts, and reading a missing global an error.
// Pushes the real table of globals, which only the caller can then change.
void seal(lua_State* state);

}  // namespace cellar::lua
