#pragma once

#include "server/core/command.h"
#include "server/scripting/shebang.h"

// What EVAL and FCALL, and their other forms, have in common.
namespace cellar {

inline constexpr uint32_t kRunsScript = kNoScript | kStale | kSkipMonitor | kExclusive;
inline constexpr KeyPositions kScriptKeys = {.counted = 2};

inline Result<Arguments::List> take_script_keys(Arguments& args, int64_t count) {
  if (count < 0) return error("Number of keys can't be negative");
  if (static_cast<size_t>(count) > args.remaining()) {
    return error("Number of keys can't be greater than number of args");
  }
  return args.next(static_cast<size_t>(count));
}

// The flags with which a script runs under that command, which may be a read-only form.
inline Result<ScriptFlags> flags_under(const Command& command, ScriptFlags flags) {
  if (!command.has(kReadOnly)) return flags;
  if (flags.are_declared && !flags.has(ScriptFlags::kNoWrites)) {
    return error("Can not execute a script with write flag using *_ro command.");
  }
  flags.bits |= ScriptFlags::kNoWrites;
  return flags;
}

// The reply of a command for one kind of script while the other kind runs.
inline Status busy_with_other_kind(std::string_view killer) {
  return {"BUSY",
          fmt::format("Cellar is busy running a script. You can only call {} KILL or SHUTDOWN NOSAVE.", killer)};
}

}  // namespace cellar
