#pragma once

#include "server/scripting/lua.h"

namespace cellar::lua {

// Pushes Redis's `cmsgpack`: MessagePack, without its binary and extension types.
int open_msgpack(lua_State* state);

}  // namespace cellar::lua
