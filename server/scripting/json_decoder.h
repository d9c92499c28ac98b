#pragma once

#include "server/scripting/lua.h"

namespace cellar::lua {

// cjson.decode, with its results and messages. cjson's own cannot be interrupted, takes quadratic time over similar
// strings (string_table.h), and leaks a buffer as large as its input if Lua runs out of memory.
int decode_json(lua_State* state);

}  // namespace cellar::lua
