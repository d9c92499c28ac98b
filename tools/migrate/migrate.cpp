#include "tools/migrate/migrate.h"

#include <algorithm>

#include "tools/migrate/libraries.h"
#include "tools/tables/output.h"

namespace cellar::tools {
namespace {

void summarise(const MigrateRequest& request, const MigrateCounts& counts) {
  uint64_t keys = 0;
  std::string types;
  for (const auto& [type, count] : counts.keys_by_type) {
    keys += count;
    types += fmt::format("{}{} {}", types.empty() ? " (" : ", ", count, type);
  }
  fmt::print(stderr, "{} copied{}, {} not copied\n", counted(keys, "key"), types.empty() ? "" : types + ")",
             counts.failed);
  if (!request.into.empty()) fmt::print(stderr, "{}: {} made from hashes\n", request.into, counted(counts.rows, "row"));
  if (counts.libraries > 0) fmt::print(stderr, "function libraries copied: {}\n", counts.libraries);
  if (counts.gone > 0) fmt::print(stderr, "{} expired or went before being read\n", counted(counts.gone, "key"));
}

// The databases to copy from each shard. Nothing has been written if this fails.
Result<std::vector<std::vector<int64_t>>> choose_databases(MigrationSource& source, Client& target,
                                                           const Endpoint& from) {
  std::vector<std::vector<int64_t>> chosen;
  for (MigrationSource::Shard& shard : source.shards()) {
    chosen.push_back(from.names_database ? std::vector{from.database} : CELLAR_TRY(shard.databases()));
    if (from.names_database || chosen.back().empty()) continue;
    const int64_t highest = *std::max_element(chosen.back().begin(), chosen.back().end());
    if (const auto selected = target.call({"SELECT", std::to_string(highest)}); !selected) {
      return error(
          "database {0} cannot be copied: {1}; raise the setting databases, or put it in another with --from "
          "redis://.../{0} and -u redis://.../n",
          highest, selected.status().message());
    }
  }
  return chosen;
}

Status copy_everything(MigrationSource& source, Client& target, const Endpoint& from, const MigrateRequest& request,
                       MigrateCounts& counts) {
  const std::vector<std::vector<int64_t>> databases = CELLAR_TRY(choose_databases(source, target, from));
  for (size_t i = 0; i < databases.size(); ++i) {
    Client& shard = source.shards()[i].client;
    for (const int64_t database : databases[i]) {
      if (!from.names_database) {
        if (database != 0) CELLAR_TRY(shard.call({"SELECT", std::to_string(database)}));
        CELLAR_TRY(target.call({"SELECT", std::to_string(database)}));
      }
      CELLAR_TRY(migrate_database(shard, target, request, database, counts));
    }
  }
  CELLAR_TRY(migrate_libraries(source, target, request, counts));
  return source.check_settled();
}

Status migrate(const Endpoint& server, const MigrateRequest& request) {
  if (request.hashes.empty() != request.into.empty()) return error("--hashes PATTERN and --into TABLE go together");
  const Endpoint from = CELLAR_TRY(parse_uri(request.from));
  if (!from.names_database && server.database != 0) {
    return error("to copy into database {}, name one database in --from too, as in redis://host/0", server.database);
  }
  MigrationSource source = CELLAR_TRY(MigrationSource::connect(from, server.tls_options));
  Client target = CELLAR_TRY(Client::connect(server));
  CELLAR_TRY(target.call({"PING"}));
  if (!request.into.empty()) {
    CELLAR_TRY(TableDefinition::find(target, request.into));
    CELLAR_TRY(target.call({"CGET", request.into, "-", "FAMILY", request.family, "COLLIMIT", "1"}));
  }

  MigrateCounts counts;
  const Status outcome = copy_everything(source, target, from, request, counts);
  summarise(request, counts);
  CELLAR_TRY(outcome);
  return counts.failed == 0 ? Status() : error("not everything could be copied; see above");
}

}  // namespace

Tool migrate_tool() {
  const auto request = std::make_shared<MigrateRequest>();
  return {
      .name = "migrate",
      .summary = "Copy the keys and functions of a running Redis or Redis Cluster",
      .options = {{"--from", "URI", &request->from, fmt::format("The source, as {}", kSourceSyntax), true},
                  {"--replace", "", &request->replace, "Overwrite keys, rows and libraries that are already there"},
                  {"--hashes", "PATTERN", &request->hashes, "Turn the hashes whose keys match this glob into rows"},
                  {"--into", "TABLE", &request->into, "The table for those rows"},
                  {"--family", "NAME", &request->family, "The family of their columns"}},
      .notes =
          "It only reads the source. With no database in the URI, it copies each to the one with the same number.\n",
      .example = "cellar -p 7379 migrate --from redis://127.0.0.1:6379 --hashes 'user:*' --into users",
      .run = [request](const Endpoint& server) { return migrate(server, *request); },
  };
}

}  // namespace cellar::tools
