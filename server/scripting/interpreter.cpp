#include "server/scripting/interpreter.h"

#include <new>

#include "base/memory.h"
#include "server/scripting/redis_library.h"
#include "server/scripting/sandbox.h"
#include "server/scripting/values.h"

namespace cellar {
namespace {

constexpr int kInstructionsBetweenChecks = 250;
constexpr size_t kStepsBetweenChecks = 16;
constexpr size_t kLargeStep = 4096;  // in bytes; such a step always checks in

// The source and line of the function at this level of the stack, or of its caller if it is not written in Lua.
std::string place_in_script(lua_State* state, int level) {
  std::string place = "?";
  lua_Debug frame = {};
  for (int i = level; i <= level + 1 && lua_getstack(state, i, &frame) != 0; ++i) {
    lua_getinfo(state, "Sl", &frame);
    place = fmt::format("{}:{}", frame.source, frame.currentline);
    if (std::string_view(frame.what) != "C") break;
  }
  return place;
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
  lua::push(state, place_in_script(state, 1));
  lua_setfield(state, -2, "at");
  return 1;
}

// Lua calls this, and then exits, if it lacks the memory to pass values to a coroutine that is not running. The
// exception goes instead to the nearest protected call, which returns a negative code.
int on_panic(lua_State* /*state*/) { throw std::bad_alloc(); }

bool is_memory_failure(int failure) { return failure == LUA_ERRMEM || failure < 0; }

}  // namespace

Interpreter::Interpreter(Kind kind) : kind_(kind), state_(allocated(lua_newstate(allocate, this))) {
  lua_atpanic(state_, [](lua_State* /*state*/) -> int { cellar::out_of_memory(); });
  strings.attach(state_, memory_);
  lua::open_libraries(state_);
  lua::push_redis_library(state_, kind == kScripts ? lua::Caller::kScript : lua::Caller::kFunction);
  lua_setglobal(state_, "redis");
  lua::seal(state_);
  globals_ = luaL_ref(state_, LUA_REGISTRYINDEX);
  lua::push_redis_library(state_, lua::Caller::kLibrary);
  lua::seal_alone(state_);
  library_globals_ = luaL_ref(state_, LUA_REGISTRYINDEX);
  lua_pushcfunction(state_, describe_error);
  error_handler_ = luaL_ref(state_, LUA_REGISTRYINDEX);
  lua_atpanic(state_, on_panic);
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
    interpreter.strings.forget(block);
    std::free(block);
  } else {
    if (size > old_size && !interpreter.may_allocate(size - old_size)) return nullptr;
    moved = std::realloc(block, size);
    interpreter.system_refused_ |= moved == nullptr;
    if (moved == nullptr) return nullptr;
  }
  interpreter.memory_ += size - old_size;
  return moved;
}

bool Interpreter::may_allocate(size_t more) {
  allocated_bytes_ += more;
  if (!is_limited_) return true;
  if (!may_go_on_ || (is_check_due(more) && is_killed())) return false;
  return memory_ + more <= memory_limit_ + largest_reply_to_write_;
}

bool Interpreter::is_check_due(size_t bytes) { return bytes >= kLargeStep || ++steps_ % kStepsBetweenChecks == 0; }

bool Interpreter::is_killed() {
  if (may_go_on_ && run_ != nullptr) may_go_on_ = run_->check_in();
  return !may_go_on_;
}

void Interpreter::check_in(lua_State* state) {
  if (!is_killed()) return;
  if (killed_at_.empty()) killed_at_ = place_in_script(state, 0);
  // From here on every instruction fails, so that pcall cannot keep the script alive.
  lua_sethook(state, on_hook, LUA_MASKCOUNT, 1);
  is_limited_ = true;
  lua_newtable(state);
}

void Interpreter::on_hook(lua_State* state, lua_Debug* /*where*/) { lua::check_in(state); }

void Interpreter::watch_calls(lua_State* state) {
  lua_sethook(state, on_hook, LUA_MASKCOUNT | LUA_MASKCALL, lua_gethookcount(state));
}

size_t Interpreter::without_limit(FunctionRef<void()> work) {
  const size_t before = allocated_bytes_;
  const auto restore = [was_limited = is_limited_](bool* is_limited) { *is_limited = was_limited; };
  const std::unique_ptr<bool, decltype(restore)> guard(&is_limited_, restore);
  is_limited_ = false;
  work();
  return allocated_bytes_ - before;
}

void Interpreter::push_reply_to_write(lua_State* state, std::string_view reply) {
  const size_t taken = without_limit([&] { lua::push_reply(state, reply); });
  largest_reply_to_write_ = std::max(largest_reply_to_write_, taken);
  fits(state);
}

bool Interpreter::fits(lua_State* state) {
  const auto is_within_limit = [&] { return memory_ <= memory_limit_ + largest_reply_to_write_; };
  if (!is_within_limit()) without_limit([&] { lua_gc(state, LUA_GCCOLLECT, 0); });
  return is_within_limit();
}

Status Interpreter::out_of_memory() const {
  if (system_refused_) return error("the system has no memory left for the script; lower maxmemory, or add memory");
  return error("the script needs more than script-memory-limit, which is {} bytes", memory_limit_);
}

