#pragma once

#include <cstdint>

#include "server/scripting/lua.h"

namespace cellar::lua {

enum class Caller : uint8_t {
  kScript,
  kFunction,
  kLibrary,  // the top level of a library, which can do little but register its functions
};

// Pushes the table `redis`, through which an Interpreter's code reaches the server.
void push_redis_library(lua_State* state, Caller caller);

}  // namespace cellar::lua
