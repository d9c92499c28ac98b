#pragma once

#include <list>
#include <map>
#include <memory>
#include <string>

#include "server/core/slots.h"
#include "server/scripting/script_run.h"

namespace cellar {

class Interpreter;

std::string sha1_hex(std::string_view bytes);

// A server's scripts, by the SHA-1 of their text in lower case. Changing or running them needs the exclusive lock.
class Scripts {
 public:
  static constexpr auto kSlot = NodeSlot::kScripts;

  struct Script {
    std::string text;
    std::string_view source;  // the text less its #! line
    ScriptFlags flags;
    std::optional<int> function;  // once the current interpreter has compiled it
    std::optional<std::list<std::string>::iterator> recency;
  };

  Scripts();
  ~Scripts();

  // Compiles a script and returns its name. Unless `kept`, it goes once enough others have been used since.
  Result<std::string> add(Session& session, std::string_view text, bool kept);
  bool contains(const std::string& name) const { return scripts_.contains(name); }
  // By its name in any case. There are none if there is no such script.
  ScriptFlags flags_of(std::string_view name) const;
  // Null when there is none.
  Script* use(const std::string& name);
  Status run(Session& session, Script& script, std::string_view name, ScriptFlags flags, Arguments::List keys,
             Arguments::List arguments, Reply& reply);
  void clear();

  // These two need no global lock.
  bool is_running() const { return state_ != ScriptState::kIdle; }
  Status kill() { return kill_script(state_); }

  size_t size() const { return scripts_.size(); }
  size_t text_bytes() const { return text_bytes_; }
  size_t lua_bytes() const;

 private:
  Result<int> compiled(Session& session, Script& script);
  void drop_interpreter();
  void drop_oldest();

  using ByName = std::map<std::string, Script>;
  ByName scripts_;
  // Spares an EVAL the SHA-1, which would be a fifth of its time.
  std::map<std::string_view, ByName::iterator> by_text_;
  std::list<std::string> unkept_;  // the least recently used comes first
  size_t text_bytes_ = 0;
  bool may_declare_flags_ = false;  // few scripts do, and then a call is spared a lookup
  std::unique_ptr<Interpreter> interpreter_;
  std::atomic<ScriptState> state_ = ScriptState::kIdle;
};

}  // namespace cellar
