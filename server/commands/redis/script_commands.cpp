#include "server/commands/groups.h"
#include "server/commands/redis/script_arguments.h"
#include "server/metrics/command_metrics.h"
#include "server/scripting/functions.h"
#include "server/scripting/scripts.h"

namespace cellar {
namespace {

template <bool kByName>
Status eval(Session& session, Arguments& args, Reply& reply) {
  // Monitors see it before the commands that it calls.
  show_to_monitors(session, *session.command, args.all());
  Scripts& scripts = session.service<Scripts>();
  const std::string_view text = args.next();
  const int64_t count = CELLAR_TRY(args.integer());
  const Arguments::List keys = CELLAR_TRY(take_script_keys(args, count));
  const std::string name = kByName ? lower_case(text) : CELLAR_TRY(scripts.add(session, text, false));
  Scripts::Script* script = scripts.use(name);
  if (script == nullptr) return {"NOSCRIPT", "No matching script. Please use EVAL."};
  const ScriptFlags flags = CELLAR_TRY(flags_under(*session.command, script->flags));
  return scripts.run(session, *script, name, flags, keys, args.rest(), reply);
}

uint32_t flags_in_text(Session& /*session*/, uint32_t flags, Arguments::List request) {
  std::string_view text = request[1];
  const Result<ScriptFlags> declared = take_script_flags(text);
  return declared ? declared->applied_to(flags) : flags;
}

uint32_t flags_by_sha1(Session& session, uint32_t flags, Arguments::List request) {
  return session.service<Scripts>().flags_of(request[1]).applied_to(flags);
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
  if (session.service<Functions>().is_running()) return busy_with_other_kind("FUNCTION");
  CELLAR_TRY(session.service<Scripts>().kill());
  reply.ok();
  return {};
}

constexpr std::string_view kByText = "script numkeys [key]... [arg]...";
constexpr std::string_view kBySha1 = "sha1 numkeys [key]... [arg]...";

constexpr CommandSpec kScriptCommands[] = {
    {"eval", -3, kRunsScript | kMayWrite, acl::kScripting, kScriptKeys.with(kRevealing), eval<false>, kByText,
     "Runs a Lua script as one step.", nullptr, flags_in_text},
    {"evalsha", -3, kRunsScript | kMayWrite, acl::kScripting, kScriptKeys.with(kRevealing), eval<true>, kBySha1,
     "Runs a script that was sent before.", nullptr, flags_by_sha1},
    {"eval_ro", -3, kRunsScript | kReadOnly, acl::kScripting, kScriptKeys, eval<false>, kByText,
     "Runs a Lua script that may not write.", nullptr, flags_in_text},
    {"evalsha_ro", -3, kRunsScript | kReadOnly, acl::kScripting, kScriptKeys, eval<true>, kBySha1,
     "Runs a script that was sent before, which may not write.", nullptr, flags_by_sha1},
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
