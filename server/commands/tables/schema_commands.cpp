#include "engine/catalog/definitions.h"
#include "engine/core/column_index.h"
#include "engine/tables/column_name.h"
#include "server/acl/login.h"
#include "server/acl/user.h"
#include "server/commands/groups.h"
#include "server/commands/tables/discarding.h"
#include "server/commands/tables/schema_request.h"
#include "server/core/session.h"
#include "server/dispatch/slices.h"

namespace cellar {
namespace {

Status create_table(Session& session, Arguments& args, Reply& reply) {
  const std::string_view name = args.next();
  const SchemaRequest request = CELLAR_TRY(SchemaRequest::parse(args, true));
  if (session.engine().find(name) == nullptr) {
    CELLAR_TRY(check_right_to_inherit(session, name, request.change.history_seconds.value_or(0)));
  }
  if (!CELLAR_TRY(cellar::create_table(session.context(), name, request.change)) && !request.if_not_exists) {
    return table_exists(name);
  }
  reply.ok();
  return {};
}

// An ALTER, and then the wait until ASOF works in a table that it has given HISTORY.
class Alteration {
 public:
  Alteration(std::string_view table, const SchemaChange& change)
      : table_(table), change_(change), job_(table, change) {}

  Result<bool> run_slice(Session& session) {
    if (!secured_.valid()) {
      // Only a slice under the exclusive lock makes the change, and the table may have been altered since admission.
      if (session.context().is_exclusive() && !job_.has_altered()) {
        CELLAR_TRY(Login::of(session).user().check_extra_rights(rights_to_alter(session.engine(), table_, change_)));
        CELLAR_TRY(check_right_to_inherit(session, table_, change_.history_seconds.value_or(0)));
      }
      if (!CELLAR_TRY(job_.run_slice(session.context()))) return false;
      if (change_.history_seconds.value_or(0) == 0 || session.atomic) return true;
      secured_ = session.node().store().jobs().secure_history();
    }
    CELLAR_TRY(outcome_of(secured_));
    return true;
  }

