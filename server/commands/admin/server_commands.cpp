#include "base/number.h"
#include "server/acl/login.h"
#include "server/acl/user.h"
#include "server/commands/groups.h"
#include "server/core/session.h"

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
    if (!user.check(*session.command, args.all(), std::array{std::string_view(name)})) {
      engine.drop(session.context(), *table);
    }
  }
  for (size_t number = 0; number < Engine::kDatabases; ++number) {
    if (BucketStats::of(engine.database(number)).rows > 0) engine.truncate(session.context(), engine.database(number));
  }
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

constexpr CommandSpec kServerCommands[] = {
    {"time", 1, kLoading | kStale | kFast, 0, kNoKeys, time, "",
     "Returns the server's clock in seconds and microseconds."},
    {"flushall", -1, kWrite | kExclusive, acl::kKeyspace | acl::kDangerous, kNoKeys, flushall, "[ASYNC|SYNC]",
     "Removes every key, and every table that the user may write."},
};

}  // namespace

CommandSpecs server_commands() { return kServerCommands; }

}  // namespace cellar
