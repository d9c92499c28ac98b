#pragma once

#include "server/scripting/lua.h"

// Lua 5.1's string functions that take a pattern. Lua's own can backtrack for years with no way to stop them, and can
// overflow the stack. These check in as they work, and limit their depth.
namespace cellar::lua {

int string_find(lua_State* state);
int string_match(lua_State* state);
int string_gmatch(lua_State* state);
int string_gsub(lua_State* state);

}  // namespace cellar::lua
