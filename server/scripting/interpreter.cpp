#include "server/scripting/interpreter.h"

#include "server/scripting/redis_library.h"
#include "server/scripting/sandbox.h"
#include "server/scripting/values.h"

namespace cellar {
namespace {

constexpr int kInstructionsBetweenChecks = 1000;

void check_in(lua_State* state, lua_Debug* /*where*/) {
  const Status status = Interpreter::of(state).current_run().check_in();
  if (status) return;
  // From here on every instruction fails, so that pcall cannot keep the script alive.
  lua_sethook(state, check_in, LUA_MASKCOUNT, 1);
  lua::push_error(state, status);
  lua_error(state);
}

// Turns whatever was raised into {err = text, at = place}, while the stack still shows the place.
int describe_error(lua_State* state) {
  if (lua_istable(state, 1)) {
    lua::push(state, lua::text_field(state, 1, "err").value_or("ERR unknown error"));
  } else {
    lua::push(state,
              fmt::format("ERR {}", lua_isstring(state, 1) != 0 ? lua::text_at(state, 1) : luaL_typename(state, 1)));
  }
  lua::wrap(state, "err");
  lua_Debug frame = {};
  for (int level = 1; level <= 2 && lua_getstack(state, level, &frame) != 0; ++level) {
    lua_getinfo(state, "Sl", &frame);
    lua_pushfstring(state, "%s:%d", frame.source, frame.currentline);
    lua_setfield(state, -2, "at");
    if (std::string_view(frame.what) != "C") break;
  }
  return 1;
}

}  // namespace

Interpreter::Interpreter() : state_(lua_newstate(allocate, this)) {
  CELLAR_ASSERT(state_ != nullptr);
  lua::open_libraries(state_);
  lua::open_redis_library(state_);
  lua::seal(state_);
  globals_ = luaL_ref(state_, LUA_REGISTRYINDEX);
  lua_pushcfunction(state_, describe_error);
  error_handler_ = luaL_ref(state_, LUA_REGISTRYINDEX);
}

Interpreter::~Interpreter() { lua_close(state_); }

Interpreter& Interpreter::of(lua_State* state) {
  void* self = nullptr;
  lua_getallocf(state, &self);
  return *static_cast<Interpreter*>(self);
}

void* Interpreter::allocate(void* self, void* block, size_t old_size, size_t size) {
  auto& interpreter = *static_cast<Interpreter*>(self);
  void* moved = nullptr;
  if (size == 0) {
    std::free(block);
  } else {
    if (size > old_size && interpreter.memory_ - old_size + size > interpreter.memory_limit_) return nullptr;
    moved = std::realloc(block, size);
    if (moved == nullptr) return nullptr;
  }
  interpreter.memory_ += size - old_size;
  return moved;
}

Status Interpreter::out_of_memory() const {
  return error("the script needs more than script-memory-limit, which is {} bytes", memory_limit_);
}

Status Interpreter::protect(FunctionRef<Status()> body) {
  struct Call {
    FunctionRef<Status()> body;
    Status outcome;
  } call{body, {}};
  const auto enter = [](lua_State* state) {
    Call& entered = *static_cast<Call*>(lua_touserdata(state, 1));
    entered.outcome = entered.body();
    return 0;
  };
  if (const int failure = lua_cpcall(state_, enter, &call); failure != 0) {
    call.outcome = failure == LUA_ERRMEM ? out_of_memory() : error("{}", lua::text_at(state_, -1));
  }
  lua_settop(state_, 0);
  return std::move(call.outcome);
}

Result<Interpreter::Function> Interpreter::compile(std::string_view source) {
  Function function = 0;
  CELLAR_TRY(protect([&]() -> Status {
    const bool is_bytecode = source.starts_with(LUA_SIGNATURE[0]);
    if (is_bytecode) lua::push(state_, "bytecode cannot be loaded");
    const int failure =
        is_bytecode ? LUA_ERRSYNTAX : luaL_loadbuffer(state_, source.data(), source.size(), "@user_script");
    if (failure == LUA_ERRMEM) return out_of_memory();
    if (failure != 0) return error("Error compiling script (new function): {}", lua::text_at(state_, -1));
    function = luaL_ref(state_, LUA_REGISTRYINDEX);
    return {};
  }));
  return function;
}

void Interpreter::release(Function function) {
  // Without the memory to note the free slot, the function merely stays.
  static_cast<void>(protect([&] {
    luaL_unref(state_, LUA_REGISTRYINDEX, function);
    return Status();
  }));
}

void Interpreter::set_list(const char* name, Arguments::List values) {
  lua_rawgeti(state_, LUA_REGISTRYINDEX, globals_);
  lua_createtable(state_, static_cast<int>(values.size()), 0);
  int index = 0;
  for (const std::string_view value : values) {
    lua::push(state_, value);
    lua_rawseti(state_, -2, ++index);
  }
  lua_setfield(state_, -2, name);
  lua_pop(state_, 1);
}

Status Interpreter::run(Function function, std::string_view name, ScriptRun& run, Arguments::List keys,
                        Arguments::List arguments, Reply& reply) {
  run_ = &run;
  lua_sethook(state_, check_in, LUA_MASKCOUNT, kInstructionsBetweenChecks);
  return protect([&]() -> Status {
    set_list("KEYS", keys);
    set_list("ARGV", arguments);
    lua_rawgeti(state_, LUA_REGISTRYINDEX, error_handler_);
    lua_rawgeti(state_, LUA_REGISTRYINDEX, function);
    const int failure = lua_pcall(state_, 0, 1, -2);
    const int result = lua_gettop(state_);
    if (failure == LUA_ERRMEM) return out_of_memory();
    if (failure != 0 && !lua_istable(state_, result)) return error("Error running script {}", name);
    if (failure != 0) {
      return lua::error_from(fmt::format("{} script: {}, on {}.", lua::text_field(state_, result, "err").value_or(""),
                                         name, lua::text_field(state_, result, "at").value_or("?")));
    }
    if (const auto text = lua_istable(state_, result) ? lua::text_field(state_, result, "err") : std::nullopt) {
      return lua::error_from(*text);
    }
    size_t values = 0;
    return lua::write_reply(state_, run.resp3(), reply, [&]() -> Status {
      if (++values % kInstructionsBetweenChecks == 0) CELLAR_TRY(run.check_in());
      return run.session().check_reply_size(reply);
    });
  });
}

}  // namespace cellar
