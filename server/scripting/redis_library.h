#pragma once

#include "server/scripting/lua.h"

namespace cellar::lua {

// Adds the global `redis`, through which an Interpreter's scripts reach the server.
void open_redis_library(lua_State* state);

}  // namespace cellar::lua
