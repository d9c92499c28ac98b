// The table commands that go through the cluster's records.

#include "server/acl/login.h"
#include "server/cluster/catalog_editor.h"
#include "server/cluster/snapshot_stream.h"
#include "server/commands/tables/discarding.h"
#include "server/commands/tables/schema_request.h"
#include "server/commands/tables/table_request.h"
#include "server/routing/starts.h"

namespace cellar::cluster {
namespace {

using Edit = std::function<Status(CatalogEditor&, Reply&)>;

Result<std::unique_ptr<Suspension>> editing(Session& session, Edit edit) {
  Cluster& cluster = session.service<Cluster>();
  return cluster.operations().reply_by(
      session, [&cluster, user = std::make_shared<const User>(Login::of(session).user()), edit = std::move(edit)](
                   const std::stop_token& stop, Reply& reply) {
        CatalogEditor editor(cluster, stop, user);
        return edit(editor, reply);
      });
}

// The reply is OK.
Status edit(Session& session, std::function<Status(CatalogEditor&)> change) {
  session.suspension = CELLAR_TRY(editing(session, [change = std::move(change)](CatalogEditor& editor, Reply& reply) {
    reply.ok();
    return change(editor);
  }));
  return {};
}

// The reply is whether there was something to change.
Status edit_if_there(Session& session, std::function<Result<bool>(CatalogEditor&)> change) {
  session.suspension =
      CELLAR_TRY(editing(session, [change = std::move(change)](CatalogEditor& editor, Reply& reply) -> Status {
        reply.integer(CELLAR_TRY(change(editor)));
        return {};
      }));
  return {};
}

}  // namespace

Status start_create(Session& session, const Command& /*command*/, Arguments::List request) {
  Arguments args(request, 3);
  return edit(session, [name = std::string(request[2]),
                        parsed = CELLAR_TRY(SchemaRequest::parse(args, true))](CatalogEditor& editor) {
    const Result<bool> is_new = editor.create(name, parsed.change);
    return is_new && !*is_new && !parsed.if_not_exists ? table_exists(name) : is_new.status();
  });
}

Status start_alter(Session& session, const Command& /*command*/, Arguments::List request) {
  Arguments args(request, 3);
  return edit(session, [words = std::vector<std::string>(request.begin(), request.end()),
                        change = CELLAR_TRY(SchemaRequest::parse(args, false)).change](CatalogEditor& editor) {
    return editor.alter(words[2], change, words,
                        [&](const Schema* schema) { return rights_to_alter(schema, words[2], change); });
  });
}

Status start_removal(Session& session, const Command& command, Arguments::List request) {
  return edit_if_there(session,
                       [name = std::string(request[2]), drops = command.name == "ctable|drop"](CatalogEditor& editor) {
                         return drops ? editor.drop(name) : editor.truncate(name);
                       });
}

Status start_rename(Session& session, const Command& command, Arguments::List request) {
  CELLAR_TRY(Login::of(session).user().check_extra_rights(command, session.engine(), request));
  Arguments args(request, 4);
  return edit(session, [from = std::string(request[2]), to = std::string(request[3]),
                        replaces = CELLAR_TRY(parse_sole_word(args, "REPLACE", "the new name"))](
                           CatalogEditor& editor) { return editor.rename(from, to, replaces); });
}

Status start_copy(Session& session, const Command& command, Arguments::List request) {
  CELLAR_TRY(Login::of(session).user().check_extra_rights(command, session.engine(), request));
  Arguments args(request, 2);
  return edit(session, [parsed = CELLAR_TRY(parse_copy(args))](CatalogEditor& editor) { return editor.copy(parsed); });
}

Status start_create_index(Session& session, const Command& /*command*/, Arguments::List request) {
  Arguments args(request, 4);
  return edit(session, [name = std::string(request[2]), column = std::string(request[3]),
                        is_numeric = CELLAR_TRY(parse_sole_word(args, "NUM", "the column"))](CatalogEditor& editor) {
    return editor.create_index(name, column, is_numeric);
  });
}

Status start_drop_index(Session& session, const Command& /*command*/, Arguments::List request) {
  return edit_if_there(session, [name = std::string(request[2]), column = std::string(request[3])](
                                    CatalogEditor& editor) { return editor.drop_index(name, column); });
}

Result<std::unique_ptr<Suspension>> drop_all_tables(Session& session, const Command& command, Arguments::List request) {
  return editing(session, [&command, user = Login::of(session).user(), name = std::string(request[0])](
                              CatalogEditor& editor, Reply& reply) {
    reply.ok();
    return editor.drop_all([&](std::string_view table) {
      return !user.check(command, std::array{std::string_view(name)}, {&table, 1});
    });
  });
}

// The routing has seen to it that the view is fresh, if etcd is there.
Status start_list(Session& session, const Command& /*command*/, Arguments::List /*request*/) {
  const User& user = Login::of(session).user();
  Reply& reply = session.reply;
  const size_t opened = reply.open();
  size_t count = 0;
  for (const auto& [name, table] : session.service<Cluster>().placement()->view->tables) {
    if (!table->maker.empty() || !user.may_read(name)) continue;
    reply.bulk(name);
    ++count;
  }
  reply.close_array(opened, count);
  return {};
}

Status start_cdump(Session& session, const Command& /*command*/, Arguments::List request) {
  Arguments args(request, 2);
  ClusterSnapshot::Scope scope{std::string(request[1])};
  const auto offset = static_cast<uint64_t>(CELLAR_TRY(args.integer_of("offset", 0)));
  if (offset > 0 && !args.done()) return error("row clauses go only with offset 0, which starts the dump");
  TableRequest& parsed = TableRequest::of(session.worker());
  CELLAR_TRY(parsed.parse(args, kRows));
  CELLAR_TRY(check_table_name(scope.table));
  if (offset == 0 && session.service<Cluster>().placement()->view->table(scope.table) == nullptr) {
    return error("no such table '{}'", scope.table);
  }
  // One range with nothing in it keeps a selection of no rows from standing for all.
  std::vector<std::string_view> ends = {"", ""};
  for (const KeyRange& range : parsed.query.rows.ranges()) ends.insert(ends.end(), {range.from, range.before});
  if (!parsed.query.rows.is_all()) scope.rows = pack(ends);
  return SnapshotStream::serve(session, scope, offset);
}

}  // namespace cellar::cluster
