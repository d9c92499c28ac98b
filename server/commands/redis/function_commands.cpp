#include <bit>

#include "base/glob.h"
#include "base/number.h"
#include "persistence/rdb/input.h"
#include "persistence/rdb/payload.h"
#include "server/commands/groups.h"
#include "server/commands/redis/script_arguments.h"
#include "server/metrics/command_metrics.h"
#include "server/scripting/functions.h"
#include "server/scripting/scripts.h"

namespace cellar {
namespace {

Status fcall(Session& session, Arguments& args, Reply& reply) {
  // Monitors see it before the commands that it calls.
  show_to_monitors(session, *session.command, args.all());
  Functions& functions = session.service<Functions>();
  const RegisteredFunction& function = *CELLAR_TRY(functions.find(session, args.next()));
  const std::optional<int64_t> count = parse_integer(args.next());
  if (!count) return error("Bad number of keys provided");
  const Arguments::List keys = CELLAR_TRY(take_script_keys(args, *count));
  CELLAR_TRY(flags_under(*session.command, function.flags));
  return functions.call(session, function, args.all(), keys, args.rest(), reply);
}

uint32_t flags_of_function(Session& session, uint32_t flags, Arguments::List request) {
  const Result<const RegisteredFunction*> function = session.service<Functions>().find(session, request[1]);
  return function ? (*function)->flags.applied_to(flags) : flags;
}

Status function_load(Session& session, Arguments& args, Reply& reply) {
  Functions::Policy policy = Functions::kAppend;
  while (args.remaining() > 1) {
    if (!args.take("REPLACE")) return error("Unknown option given: {}", printable(args.peek()));
    policy = Functions::kReplace;
  }
  const std::string source(args.next());
  const std::string name = CELLAR_TRY(library_name(source));
  if (policy == Functions::kAppend && session.engine().libraries().sources().contains(name)) {
    return error("Library '{}' already exists", name);
  }
  CELLAR_TRY(session.service<Functions>().load(session, {&source, 1}, policy));
  reply.bulk(name);
  return {};
}

Status function_delete(Session& session, Arguments& args, Reply& reply) {
  const std::string_view name = args.next();
  if (!session.engine().libraries().sources().contains(name)) return error("Library not found");
  session.engine().set_library(session.context(), name, {});
  reply.ok();
  return {};
}

Status function_flush(Session& session, Arguments& args, Reply& reply) {
  if (args.remaining() > 1) return wrong_subcommand_arity(args.all());
  if (!args.done() && !args.take("SYNC") && !args.take("ASYNC")) {
    return error("FUNCTION FLUSH only supports SYNC|ASYNC option");
  }
  CELLAR_TRY(session.service<Functions>().load(session, {}, Functions::kFlush));
  reply.ok();
  return {};
}

void describe_function(const RegisteredFunction& function, Reply& reply) {
  reply.map(3);
  reply.bulk("name");
  reply.bulk(function.name);
  reply.bulk("description");
  reply.bulk_or_null(function.description);
  reply.bulk("flags");
  reply.set(static_cast<size_t>(std::popcount(function.flags.bits)));
  for (size_t i = 0; i < ScriptFlags::kNames.size(); ++i) {
    if ((function.flags.bits >> i & 1) != 0) reply.simple(ScriptFlags::kNames[i]);
  }
}

Status function_list(Session& session, Arguments& args, Reply& reply) {
  bool with_code = false;
  std::optional<std::string_view> pattern;
  while (!args.done()) {
    if (!with_code && args.take("WITHCODE")) {
      with_code = true;
    } else if (!pattern && args.take("LIBRARYNAME")) {
      if (args.done()) return error("library name argument was not given");
      pattern = args.next();
    } else {
      return error("Unknown argument {}", printable(args.peek()));
    }
  }
  const Functions::Compiled& libraries = *CELLAR_TRY(session.service<Functions>().libraries(session));
  const size_t opened = reply.open();
  size_t listed = 0;
  for (const auto& [name, library] : libraries) {
    if (pattern && !glob_match(*pattern, name, true)) continue;
    ++listed;
    reply.map(with_code ? 4 : 3);
    reply.bulk("library_name");
    reply.bulk(name);
    for (const std::string_view text : {"engine", "LUA", "functions"}) reply.bulk(text);
    reply.array(library->functions.size());
    for (const auto& [key, function] : library->functions) describe_function(function, reply);
    if (!with_code) continue;
    reply.bulk("library_code");
    reply.bulk(*library->source);
  }
  reply.close_array(opened, listed);
  return {};
}

void describe_call(const Functions::Call& call, Timestamp now, Reply& reply) {
  reply.map(3);
  reply.bulk("name");
  reply.bulk(call.request[1]);
  reply.bulk("command");
  reply.array(call.request.size());
  for (const std::string& word : call.request) reply.bulk(word);
  reply.bulk("duration_ms");
  reply.integer((now - call.started) / kMicrosPerMilli);
}

Status function_stats(Session& session, Arguments& /*args*/, Reply& reply) {
  if (session.service<Scripts>().is_running()) return busy_with_other_kind("SCRIPT");
  Functions& functions = session.service<Functions>();
  if (session.context().is_exclusive()) CELLAR_TRY(functions.libraries(session));
  reply.map(2);
  reply.bulk("running_script");
  const std::optional<Functions::Call> call = functions.running_call();
  call ? describe_call(*call, session.engine().clock().now(), reply) : reply.null();
  reply.bulk("engines");
  reply.map(1);
  reply.bulk("LUA");
  reply.map(2);
  reply.bulk("libraries_count");
  reply.integer(functions.library_count());
  reply.bulk("functions_count");
  reply.integer(functions.function_count());
  return {};
}

Status function_kill(Session& session, Arguments& /*args*/, Reply& reply) {
  if (session.service<Scripts>().is_running()) return busy_with_other_kind("SCRIPT");
  CELLAR_TRY(session.service<Functions>().kill());
  reply.ok();
  return {};
}

Status function_dump(Session& session, Arguments& /*args*/, Reply& reply) {
  rdb::Output out(session.config());
  for (const auto& [name, source] : session.engine().libraries().sources()) {
    out.fixed(rdb::Opcode::kLibrary);
    out.string(*source);
  }
  reply.bulk(rdb::Payload::seal(out));
  return {};
}

Status function_restore(Session& session, Arguments& args, Reply& reply) {
  if (args.remaining() > 2) return wrong_subcommand_arity(args.all());
  const std::string_view bytes = args.next();
  const auto policy =
      args.take("FLUSH") ? Functions::kFlush : (args.take("REPLACE") ? Functions::kReplace : Functions::kAppend);
  if (!args.done() && !args.take("APPEND")) {
    return error("Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.");
  }
  const std::optional<rdb::Payload> payload = rdb::Payload::open(bytes);
  if (!payload) return error("DUMP payload version or checksum are wrong");
  std::vector<std::string> sources;
  for (rdb::Input in(payload->body); !in.done();) {
    if (in.fixed<rdb::Opcode>() != rdb::Opcode::kLibrary) return error("given type is not a function");
    sources.emplace_back(in.string());
    if (!in.ok()) return error("Failed loading library payload");
  }
  CELLAR_TRY(session.service<Functions>().load(session, sources, policy));
  reply.ok();
  return {};
}

constexpr uint32_t kUsesLibraries = kNoScript | kExclusive;
constexpr std::string_view kByFunction = "function numkeys [key]... [arg]...";

constexpr CommandSpec kFunctionCommands[] = {
    {"fcall", -3, kRunsScript | kMayWrite, acl::kScripting, kScriptKeys.with(kRevealing), fcall, kByFunction,
     "Runs a library's function as one step.", nullptr, flags_of_function},
    {"fcall_ro", -3, kRunsScript | kReadOnly, acl::kScripting, kScriptKeys, fcall, kByFunction,
     "Runs a function that has the flag no-writes.", nullptr, flags_of_function},
    {"function|load", -3, kUsesLibraries | kWrite | kDenyOom, acl::kScripting, kNoKeys, function_load,
     "[REPLACE] function-code", "Stores a library of Lua functions, and returns its name."},
    {"function|delete", 3, kUsesLibraries | kWrite, acl::kScripting, kNoKeys, function_delete, "library-name",
     "Deletes a library."},
    {"function|flush", -2, kUsesLibraries | kWrite, acl::kScripting, kNoKeys, function_flush, "[ASYNC|SYNC]",
     "Deletes every library."},
    {"function|list", -2, kUsesLibraries, acl::kScripting, kNoKeys, function_list, "[LIBRARYNAME pattern] [WITHCODE]",
     "Describes libraries and their functions."},
    {"function|stats", 2, kUsesLibraries | kAllowBusy, acl::kScripting, kNoKeys, function_stats, "",
     "Describes the running function, and counts the libraries."},
    {"function|kill", 2, kNoScript | kAllowBusy, acl::kScripting, kNoKeys, function_kill, "",
     "Stops the running function, unless it has written."},
    {"function|dump", 2, kNoScript, acl::kScripting, kNoKeys, function_dump, "",
     "Returns every library as a payload for FUNCTION RESTORE."},
    {"function|restore", -3, kUsesLibraries | kWrite | kDenyOom, acl::kScripting, kNoKeys, function_restore,
     "payload [FLUSH|APPEND|REPLACE]", "Stores the libraries of a FUNCTION DUMP."},
};

}  // namespace

CommandSpecs function_commands() { return kFunctionCommands; }

}  // namespace cellar
