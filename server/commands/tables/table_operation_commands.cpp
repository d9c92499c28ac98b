#include "engine/catalog/definitions.h"
#include "server/commands/groups.h"
#include "server/commands/tables/discarding.h"
#include "server/commands/tables/schema_request.h"
#include "server/dispatch/slices.h"

// CTABLE RENAME, COPY and HOTROWS.
namespace cellar {
namespace {

Status reply_when_done(Session& session, Reply& reply, std::future<Status> job) {
  return reply_in_slices(session, reply, [job = job.share()](Session& /*own*/, Reply& to) -> Result<bool> {
    CELLAR_TRY(outcome_of(job));
    to.ok();
    return true;
  });
}

Status ctable_rename(Session& session, Arguments& args, Reply& reply) {
  const std::string_view from = args.next();
  const std::string_view to = args.next();
  const bool replaces = CELLAR_TRY(parse_sole_word(args, "REPLACE", "the new name"));
  if (const Table* source = session.engine().find(from)) {
    CELLAR_TRY(check_right_to_inherit(session, to, source->schema().history_seconds));
  }
  const Table& table = *CELLAR_TRY(rename_table(session.context(), from, to, replaces));
  if (table.schema().history_seconds > 0 && !session.atomic) {
    return reply_when_done(session, reply, session.node().store().jobs().secure_history());
  }
  reply.ok();
  return {};
}

Status ctable_copy(Session& session, Arguments& args, Reply& reply) {
  Store& store = session.node().store();
  const CopyRequest request = CELLAR_TRY(parse_copy(args));
  CELLAR_TRY(request.check(session.context()));
  if (!session.atomic && store.has_loaded()) return reply_when_done(session, reply, store.jobs().copy(request));

  if (request.as_of) return error("ASOF reads files, so it cannot be in a transaction or a script");
  CELLAR_TRY(session.writer().admit({Access::kAdd, 2 * BucketStats::of(*session.engine().find(request.from)).bytes}));
  CELLAR_TRY(copy_table_at_once(session.context(), request));
  reply.ok();
  return {};
}

Status ctable_hotrows(Session& session, Arguments& args, Reply& reply) {
  const std::string_view name = args.next();
  const bool has_count = args.take("COUNT");
  const int64_t count = has_count ? CELLAR_TRY(args.integer_of("COUNT", 1)) : HotRows::kUsualCount;
  if (has_count && args.take("COUNT")) return given_twice("COUNT");
  if (!args.done()) return error("unknown word '{}'; only COUNT may follow the table", printable(args.next()));
  const Table& table = *CELLAR_TRY(existing_table(session.engine(), name));
  const std::vector<HotRows::Estimate> rows =
      table.hot_rows.busiest(static_cast<size_t>(count), session.context().now());
  reply.array(rows.size());
  for (const auto& [row, reads, writes] : rows) {
    reply.array(3);
    reply.bulk(row);
    reply.integer(reads);
    reply.integer(writes);
  }
  return {};
}

constexpr KeyPositions kTwoTables = {2, 3, 1};

constexpr CommandSpec kTableOperationCommands[] = {
    {"ctable|rename", -4, kWrite | kExclusive, acl::kTable, kTwoTables.with(kMoving), ctable_rename,
     "table new [REPLACE]", "Gives a table another name.", rename_needs},
    {"ctable|copy", -4, kWrite | kDenyOom | kExclusive, acl::kTable, kTwoTables.with(kCopying), ctable_copy,
     "table new " CELLAR_LAYOUT "[ASOF timestamp]", "Copies a table as it is at one instant, now or in its history.",
     copy_needs},
    {"ctable|hotrows",
     -3,
     kReadOnly,
     acl::kTable,
     {2, 2, 1},
     ctable_hotrows,
     "table [COUNT count]",
     "Returns the rows that were used most in about the last minute."},
};

}  // namespace

CommandSpecs table_operation_commands() { return kTableOperationCommands; }

}  // namespace cellar
