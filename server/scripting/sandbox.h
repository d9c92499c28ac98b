#pragma once

#include "base/limits.h"
#include "server/scripting/lua.h"

// What scripts may use of Lua: no files, processes, bytecode or debugging, and no global state.
namespace cellar::lua {

// How deep a script's reply, JSON value or string pattern may go, and how much cjson, cmsgpack or struct may make.
constexpr size_t kMostNesting = 1000;
constexpr size_t kLargestEncoding = 256 * limits::kMiB;

// As luaL_loadbuffer, but it refuses bytecode and checks in as it goes. The function or message is on top of the stack.
int load_source(lua_State* state, std::string_view source, const char* name);

// Opens the libraries that are allowed, in the globals.
void open_libraries(lua_State* state);

// Makes the globals, and every table in them, read-only to scripts, and reading a missing global an error.
// Pushes the real table of globals, which only the caller can then change.
void seal(lua_State* state);
// Replaces the `redis` on top of the stack with sealed globals that have nothing else, for show_globals().
void seal_alone(lua_State* state);
// Pops a table of real globals, and has all code see those from now on, whenever it was compiled.
void show_globals(lua_State* state);

}  // namespace cellar::lua
