#include <algorithm>

#include "base/glob.h"
#include "server/commands/groups.h"
#include "server/session/session.h"

namespace cellar {
namespace {

Status get(Session& session, Arguments& args, Reply& reply) {
  const Arguments::List patterns = args.rest();
  const std::shared_ptr<const Config> config = session.server().config();
  const size_t opened = reply.open();
  size_t found = 0;
  for (const Setting& setting : settings()) {
    const auto matches = [&](std::string_view pattern) { return glob_match(pattern, setting.name, true); };
    if (std::none_of(patterns.begin(), patterns.end(), matches)) continue;
    reply.bulk(setting.name);
    reply.bulk(setting.access.show(*config));
    ++found;
  }
  reply.close_map(opened, found);
  return {};
}

constexpr uint32_t kAdministers = kAdmin | kNoScript | kLoading | kStale;

constexpr CommandSpec kCommands[] = {
    {"config|get", -3, kAdministers, 0, kNoKeys, get, "pattern...", "Returns the settings whose names match."},
};

}  // namespace

CommandSpecs config_commands() { return kCommands; }

}  // namespace cellar
