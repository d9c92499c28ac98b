#include "server/commands/tables/discarding.h"

#include "server/acl/login.h"
#include "server/acl/user.h"
#include "server/commands/tables/schema_request.h"
#include "server/core/session.h"

namespace cellar {

std::vector<ExtraRight> rights_to_alter(const Engine& engine, std::string_view name, const SchemaChange& change) {
  const Table* table = engine.find(name);
  return rights_to_alter(table != nullptr ? &table->schema() : nullptr, name, change);
}

std::vector<ExtraRight> rights_to_alter(const Schema* schema, std::string_view name, const SchemaChange& change) {
  const Schema before = schema != nullptr ? *schema : Schema{.cache = true};
  const Result<Schema> after = change.applied_to(before);
  std::vector<ExtraRight> rights;
  // The rows of a cache may be evicted.
  if (!change.dropped.empty() || (after && (after->keeps_less_than(before) || (after->cache && !before.cache)))) {
    rights.push_back({ExtraRight::kTruncate, name});
  }
  if (after && after->history_seconds < before.history_seconds) rights.push_back({ExtraRight::kDrop, name});
  return rights;
}

Status check_right_to_inherit(Session& session, std::string_view name, int64_t history_seconds) {
  const Table* table = session.engine().find(name);
  if (history_seconds == 0 || (table != nullptr && table->schema().history_seconds > 0)) return {};
  if (history_seconds >= session.node().store().history_under(name)) return {};
  const ExtraRight right{ExtraRight::kDrop, name};
  return Login::of(session).user().check_extra_rights({&right, 1});
}

std::vector<ExtraRight> alter_needs(const Engine& engine, Arguments::List request) {
  Arguments args(request, 2);
  const std::string_view table = args.next();
  const Result<SchemaRequest> parsed = SchemaRequest::parse(args, false);
  return parsed ? rights_to_alter(engine, table, parsed->change) : std::vector<ExtraRight>();
}

std::vector<ExtraRight> rename_needs(const Engine& /*engine*/, Arguments::List request) {
  if (!Arguments(request, 4).take("REPLACE")) return {};
  return {{ExtraRight::kDrop, request[3]}};
}

std::vector<ExtraRight> copy_needs(const Engine& /*engine*/, Arguments::List request) {
  Arguments args(request, 2);
  const Result<CopyRequest> parsed = parse_copy(args);
  if (!parsed || !parsed->as_of) return {};
  return {{ExtraRight::kDrop, request[2]}};
}

}  // namespace cellar
