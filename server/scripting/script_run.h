#pragma once

#include <atomic>

#include "server/dispatch/dispatch.h"
#include "server/scripting/shebang.h"

namespace cellar {

// Shared with SCRIPT KILL, which races the script's first write.
enum class ScriptState : uint8_t { kIdle, kRunning, kHasWritten, kKilled };

// One run of a script, as the server sees it: the commands that it calls, and what happens when it takes too long.
class ScriptRun {
 public:
  ScriptRun(Session& session, std::atomic<ScriptState>& state, ScriptFlags flags);
  ScriptRun(const ScriptRun&) = delete;
  ScriptRun& operator=(const ScriptRun&) = delete;
  ~ScriptRun();

  // Runs a command. The reply lasts until the next call.
  Result<std::string_view> call(Arguments::List request);
  // To be called often. Past busy-reply-threshold it lets other clients be told BUSY. Fails once the script is killed.
  Status check_in();
  // Makes check_in() fail after that long, for FUNCTION LOAD.
  void time_out_after(size_t milliseconds);

  Session& session() const { return session_; }
  // The protocol of the replies that the script gets.
  bool resp3() const { return reply_.resp3(); }
  void set_resp3(bool resp3) { reply_.set_resp3(resp3); }

 private:
  Status allow(const Command* command, Arguments::List request);
  void give_way_to_shutdown();

  Session& session_;
  std::atomic<ScriptState>& state_;
  const AtomicRun atomic_;
  const ScriptFlags flags_;
  const size_t database_;
  Reply reply_;
  uint64_t next_check_;            // in ticks
  uint64_t timeout_ = UINT64_MAX;  // the same
  size_t logged_bytes_ = 0;
  bool stalled_ = false;
};

// Asks the running script to stop, which it may only if it has changed nothing.
Status kill_script(std::atomic<ScriptState>& state);

}  // namespace cellar