 private:
  const std::string table_;
  const SchemaChange change_;
  AlterJob job_;
  std::shared_future<Status> secured_;
};

Status alter(Session& session, Arguments& args, Reply& reply) {
  const std::string_view name = args.next();
  const auto alteration = std::make_shared<Alteration>(name, CELLAR_TRY(SchemaRequest::parse(args, false)).change);
  return run_in_slices(session, reply, [alteration](Session& own, Reply& to) -> Result<bool> {
    if (!CELLAR_TRY(alteration->run_slice(own))) return false;
    to.ok();
    return true;
  });
}

template <void (Engine::*kRemove)(Context&, Table&)>
Status remove(Session& session, Arguments& args, Reply& reply) {
  Table* table = CELLAR_TRY(named_table(session.engine(), args.next()));
  if (table != nullptr) (session.engine().*kRemove)(session.context(), *table);
  reply.integer(table != nullptr);
  return {};
}

Status list_tables(Session& session, Arguments& /*args*/, Reply& reply) {
  const User& user = Login::of(session).user();
  const size_t opened = reply.open();
  size_t count = 0;
  for (const auto& [name, table] : session.engine().tables()) {
    if (!user.may_read(name)) continue;
    reply.bulk(name);
    ++count;
  }
  reply.close_array(opened, count);
  return {};
}

template <typename Integer>
void write_field(Reply& reply, std::string_view name, Integer value) {
  reply.bulk(name);
  reply.integer(value);
}

void write_salt(Reply& reply, const Salt& salt) {
  constexpr std::string_view kSources[] = {"ROW", "PREFIX", "FIELDS"};
  const auto kind = static_cast<size_t>(salt.kind);
  reply.array(1 + kind);
  reply.bulk(kSources[kind]);
  if (salt.kind != Salt::Kind::kRow) reply.bulk(std::to_string(salt.count));
  if (salt.kind == Salt::Kind::kFields) reply.bulk(salt.delimiters);
}

void write_indexes(Reply& reply, const Table& table) {
  const size_t opened = reply.open();
  size_t finished = 0;
  for (const auto& index : table.indexes()) {
    if (!index->is_logged) continue;
    reply.bulk(written_name(index->column));
    reply.bulk(index->numeric ? "num" : "bytes");
    ++finished;
  }
  reply.close_map(opened, finished);
}

Status table_info(Session& session, Arguments& args, Reply& reply) {
  const Table& table = *CELLAR_TRY(existing_table(session.engine(), args.next()));
  const Schema& schema = table.schema();
  reply.map(13);
  reply.bulk("name");
  reply.bulk(table.name());
  write_field(reply, "buckets", schema.buckets);
  reply.bulk("salt");
  write_salt(reply, schema.salt);
  write_field(reply, "strict", schema.strict);
  write_field(reply, "cache", schema.cache);
  reply.bulk("families");
  reply.map(schema.families.size());
  for (const Family& family : schema.families) {
    reply.bulk(family.name);
    reply.map(4);
    write_field(reply, "versions", family.versions);
    write_field(reply, "minversions", family.min_versions);
    write_field(reply, "ttl", family.ttl_seconds);
    reply.bulk("compress");
    reply.bulk(family.compress ? "zstd" : "none");
  }
  reply.bulk("indexes");
  write_indexes(reply, table);
  const BucketStats total = BucketStats::of(table);
  write_field(reply, "rows", total.rows);
  write_field(reply, "cells", total.cells);
  write_field(reply, "bytes", total.bytes);
  write_field(reply, "history", schema.history_seconds);
  write_field(reply, "history_since", session.node().store().history_since(table, session.context().now()));
  write_field(reply, "spread", !schema.home_slot);
  return {};
}

Status buckets(Session& session, Arguments& args, Reply& reply) {
  const Table& table = *CELLAR_TRY(existing_table(session.engine(), args.next()));
  const uint32_t count = table.move() != nullptr ? table.bucket_count() : table.schema().buckets;
  reply.array(count);
  for (uint32_t number = 0; number < count; ++number) {
    const BucketStats stats = BucketStats::of(table, number);
    reply.map(4);
    write_field(reply, "rows", stats.rows);
    write_field(reply, "bytes", stats.bytes);
    write_field(reply, "reads", stats.reads);
    write_field(reply, "writes", stats.writes);
  }
  return {};
}

#define OPTIONS                                                                                                   \
  CELLAR_LAYOUT                                                                                                   \
  "[STRICT (YES|NO)] [CACHE (YES|NO)] [HISTORY seconds] [SPREAD (YES|NO)] [FAMILY family [VERSIONS (count|ALL)] " \
  "[MINVERSIONS "                                                                                                 \
  "count] [TTL seconds] "                                                                                         \
  "[COMPRESS (ZSTD|NONE)]]..."

constexpr KeyPositions kSecondKey = {2, 2, 1};

constexpr CommandSpec kSchemaCommands[] = {
    {"ctable|create", -3, kWrite | kDenyOom | kExclusive, acl::kTable, kSecondKey, create_table,
     "table [IFNOTEXISTS] " OPTIONS, "Creates a table."},
    {"ctable|alter", -3, kWrite | kExclusive, acl::kTable, kSecondKey, alter,
     "table " OPTIONS " [DROPFAMILY family]...", "Changes a table's options, and adds, changes or drops families.",
     alter_needs},
    {"ctable|drop", 3, kWrite | kExclusive, acl::kTable | acl::kDangerous, kSecondKey, remove<&Engine::drop>, "table",
     "Removes a table and its rows."},
    {"ctable|truncate", 3, kWrite | kExclusive, acl::kTable | acl::kDangerous, kSecondKey, remove<&Engine::truncate>,
     "table", "Removes a table's rows, and keeps its definition."},
    {"ctable|list", 2, kReadOnly, acl::kTable, kNoKeys, list_tables, "",
     "Returns the names of the tables that the user may read."},
    {"ctable|info", 3, kReadOnly, acl::kTable, kSecondKey, table_info, "table",
     "Returns a table's definition and size."},
    {"ctable|buckets", 3, kReadOnly, acl::kTable, kSecondKey, buckets, "table",
     "Returns each bucket's size and traffic."},
};

}  // namespace

CommandSpecs schema_commands() { return kSchemaCommands; }

}  // namespace cellar
