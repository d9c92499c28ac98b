#pragma once

#include <string>
#include <vector>

#include "base/arena.h"
#include "base/function_ref.h"
#include "server/scripting/script_run.h"

struct lua_State;

namespace cellar {

// A sandboxed Lua state whose memory is capped. One thread may use it at a time.
class Interpreter {
 public:
  using Function = int;

  Interpreter();
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  ~Interpreter();

  size_t memory() const { return memory_; }
  void set_memory_limit(size_t bytes) { memory_limit_ = bytes; }

  Result<Function> compile(std::string_view source);
  void release(Function function);
  // Runs it and replies with what it returns. `name` is for error messages.
  Status run(Function function, std::string_view name, ScriptRun& run, Arguments::List keys, Arguments::List arguments,
             Reply& reply);

  // For the functions that scripts call.
  static Interpreter& of(lua_State* state);
  ScriptRun& current_run() const { return *run_; }
  std::vector<std::string_view> request;
  Arena numbers;  // the text of those in `request`

 private:
  static void* allocate(void* self, void* block, size_t old_size, size_t size);
  // Turns the errors that Lua raises in `body` into a failure.
  Status protect(FunctionRef<Status()> body);
  Status out_of_memory() const;
  void set_list(const char* name, Arguments::List values);

  size_t memory_ = 0;
  size_t memory_limit_ = SIZE_MAX;
  lua_State* state_;
  int globals_ = 0;  // references into the registry
  int error_handler_ = 0;
  ScriptRun* run_ = nullptr;
};

}  // namespace cellar
