#include "server/scripting/script_run.h"

#include <cstdlib>

#include "base/ticks.h"
#include "database/store.h"
#include "server/dispatch/admission.h"
#include "server/dispatch/denials.h"
#include "server/metrics/command_metrics.h"

namespace cellar {
namespace {

uint64_t ticks_after(size_t milliseconds) {
  return read_ticks() + static_cast<uint64_t>(static_cast<double>(milliseconds * 1000) * ticks_per_microsecond());
}

Status killed() { return error("Script killed by user with SCRIPT KILL..."); }

}  // namespace

ScriptRun::ScriptRun(Session& session, std::atomic<ScriptState>& state, ScriptFlags flags)
    : session_(session),
      state_(state),
      atomic_(session),
      flags_(flags),
      database_(session.database_number),
      next_check_(session.config().busy_threshold > 0 ? ticks_after(session.config().busy_threshold) : UINT64_MAX) {
  session_.in_script = true;
  state_ = ScriptState::kRunning;
}

ScriptRun::~ScriptRun() {
  state_ = ScriptState::kIdle;
  session_.in_script = false;
  session_.database_number = database_;
}

Status ScriptRun::allow(const Command* command, Arguments::List request) {
  if (command == nullptr || (request.size() > 1 && !command->subcommands.empty())) {
    return error("Unknown Redis command called from script");
  }
  if (!command->accepts(request.size())) return error("Wrong number of args calling Redis command from script");
  if (command->has(kNoScript)) return error("This Redis command is not allowed from script");
  Status admitted = admit(session_, command, request);
  if (Routing* routing = session_.node().routing(); routing != nullptr && admitted.code() != "NOPERM") {
    CELLAR_TRY(routing->check_in_script(session_, *command, request));
  }
  log_if_denied(session_, command, request, admitted);
  if (admitted.code() == "MASTERDOWN") return error("Can not execute the command on a stale replica");
  if (admitted.code() == "NOPERM") return error("ACL failure in script: {}", admitted.message());
  if (flags_.has(ScriptFlags::kNoWrites) && command->has(kWrite | kMayWrite)) {
    return error("Write commands are not allowed from read-only scripts.");
  }
  if (!admitted && !(flags_.has(ScriptFlags::kAllowOom) && admitted.code() == "OOM")) return admitted;
  if (!command->has(kWrite)) return {};
  // The log takes nothing until the script ends, so it must have room for all the writes so far.
  CELLAR_TRY(admit_write(session_, logged_bytes_ + logged_size(request)));
  logged_bytes_ += logged_size(request);
  ScriptState before = ScriptState::kRunning;
  state_.compare_exchange_strong(before, ScriptState::kHasWritten);
  return before == ScriptState::kKilled ? killed() : Status();
}

Result<std::string_view> ScriptRun::call(Arguments::List request) {
  CELLAR_TRY(check_in());
  const Command* command = command_for(session_.config(), request);
  if (Status allowed = allow(command, request); !allowed) {
    CommandMetrics::of(session_.worker()).count_error(allowed.code(), command, &CommandStats::rejected);
    return allowed;
  }
  reply_.bytes().clear();
  CELLAR_TRY(atomic_.execute(*command, request, reply_));
  return reply_.bytes().view();
}

void ScriptRun::time_out_after(size_t milliseconds) { timeout_ = ticks_after(milliseconds); }

Status ScriptRun::check_in() {
  const uint64_t now = read_ticks();
  if (now >= timeout_) return error("FUNCTION LOAD timeout");
  if (now >= next_check_) {
    if (!std::exchange(stalled_, true)) {
      log(LogLevel::kWarning, "a script has run for {} ms; other clients get BUSY until it ends or is killed",
          session_.config().busy_threshold);
      session_.engine().global_lock().set_stalled();
    }
    session_.transport().serve_others();
    give_way_to_shutdown();
    next_check_ = ticks_after(1);
  }
  return state_.load(std::memory_order_relaxed) == ScriptState::kKilled ? killed() : Status();
}

void ScriptRun::give_way_to_shutdown() {
  const std::optional<FinalSave> request = session_.node().stop_request();
  if (!request || kill_script(state_)) return;
  // Its changes cannot be undone, and must not be stored in part. The log has everything but them.
  if (*request == FinalSave::kSave) return;
  if (*request == FinalSave::kIfNeeded && session_.node().store().snapshots().needs_final_save()) return;
  const Status synced = session_.writer().wait_until_safe();
  log(LogLevel::kWarning, "stopping in the middle of a script, whose changes are dropped");
  std::_Exit(synced ? EXIT_SUCCESS : EXIT_FAILURE);
}

Status kill_script(std::atomic<ScriptState>& state) {
  ScriptState before = ScriptState::kRunning;
  state.compare_exchange_strong(before, ScriptState::kKilled);
  if (before == ScriptState::kIdle) return {"NOTBUSY", "No scripts in execution right now."};
  if (before != ScriptState::kHasWritten) return {};
  return {"UNKILLABLE",
          "Sorry the script already executed write commands against the dataset. You can either wait the script "
          "termination or kill the server in a hard way using the SHUTDOWN NOSAVE command."};
}

}  // namespace cellar
