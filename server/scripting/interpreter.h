#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/arena.h"
#include "base/function_ref.h"
#include "server/scripting/library_api.h"
#include "server/scripting/script_run.h"
#include "server/scripting/string_table.h"

struct lua_State;
struct lua_Debug;

namespace cellar {

// A sandboxed Lua state whose memory is capped. One thread may use it at a time.
//
// Work in Lua checks in with the current ScriptRun every few instructions and allocations, and from any library
// function that could be slow without either. A killed script is stopped by refusing it all memory, since that is the
// one error for which Lua runs no handler of the script's.
class Interpreter {
 public:
  using Function = int;
  using Registered = std::map<std::string, RegisteredFunction>;  // by name in lower case
  // A script gets its keys and arguments as the globals KEYS and ARGV, and a function as its two parameters.
  enum Kind : uint8_t { kScripts, kFunctions };

  explicit Interpreter(Kind kind);
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  ~Interpreter();

  size_t memory() const { return memory_; }
  void set_memory_limit(size_t bytes) { memory_limit_ = bytes; }

  Result<Function> compile(std::string_view source, ScriptRun& run);
  void release(Function function);
  void collect_garbage();
  // Runs the top level of a library. What it registers is added to `functions`, even if it then fails.
  Status load_library(Function body, ScriptRun& run, Registered& functions);
  // Runs it and replies with what it returns. `name` is for error messages.
  Status run(Function function, std::string_view name, ScriptRun& run, Arguments::List keys, Arguments::List arguments,
             Reply& reply);

  // The rest is for the functions that scripts call. `state` is the calling coroutine.
  static Interpreter& of(lua_State* state);
  ScriptRun& current_run() const { return *run_; }
  // Raises an error once the script has been killed.
  void check_in(lua_State* state);
  // Counts a step of work on so many bytes. Most small ones are not worth the cost of checking in.
  bool is_check_due(size_t bytes);
  // From now on, the coroutine also checks in at each call of a function.
  static void watch_calls(lua_State* state);
  // Runs work that must not fail for want of memory, and returns how much it allocated.
  size_t without_limit(FunctionRef<void()> work);
  // Pushes the reply to a write that has happened. The script may exceed its limit by the largest such reply.
  void push_reply_to_write(lua_State* state, std::string_view reply);
  // Whether the script is within its limit, if need be after collecting the garbage.
  bool fits(lua_State* state);
  Status out_of_memory() const;

  lua::StringTable strings;
  Registered* registered = nullptr;  // while a library is loading
  std::vector<std::string_view> request;
  Arena numbers;                 // the text of those in `request`
  bool tuned_collector = false;  // which must not outlast the script

 private:
  static void* allocate(void* self, void* block, size_t old_size, size_t size);
  static void on_hook(lua_State* state, lua_Debug* where);
  bool may_allocate(size_t more);
  bool is_killed();
  // Turns the errors that Lua raises in `body` into a failure. `run` is null for work that is never slow.
  Status protect(ScriptRun* run, FunctionRef<Status()> body);
  Status reply_with_result(int failure, std::string_view name, Reply& reply);
  void push_list(Arguments::List values);
  void show_globals(int globals);

  const Kind kind_;
  size_t memory_ = 0;
  size_t memory_limit_ = SIZE_MAX;
  size_t steps_ = 0;
  size_t allocated_bytes_ = 0;
  bool is_limited_ = true;

  // Of the current run.
  ScriptRun* run_ = nullptr;
  size_t largest_reply_to_write_ = 0;
  bool system_refused_ = false;
  Status may_go_on_;  // a failure once the script has been killed
  std::string killed_at_;

  lua_State* state_;
  int globals_ = 0;  // references into the registry
  int library_globals_ = 0;
  int error_handler_ = 0;
};

namespace lua {

inline void check_in(lua_State* state) { Interpreter::of(state).check_in(state); }

// Pushes one of what may be very many strings, such as arguments. It checks in, and similar strings do not slow it.
void push_data(lua_State* state, std::string_view text);

}  // namespace lua
}  // namespace cellar
