#pragma once

#include <optional>
#include <string>

#include "server/scripting/shebang.h"

struct lua_State;

namespace cellar {

// A function that a library has offered to FCALL.
struct RegisteredFunction {
  std::string name;
  std::optional<std::string> description;
  ScriptFlags flags{.are_declared = true};
  int callback = 0;  // an Interpreter::Function; 0 for none
};

namespace lua {

// redis.register_function, which adds to Interpreter::registered.
int register_function(lua_State* state);

}  // namespace lua
}  // namespace cellar
