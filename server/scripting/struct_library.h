#pragma once

#include "server/scripting/lua.h"

namespace cellar::lua {

// Pushes Redis's `struct`, which converts values to and from the bytes of C structures as a format string describes.
int open_struct(lua_State* state);

}  // namespace cellar::lua
