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

constexpr CommandSpec kCommands[] = {
    {"flushall", -1, kWrite | kExclusive, acl::kKeyspace | acl::kDangerous, kNoKeys, flushall, "[ASYNC|SYNC]",
     "Removes every key and every table."},
};

}  // namespace

CommandSpecs server_commands() { return kCommands; }

}  // namespace cellar
