#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/mutex.h"
#include "server/core/slots.h"
#include "server/scripting/library_api.h"
#include "server/scripting/script_run.h"

namespace cellar {

class Interpreter;

// Runs the libraries whose sources the engine keeps. Those can change with no command here, on a replica or in a
// restart, so each use first compiles what has changed. All needs the exclusive lock, unless it says otherwise.
class Functions {
 public:
  static constexpr auto kSlot = NodeSlot::kFunctions;

  // What load() does with the libraries that are there.
  enum Policy : uint8_t { kAppend, kReplace, kFlush };

  class Library {
   public:
    explicit Library(Interpreter& interpreter) : interpreter_(interpreter) {}
    Library(const Library&) = delete;
    Library& operator=(const Library&) = delete;
    ~Library();

    Libraries::Source source;
    std::map<std::string, RegisteredFunction> functions;  // by name in lower case

   private:
    Interpreter& interpreter_;
  };
  using Compiled = std::map<std::string, std::unique_ptr<Library>, std::less<>>;

  struct Call {
    std::vector<std::string> request;
    Timestamp started;
  };

  Functions();
  ~Functions();

  // Stores all of the libraries, or none.
  Status load(Session& session, std::span<const std::string> sources, Policy policy);
  Result<const Compiled*> libraries(Session& session);
  // In any case. It lasts until another function of this class is called.
  Result<const RegisteredFunction*> find(Session& session, std::string_view name);
  // `request` is FCALL's, of which `keys` and `arguments` are the end.
  Status call(Session& session, const RegisteredFunction& function, Arguments::List request, Arguments::List keys,
              Arguments::List arguments, Reply& reply);

  // Needs the shared lock.
  size_t lua_bytes() const;
  // These need no global lock. The counts are as of the last use.
  Status kill() { return kill_script(state_); }
  bool is_running() const { return state_ != ScriptState::kIdle; }
  std::optional<Call> running_call() const;
  size_t library_count() const { return library_count_; }
  size_t function_count() const { return function_count_; }

 private:
  Status catch_up(Session& session);
  Result<std::unique_ptr<Library>> compile(Session& session, std::string_view source, bool is_new);
  Status check_names(const Compiled& added, Policy policy) const;
  void index(const Libraries& stored);
  void note_call(Arguments::List request, Timestamp started);
  void trim_memory(const Config& config);

  std::unique_ptr<Interpreter> interpreter_;
  Compiled libraries_;
  std::map<std::string, const RegisteredFunction*> by_name_;
  std::optional<uint64_t> version_;  // of the engine's libraries, if libraries_ has just those
  std::atomic<size_t> library_count_ = 0;
  std::atomic<size_t> function_count_ = 0;
  std::atomic<ScriptState> state_ = ScriptState::kIdle;

  mutable Mutex call_mutex_;
  Arguments::List running_request_ GUARDED_BY(call_mutex_);
  Timestamp call_started_ GUARDED_BY(call_mutex_) = 0;
};

}  // namespace cellar
