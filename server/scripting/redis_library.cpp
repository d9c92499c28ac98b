#include "server/scripting/redis_library.h"

#include <cmath>

#include "base/double_text.h"
#include "base/number.h"
#include "base/version.h"
#include "server/dispatch/admission.h"
#include "server/scripting/interpreter.h"
#include "server/scripting/scripts.h"
#include "server/scripting/values.h"

namespace cellar::lua {
namespace {

// Lua's own conversion keeps 14 digits, which would round a microsecond timestamp.
std::string_view exact_text(double number, Arena& arena) {
  const bool is_integer = std::fabs(number) < 0x1p63 && number == std::trunc(number);
  return is_integer ? arena.copy(IntegerText(static_cast<int64_t>(number))) : arena.copy(DoubleText(number));
}

Result<Arguments::List> read_request(lua_State* state) {
  Interpreter& interpreter = Interpreter::of(state);
  interpreter.request.clear();
  interpreter.numbers.clear();
  for (int i = 1; i <= lua_gettop(state); ++i) {
    if (lua_isstring(state, i) == 0) return error("Lua redis lib command arguments must be strings or integers");
    const bool is_number = lua_type(state, i) == LUA_TNUMBER;
    interpreter.request.push_back(is_number ? exact_text(lua_tonumber(state, i), interpreter.numbers)
                                            : text_at(state, i));
  }
  if (interpreter.request.empty()) return error("Please specify at least one argument for this redis lib call");
  return interpreter.request;
}

Status push_outcome(lua_State* state) {
  Interpreter& interpreter = Interpreter::of(state);
  // Once a write has happened, its reply must be given whatever the limit.
  if (!interpreter.fits(state)) return interpreter.out_of_memory();
  ScriptRun& run = interpreter.current_run();
  const uint64_t changes = run.session().context().changes;
  std::string_view reply = CELLAR_TRY(run.call(CELLAR_TRY(read_request(state))));
  // The arguments may have filled the stack.
  lua_settop(state, 0);
  run.session().context().changes != changes ? interpreter.push_reply_to_write(state, reply) : push_reply(state, reply);
  return {};
}

int call(lua_State* state) {
  const Status status = push_outcome(state);
  return status ? 1 : raise(state, status);
}

int pcall(lua_State* state) {
  if (const Status status = push_outcome(state); !status) push_error(state, status);
  return 1;
}

bool has_one_string(lua_State* state) {
  if (lua_gettop(state) == 1 && lua_type(state, 1) == LUA_TSTRING) return true;
  push_error(state, error("wrong number or type of arguments"));
  return false;
}

int status_reply(lua_State* state) {
  if (has_one_string(state)) wrap(state, "ok");
  return 1;
}

int error_reply(lua_State* state) {
  if (!has_one_string(state)) return 1;
  std::string_view text = text_at(state, 1);
  if (text.starts_with('-')) text.remove_prefix(1);
  text = text.substr(0, text.find_last_not_of("\r\n") + 1);
  push_error(state, text.find(' ') == std::string_view::npos ? Status("ERR", text) : error_from(text));
  return 1;
}

int sha1hex(lua_State* state) {
  if (lua_gettop(state) != 1) return raise(state, error("wrong number of arguments"));
  push(state, sha1_hex(text_at(state, 1)));
  return 1;
}

int write_to_log(lua_State* state) {
  constexpr size_t kLongestLine = 1024;
  if (lua_gettop(state) < 2) return raise(state, error("redis.log() requires two arguments or more."));
  if (lua_isnumber(state, 1) == 0) return raise(state, error("First argument must be a number (log level)."));
  const double level = lua_tonumber(state, 1);
  if (!(level >= 0 && level <= static_cast<int>(LogLevel::kWarning))) return raise(state, error("Invalid log level."));
  std::string line;
  for (int i = 2; i <= lua_gettop(state) && line.size() <= kLongestLine; ++i) {
    line.append(i > 2 ? " " : "").append(text_at(state, i).substr(0, kLongestLine + 1));
  }
  log(static_cast<LogLevel>(static_cast<int>(level)), "{}", printable(line, kLongestLine));
  return 0;
}

int setresp(lua_State* state) {
  if (lua_gettop(state) != 1) return raise(state, error("redis.setresp() requires one argument."));
  const double version = lua_tonumber(state, 1);
  if (version != 2 && version != 3) return raise(state, error("RESP version must be 2 or 3."));
  Interpreter::of(state).current_run().set_resp3(version == 3);
  return 0;
}

int acl_check_cmd(lua_State* state) {
  const Result<Arguments::List> request = read_request(state);
  if (!request) return raise(state, request.status());
  const Command* command = command_for(Interpreter::of(state).current_run().session().config(), *request);
  if (command == nullptr) return raise(state, error("Invalid command passed to redis.acl_check_cmd()"));
  lua_pushboolean(state, admit(Interpreter::of(state).current_run().session(), command, *request).code() != "NOPERM");
  return 1;
}

// Older scripts ask for their effects to be logged instead of their text, which is always so.
int replicate_commands(lua_State* state) {
  lua_pushboolean(state, 1);
  return 1;
}

// The log is the data, on a replica too, so no write can be left out of it.
int set_repl(lua_State* state) {
  if (lua_gettop(state) != 1) return raise(state, error("redis.set_repl() requires one argument."));
  if (const double targets = lua_tonumber(state, 1); targets > -1 && targets < 4) return 0;
  return raise(state, error("Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE."));
}

// These two are as in Redis while its debugger is off.
int breakpoint(lua_State* state) {
  lua_pushboolean(state, 0);
  return 1;
}
int debug_message(lua_State* /*state*/) { return 0; }

constexpr luaL_Reg kForLoading[] = {{"register_function", register_function}, {nullptr, nullptr}};
constexpr luaL_Reg kForRunning[] = {
    {"call", call},       {"pcall", pcall},     {"status_reply", status_reply},   {"error_reply", error_reply},
    {"sha1hex", sha1hex}, {"setresp", setresp}, {"acl_check_cmd", acl_check_cmd}, {"set_repl", set_repl},
    {nullptr, nullptr},
};
constexpr luaL_Reg kOnlyForScripts[] = {{"replicate_commands", replicate_commands},
                                        {"breakpoint", breakpoint},
                                        {"debug", debug_message},
                                        {nullptr, nullptr}};

void set_numbers(lua_State* state, std::initializer_list<std::pair<const char*, int64_t>> numbers) {
  for (const auto& [name, number] : numbers) {
    lua_pushinteger(state, number);
    lua_setfield(state, -2, name);
  }
}

}  // namespace

void push_redis_library(lua_State* state, Caller caller) {
  lua_pushcfunction(state, write_to_log);
  wrap(state, "log");
  set_numbers(state, {{"LOG_DEBUG", 0}, {"LOG_VERBOSE", 1}, {"LOG_NOTICE", 2}, {"LOG_WARNING", 3}});
  push(state, kRedisVersion);
  lua_setfield(state, -2, "REDIS_VERSION");
  int64_t version = 0;
  for (const std::string_view part : split(kRedisVersion, ".")) {
    version = version * 256 + parse_integer(part).value_or(0);
  }
  set_numbers(state, {{"REDIS_VERSION_NUM", version}});
  luaL_register(state, nullptr, caller == Caller::kLibrary ? kForLoading : kForRunning);
  if (caller == Caller::kLibrary) return;
  set_numbers(state, {{"REPL_NONE", 0}, {"REPL_AOF", 1}, {"REPL_SLAVE", 2}, {"REPL_REPLICA", 2}, {"REPL_ALL", 3}});
  if (caller == Caller::kScript) luaL_register(state, nullptr, kOnlyForScripts);
}

}  // namespace cellar::lua
