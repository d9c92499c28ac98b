#include "server/commands/groups.h"
#include "server/metrics/command_metrics.h"
#include "server/scripting/scripts.h"

namespace cellar {
namespace {

template <bool kByName, bool kOnlyReads>
Status eval(Session& session, Arguments& args, Reply& reply) {
  // Monitors see it before the commands that it calls.
  show_to_monitors(session, *session.command, args.all());
  Scripts& scripts = session.service<Scripts>();
  const std::string_view script = args.next();
  const int64_t count = CELLAR_TRY(args.integer());
  if (count < 0) return error("Number of keys can't be negative");
  if (static_cast<size_t>(count) > args.remaining())
    return error("Number of keys can't be greater than number of args");
  const Arguments::List keys = args.next(static_cast<size_t>(count));
  const std::string name = kByName ? lower_case(script) : CELLAR_TRY(scripts.add(session, script, false));
  return scripts.run(session, name, kOnlyReads, keys, args.rest(), reply);
}

Status load(Session& session, Arguments& args, Reply& reply) {
  reply.bulk(CELLAR_TRY(session.service<Scripts>().add(session, args.next(), true)));
  return {};
}

Status script_exists(Session& session, Arguments& args, Reply& reply) {
  reply.array(args.remaining());
  for (const std::string_view name : args.rest()) reply.integer(session.service<Scripts>().contains(lower_case(name)));
  return {};
}

Status flush(Session& session, Arguments& args, Reply& reply) {
  if (!args.take("ASYNC")) args.take("SYNC");
  if (!args.done()) return error("SCRIPT FLUSH only support SYNC|ASYNC option");
  session.service<Scripts>().clear();
  reply.ok();
  return {};
}

Status kill_script(Session& session, Arguments& /*args*/, Reply& reply) {
  CELLAR_TRY(session.service<Scripts>().kill());
  reply.ok();
  return {};
}

constexpr uint32_t kRuns = kNoScript | kStale | kSkipMonitor | kExclusive;
constexpr KeyPositions kScriptKeys = {.counted = 2};
constexpr std::string_view kByText = "script numkeys [key]... [arg]...";
constexpr std::string_view kBySha1 = "sha1 numkeys [key]... [arg]...";

constexpr CommandSpec kScriptCommands[] = {
    {"eval", -3, kRuns, acl::kScripting, kScriptKeys.with(kRevealing), eval<false, false>, kByText,
     "Runs a Lua script as one step."},
    {"evalsha", -3, kRuns, acl::kScripting, kScriptKeys.with(kRevealing), eval<true, false>, kBySha1,
     "Runs a script that was sent before."},
    {"eval_ro", -3, kRuns | kReadOnly, acl::kScripting, kScriptKeys, eval<false, true>, kByText,
     "Runs a Lua script that may not write."},
    {"evalsha_ro", -3, kRuns | kReadOnly, acl::kScripting, kScriptKeys, eval<true, true>, kBySha1,
     "Runs a script that was sent before, which may not write."},
    {"script|load", 3, kNoScript | kStale | kExclusive, acl::kScripting, kNoKeys, load, "script",
     "Keeps a script for EVALSHA, and returns its SHA-1."},
    {"script|exists", -3, kNoScript, acl::kScripting, kNoKeys, script_exists, "sha1...",
     "Says which scripts the server has."},
    {"script|flush", -2, kNoScript | kExclusive, acl::kScripting, kNoKeys, flush, "[ASYNC|SYNC]",
     "Forgets every script."},
    {"script|kill", 2, kNoScript | kAllowBusy, acl::kScripting, kNoKeys, kill_script, "",
     "Stops the running script, unless it has written."},
};

}  // namespace

CommandSpecs script_commands() { return kScriptCommands; }

}  // namespace cellar
