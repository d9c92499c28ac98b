#pragma once

#include "base/function_ref.h"
#include "protocol/reply.h"
#include "server/scripting/lua.h"

// Replies as Lua values and back, by Redis's rules.
namespace cellar::lua {

// Pushes the reply at the start of `bytes`, which this server wrote, and removes it from them.
void push_reply(lua_State* state, std::string_view& bytes);

// Pushes {err = "CODE message"}.
void push_error(lua_State* state, const Status& failure);
// Raises that.
int raise(lua_State* state, const Status& failure);
// The first word is the code.
Status error_from(std::string_view text);

// Writes and pops the top of the stack. `resp3` is the protocol that the script chose, which decides what a boolean
// means. `may_go_on` is asked after each value, since tables that share parts can stand for a vast reply.
Status write_reply(lua_State* state, bool resp3, Reply& reply, FunctionRef<Status()> may_go_on);

}  // namespace cellar::lua
