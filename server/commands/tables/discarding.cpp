#include "server/commands/tables/discarding.h"

#include <algorithm>

#include "engine/core/engine.h"
#include "server/commands/tables/schema_request.h"

namespace cellar {
namespace {

// Whether the new limits drop any version that the old ones keep, now or later.
bool keeps_less(const Family& before, const Family& after) {
  const auto most = [](const Family& family) {
    return family.versions == Family::kAllVersions ? UINT64_MAX : family.versions;
  };
  if (most(after) < most(before)) return true;
  if (after.ttl_seconds == 0 || after.min_versions >= most(before)) return false;
  return before.ttl_seconds == 0 || after.ttl_seconds < before.ttl_seconds || after.min_versions < before.min_versions;
}

}  // namespace

bool discards(const SchemaChange& change, const Table* table) {
  if (!change.dropped.empty()) return true;
  if (table == nullptr) return false;
  const Schema& before = table->schema();
  const Result<Schema> after = change.applied_to(before);
  if (!after) return false;
  // The rows of a cache may be evicted.
  if (after->cache && !before.cache) return true;
  return std::any_of(before.families.begin(), before.families.end(),
                     [&](const Family& family) { return keeps_less(family, *after->find(family.name)); });
}

bool alter_discards(const Engine& engine, Arguments::List request) {
  Arguments args(request, 2);
  const std::string_view table = args.next();
  const Result<SchemaRequest> parsed = SchemaRequest::parse(args, false);
  return parsed && discards(parsed->change, engine.find(table));
}

}  // namespace cellar