Status Interpreter::protect(ScriptRun* run, FunctionRef<Status()> body) {
  struct Call {
    FunctionRef<Status()> body;
    Status outcome;
  } call{body, {}};
  const auto enter = [](lua_State* state) {
    Call& entered = *static_cast<Call*>(lua_touserdata(state, 1));
    entered.outcome = entered.body();
    return 0;
  };
  run_ = run;
  lua_sethook(state_, on_hook, LUA_MASKCOUNT, kInstructionsBetweenChecks);
  if (const int failure = lua_cpcall(state_, enter, &call); failure != 0) {
    call.outcome = is_memory_failure(failure) ? out_of_memory() : error("{}", lua::text_at(state_, -1));
  }
  lua_settop(state_, 0);
  run_ = nullptr;
  largest_reply_to_write_ = 0;
  system_refused_ = false;
  if (std::exchange(tuned_collector, false)) {
    lua_gc(state_, LUA_GCSETPAUSE, LUAI_GCPAUSE);
    lua_gc(state_, LUA_GCSETSTEPMUL, LUAI_GCMUL);
    lua_gc(state_, LUA_GCRESTART, 0);
  }
  return may_go_on_ ? std::move(call.outcome) : std::exchange(may_go_on_, {});
}

Result<Interpreter::Function> Interpreter::compile(std::string_view source, ScriptRun& run) {
  Function function = 0;
  CELLAR_TRY(protect(&run, [&]() -> Status {
    const int failure = lua::load_source(state_, source, kind_ == kScripts ? "@user_script" : "@user_function");
    if (is_memory_failure(failure)) return out_of_memory();
    if (failure != 0) {
      return error("Error compiling {}: {}", kind_ == kScripts ? "script (new function)" : "function",
                   lua::text_at(state_, -1));
    }
    function = luaL_ref(state_, LUA_REGISTRYINDEX);
    return {};
  }));
  return function;
}

void Interpreter::release(Function function) {
  // Without the memory to note the free slot, the function merely stays.
  static_cast<void>(protect(nullptr, [&] {
    luaL_unref(state_, LUA_REGISTRYINDEX, function);
    return Status();
  }));
}

void Interpreter::collect_garbage() {
  static_cast<void>(protect(nullptr, [&] {
    without_limit([&] { lua_gc(state_, LUA_GCCOLLECT, 0); });
    return Status();
  }));
}

// It allocates nothing, so it needs no protection.
void Interpreter::show_globals(int globals) {
  lua_rawgeti(state_, LUA_REGISTRYINDEX, globals);
  lua::show_globals(state_);
}

Status Interpreter::load_library(Function body, ScriptRun& run, Registered& functions) {
  registered = &functions;
  show_globals(library_globals_);
  Status outcome = protect(&run, [&]() -> Status {
    lua_rawgeti(state_, LUA_REGISTRYINDEX, error_handler_);
    lua_rawgeti(state_, LUA_REGISTRYINDEX, body);
    const int failure = lua_pcall(state_, 0, 0, -2);
    if (failure == 0) return {};
    if (is_memory_failure(failure) || !lua_istable(state_, -1)) return out_of_memory();
    return lua::error_from(lua::text_field(state_, lua_gettop(state_), "err").value_or(""));
  });
  show_globals(globals_);
  registered = nullptr;
  return outcome;
}

void Interpreter::push_list(Arguments::List values) {
  lua_createtable(state_, static_cast<int>(values.size()), 0);
  int index = 0;
  for (const std::string_view value : values) {
    lua::push_data(state_, value);
    lua_rawseti(state_, -2, ++index);
  }
}

Status Interpreter::run(Function function, std::string_view name, ScriptRun& run, Arguments::List keys,
                        Arguments::List arguments, Reply& reply) {
  killed_at_.clear();
  return protect(&run, [&]() -> Status {
    lua_rawgeti(state_, LUA_REGISTRYINDEX, error_handler_);
    lua_rawgeti(state_, LUA_REGISTRYINDEX, function);
    const int handler = lua_gettop(state_) - 1;
    if (kind_ == kScripts) lua_rawgeti(state_, LUA_REGISTRYINDEX, globals_);
    push_list(keys);
    push_list(arguments);
    if (kind_ == kScripts) {
      lua_setfield(state_, -3, "ARGV");
      lua_setfield(state_, -2, "KEYS");
      lua_pop(state_, 1);
    }
    const int failure = lua_pcall(state_, kind_ == kScripts ? 0 : 2, 1, handler);
    if (!may_go_on_) {
      may_go_on_ = error("{} script: {}, on {}.", may_go_on_.message(), name, killed_at_.empty() ? "?" : killed_at_);
      return {};
    }
    // The script has finished, and reading its result takes a few bytes that it may not have left.
    Status outcome;
    without_limit([&] { outcome = reply_with_result(failure, name, reply); });
    return outcome;
  });
}

Status Interpreter::reply_with_result(int failure, std::string_view name, Reply& reply) {
  const int result = lua_gettop(state_);
  if (is_memory_failure(failure)) return out_of_memory();
  if (failure != 0 && !lua_istable(state_, result)) return error("Error running script {}", name);
  if (failure != 0) {
    return lua::error_from(fmt::format("{} script: {}, on {}.", lua::text_field(state_, result, "err").value_or(""),
                                       name, lua::text_field(state_, result, "at").value_or("?")));
  }
  if (const auto text = lua_istable(state_, result) ? lua::text_field(state_, result, "err") : std::nullopt) {
    return lua::error_from(*text);
  }
  return lua::write_reply(state_, run_->resp3(), reply, [&]() -> Status {
    CELLAR_TRY(run_->check_in());
    return run_->session().check_reply_size(reply);
  });
}

void lua::push_data(lua_State* state, std::string_view text) {
  Interpreter& interpreter = Interpreter::of(state);
  if (interpreter.is_check_due(text.size())) interpreter.check_in(state);
  interpreter.strings.push(state, text);
}

}  // namespace cellar
