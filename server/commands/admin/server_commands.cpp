#include <thread>

#include "base/number.h"
#include "base/version.h"
#include "server/acl/login.h"
#include "server/acl/user.h"
#include "server/commands/groups.h"
#include "server/core/session.h"
#include "server/tracking/tracking.h"

namespace cellar {
namespace {

Status flushall(Session& session, Arguments& args, Reply& reply) {
  // Either way the data goes at once, and its memory is freed in the background.
  if (!args.take("ASYNC")) args.take("SYNC");
  CELLAR_TRY(args.end());
  Engine& engine = session.engine();
  const User& user = Login::of(session).user();
  const Context::AtomicScope scope(session.context());
  for (const auto& [name, table] : Engine::Tables(engine.tables())) {
    // A cluster drops its tables by their records.
    if (!engine.own_slots && !user.check(*session.command, args.all(), std::array{std::string_view(name)})) {
      engine.drop(session.context(), *table);
    }
  }
  for (size_t number = 0; number < engine.database_count(); ++number) {
    if (BucketStats::of(engine.database(number)).rows > 0) engine.truncate(session.context(), engine.database(number));
  }
  session.service<Tracking>().invalidate_everything();  // as Redis does, even if there were no keys
  reply.ok();
  return {};
}

Status time(Session& session, Arguments& /*args*/, Reply& reply) {
  const Timestamp now = session.engine().clock().now();
  reply.array(2);
  reply.bulk(IntegerText(now / kMicrosPerSecond));
  reply.bulk(IntegerText(now % kMicrosPerSecond));
  return {};
}

Status lolwut(Session& /*session*/, Arguments& args, Reply& reply) {
  if (args.remaining() >= 2 && args.take("VERSION")) CELLAR_TRY(args.integer());
  reply.verbatim(fmt::format("Cellar {}, with the commands of Redis ver. {}\n", version(), kRedisVersion));
  return {};
}

Status module_list(Session& /*session*/, Arguments& /*args*/, Reply& reply) {
  reply.array(0);
  return {};
}

// Redis's other subcommands reach into its internals.
Status debug(Session& session, Arguments& args, Reply& reply) {
  constexpr double kLongestSleep = 86400;
  const Config::Callers allowed = session.config().debug_callers;
  if (allowed == Config::kNobody || (allowed == Config::kLocal && !session.transport().is_local())) {
    return error(
        "DEBUG command not allowed. If the enable-debug-command option is set to \"local\", you can run it from a "
        "local "
        "connection, otherwise you need to set this option in the configuration file, and then restart the server.");
  }
  if (args.remaining() != 2 || !args.take("SLEEP")) return error("Cellar's only DEBUG subcommand is SLEEP seconds");
  const std::optional<double> seconds = parse_double(args.next());
  if (!seconds || *seconds < 0 || *seconds > kLongestSleep) return error("expected 0 to {} seconds", kLongestSleep);
  std::this_thread::sleep_for(std::chrono::duration<double>(*seconds));
  reply.ok();
  return {};
}

constexpr CommandSpec kServerCommands[] = {
    {"lolwut", -1, kReadOnly | kFast, 0, kNoKeys, lolwut, "[VERSION version]", "Names the server and its version."},
    {"module|list", 2, kAdmin | kNoScript, 0, kNoKeys, module_list, "", "Lists the modules, of which there are none."},
    {"debug", -2, kAdmin | kNoScript | kLoading | kStale | kExclusive, 0, kNoKeys, debug, "SLEEP seconds",
     "Stops the server for a while, to try what clients then do."},
    {"time", 1, kLoading | kStale | kFast, 0, kNoKeys, time, "",
     "Returns the server's clock in seconds and microseconds."},
    {"flushall", -1, kWrite | kExclusive, acl::kKeyspace | acl::kDangerous, kNoKeys, flushall, "[ASYNC|SYNC]",
     "Removes every key, and every table that the user may write."},
};

}  // namespace

CommandSpecs server_commands() { return kServerCommands; }

}  // namespace cellar
