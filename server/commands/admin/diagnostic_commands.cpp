#include "base/number.h"
#include "server/commands/groups.h"
#include "server/core/session.h"
#include "server/metrics/diagnostics.h"
#include "server/pubsub/pubsub.h"

// Commands that show what clients are doing, and what was slow.
namespace cellar {
namespace {

Status slowlog_get(Session& session, Arguments& args, Reply& reply) {
  if (args.remaining() > 1) return wrong_subcommand_arity(args.all());
  const int64_t count = args.done() ? 10 : parse_integer(args.next()).value_or(INT64_MIN);
  if (count < -1) return error("count should be greater than or equal to -1");
  const auto commands = session.service<Diagnostics>().slow_commands(static_cast<size_t>(count));
  reply.array(commands.size());
  for (const Diagnostics::SlowCommand& command : commands) {
    reply.array(6);
    reply.integer(command.id);
    reply.integer(command.second);
    reply.integer(command.micros);
    reply.array(command.request.size());
    for (const std::string& word : command.request) reply.bulk(word);
    reply.bulk(command.client_address);
    reply.bulk(command.client_name);
  }
  return {};
}

Status slowlog_len(Session& session, Arguments& /*args*/, Reply& reply) {
  reply.integer(session.service<Diagnostics>().slow_count());
  return {};
}

Status slowlog_reset(Session& session, Arguments& /*args*/, Reply& reply) {
  session.service<Diagnostics>().keep_slow(0);
  reply.ok();
  return {};
}

Status monitor(Session& session, Arguments& /*args*/, Reply& reply) {
  if (session.atomic) return error("MONITOR isn't allowed for DENY BLOCKING client");
  Subscriber::of(session).join(Topic::kCommands, "");
  reply.ok();
  return {};
}

constexpr uint32_t kInspects = kAdmin | kLoading | kStale;

constexpr CommandSpec kDiagnosticCommands[] = {
    {"slowlog|get", -2, kInspects, 0, kNoKeys, slowlog_get, "[count]", "Returns the latest slow commands; -1 is all."},
    {"slowlog|len", 2, kInspects, 0, kNoKeys, slowlog_len, "", "Counts the commands in the slow log."},
    {"slowlog|reset", 2, kInspects, 0, kNoKeys, slowlog_reset, "", "Empties the slow log."},
    {"monitor", 1, kInspects | kNoScript, 0, kNoKeys, monitor, "", "Streams every command that the server runs."},
};

}  // namespace

CommandSpecs diagnostic_commands() { return kDiagnosticCommands; }

}  // namespace cellar
