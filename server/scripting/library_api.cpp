#include "server/scripting/library_api.h"

#include "server/scripting/interpreter.h"
#include "server/scripting/values.h"

namespace cellar::lua {
namespace {

// The flags are on top of the stack.
Status read_flags(lua_State* state, ScriptFlags& flags) {
  if (!lua_istable(state, -1)) {
    return error("flags argument to redis.register_function must be a table representing function flags");
  }
  for (int i = 1; lua_rawgeti(state, -1, i), !lua_isnil(state, -1); ++i) {
    if (!flags.add(lower_case(text_at(state, -1)))) return error("unknown flag given");
    lua_pop(state, 1);
  }
  lua_pop(state, 1);
  return {};
}

// Leaves the callback second on the stack, as the other form has it.
Status read_named_arguments(lua_State* state, RegisteredFunction& function) {
  if (!lua_istable(state, 1)) {
    return error(
        "calling redis.register_function with a single argument is only applicable to Lua table (representing named "
        "arguments).");
  }
  bool has_name = false;
  lua_pushnil(state);
  for (lua_pushnil(state); lua_next(state, 1) != 0; lua_settop(state, 3)) {
    if (lua_isstring(state, 3) == 0)
      return error("named argument key given to redis.register_function is not a string");
    const std::string argument = lua_type(state, 3) == LUA_TSTRING ? lower_case(text_at(state, 3)) : "";
    if (argument == "function_name" || argument == "description") {
      if (lua_isstring(state, 4) == 0) {
        return error("{} argument given to redis.register_function must be a string", argument);
      }
      has_name |= argument == "function_name";
      (argument == "function_name" ? function.name : function.description.emplace()) = text_at(state, 4);
    } else if (argument == "callback") {
      if (!lua_isfunction(state, 4)) {
        return error("callback argument given to redis.register_function must be a function");
      }
      lua_replace(state, 2);
    } else if (argument == "flags") {
      CELLAR_TRY(read_flags(state, function.flags));
    } else {
      return error("unknown argument given to redis.register_function");
    }
  }
  if (!has_name) return error("redis.register_function must get a function name argument");
  return lua_isnil(state, 2) ? error("redis.register_function must get a callback argument") : Status();
}

Status add_function(lua_State* state) {
  auto* registered = Interpreter::of(state).registered;
  if (registered == nullptr) return error("redis.register_function can only be called on FUNCTION LOAD command");
  RegisteredFunction function;
  if (lua_gettop(state) == 1) {
    CELLAR_TRY(read_named_arguments(state, function));
  } else if (lua_gettop(state) != 2) {
    return error("wrong number of arguments to redis.register_function");
  } else if (lua_isstring(state, 1) == 0) {
    return error("first argument to redis.register_function must be a string");
  } else if (!lua_isfunction(state, 2)) {
    return error("second argument to redis.register_function must be a function");
  } else {
    function.name = text_at(state, 1);
  }
  CELLAR_TRY(check_function_name(function.name));
  // These are kept outside Lua, where its memory limit would not see one long text that is used many times.
  if (function.name.size() + function.description.value_or("").size() > limits::kFunctionText) {
    return error("a function's name and description may have at most {} bytes", limits::kFunctionText);
  }
  if (registered->size() == limits::kFunctions)
    return error("a library may have at most {} functions", limits::kFunctions);
  std::string key = lower_case(function.name);
  if (registered->contains(key)) return error("Function already exists in the library");
  function.callback = luaL_ref(state, LUA_REGISTRYINDEX);
  registered->emplace(std::move(key), std::move(function));
  return {};
}

}  // namespace

int register_function(lua_State* state) {
  const Status status = add_function(state);
  return status ? 0 : raise(state, status);
}

}  // namespace cellar::lua
