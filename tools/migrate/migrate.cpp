#include "tools/migrate/migrate.h"

#include "base/number.h"
#include "base/text.h"
#include "tools/migrate/migration.h"
#include "tools/tables/output.h"

namespace cellar::tools {
namespace {

constexpr std::string_view kSourceSyntax =
    "redis[s]://[[user:]password@]host[:port][/database][?cacert=FILE&cert=FILE&cert-key=FILE&sni=NAME]";

// Those that have keys, from lines such as "db0:keys=5,expires=0".
Result<std::vector<int64_t>> databases_of(Client& source) {
  std::vector<int64_t> databases;
  const Reply info = CELLAR_TRY(source.call({"INFO", "keyspace"}));
  for (const std::string_view line : split(info.text, "\n")) {
    const auto number = line.starts_with("db") ? parse_integer(line.substr(2, line.find(':') - 2)) : std::nullopt;
    if (number) databases.push_back(*number);
  }
  return databases;
}

Result<Client> connect_to_source(Endpoint endpoint, const TlsOptions& targets) {
  if (TlsOptions& own = endpoint.tls_options; endpoint.uses_tls && own == TlsOptions{.sni = own.sni}) {
    own = {targets.cacert, targets.cert, targets.cert_key, own.sni};
  }
  const Result<Endpoint> loaded = with_tls_loaded(std::move(endpoint));
  Result<Client> source = loaded ? Client::connect(*loaded) : loaded.status();
  const Status answered = source ? source->call({"PING"}).status() : source.status();
  if (answered) return source;
  // The usual advice names flags that are the target's here.
  std::string_view why = answered.message();
  why = why.substr(0, std::min(why.find("; "), why.find(" Give the password")));
  return error("cannot read the source: {} (--from takes {})", why, kSourceSyntax);
}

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
  if (counts.gone > 0) fmt::print(stderr, "{} expired or went before being read\n", counted(counts.gone, "key"));
}

Status copy_databases(Client& source, Client& target, const MigrateRequest& request, MigrateCounts& counts) {
  for (const int64_t database : CELLAR_TRY(databases_of(source))) {
    const std::string number = std::to_string(database);
    if (database != 0) CELLAR_TRY(source.call({"SELECT", number}));
    if (const auto selected = target.call({"SELECT", number}); !selected) {
      return error(
          "database {0} cannot be copied: {1}; put it in another with --from redis://.../{0} and -u redis://.../n",
          number, selected.status().message());
    }
    CELLAR_TRY(migrate_database(source, target, request, database, counts));
  }
  return {};
}

Status migrate(const Endpoint& server, const MigrateRequest& request) {
  if (request.hashes.empty() != request.into.empty()) return error("--hashes PATTERN and --into TABLE go together");
  const Endpoint from = CELLAR_TRY(parse_uri(request.from));
  const bool is_one_database = from.names_database;
  if (!is_one_database && server.database != 0) {
    return error("to copy into database {}, name one database in --from too, as in redis://host/0", server.database);
  }
  Client source = CELLAR_TRY(connect_to_source(from, server.tls_options));
  Client target = CELLAR_TRY(Client::connect(server));
  CELLAR_TRY(target.call({"PING"}));
  if (!request.into.empty()) {
    CELLAR_TRY(TableDefinition::find(target, request.into));
    CELLAR_TRY(target.call({"CGET", request.into, "-", "FAMILY", request.family, "COLLIMIT", "1"}));
  }

  MigrateCounts counts;
  const Status outcome = is_one_database ? migrate_database(source, target, request, from.database, counts)
                                         : copy_databases(source, target, request, counts);
  summarise(request, counts);
  CELLAR_TRY(outcome);
  return counts.failed == 0 ? Status() : error("not everything could be copied; see above");
}

}  // namespace

Tool migrate_tool() {
  const auto request = std::make_shared<MigrateRequest>();
  return {
      .name = "migrate",
      .summary = "Copy the keys of a running Redis, with their types and expiry",
      .options = {{"--from", "URI", &request->from, fmt::format("The source, as {}", kSourceSyntax), true},
                  {"--replace", "", &request->replace, "Overwrite keys and rows that are already there"},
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
