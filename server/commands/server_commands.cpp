#include "base/number.h"
#include "server/commands/groups.h"
#include "server/session/session.h"

namespace cellar {
namespace {

Status flushall(Session& session, Arguments& args, Reply& reply) {
  // Either way the data goes at once, and its memory is freed in the background.
  if (!args.take("ASYNC")) args.take("SYNC");
  CELLAR_TRY(args.end());
  session.engine().clear(session.context());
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
     "Removes every key and every table."},
};

}  // namespace

CommandSpecs server_commands() { return kServerCommands; }

}  // namespace cellar
