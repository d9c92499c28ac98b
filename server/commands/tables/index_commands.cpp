#include "engine/catalog/definitions.h"
#include "server/commands/groups.h"
#include "server/commands/tables/schema_request.h"
#include "server/core/session.h"
#include "server/dispatch/slices.h"

namespace cellar {
namespace {

Status create_index(Session& session, Arguments& args, Reply& reply) {
  const std::string_view table = args.next();
  const std::string_view column = args.next();
  const bool numeric = CELLAR_TRY(parse_sole_word(args, "NUM", "the column"));
  const auto job = std::make_shared<IndexJob>(table, column, numeric);
  return run_in_slices(session, reply, [job](Session& own, Reply& to) -> Result<bool> {
    if (!CELLAR_TRY(job->run_slice(own.context()))) return false;
    to.ok();
    return true;
  });
}

Status drop(Session& session, Arguments& args, Reply& reply) {
  const std::string_view table = args.next();
  reply.integer(CELLAR_TRY(drop_index(session.context(), table, args.next())));
  return {};
}

constexpr KeyPositions kIndexedTable = {2, 2, 1};

constexpr CommandSpec kIndexCommands[] = {
    {"cindex|create", -4, kWrite | kDenyOom | kExclusive, acl::kTable, kIndexedTable, create_index,
     "table column [NUM]", "Indexes a column's newest values, by bytes or as numbers, for CSCAN BY."},
    {"cindex|drop", 4, kWrite | kExclusive, acl::kTable, kIndexedTable, drop, "table column",
     "Removes a column's index."},
};

}  // namespace

CommandSpecs index_commands() { return kIndexCommands; }

}  // namespace cellar
