#include "server/cluster/catalog_editor.h"

#include <algorithm>

#include "base/number.h"
#include "engine/tables/column_name.h"
#include "engine/tables/query.h"
#include "server/cluster/cluster_snapshot.h"
#include "server/cluster/peer_call.h"
#include "server/cluster/row_sender.h"

namespace cellar::cluster {
namespace {

// The code with which a plan says that a table's last change must be settled first.
constexpr std::string_view kUnsettled = "UNSETTLED";

Result<TableRecord> existing_record(const View& view, const std::string& name) {
  CELLAR_TRY(check_table_name(name));
  if (view.table(name) == nullptr) return error("no such table '{}'", name);
  return *view.table(name);
}

Schema with_new_identity(Schema schema) {
  schema.identity = random_identity();
  schema.contents = random_identity();
  return schema;
}

// Handovers are kept for as long as any history may need them. A move that would not record its own must start again.
void put_record(const View& view, Change& change, const std::string& name, const TableRecord& record) {
  change.put(name, record);
  if (record.schema.history_seconds <= view.cluster.longest_history) return;
  ClusterRecord cluster = view.cluster;
  cluster.longest_history = record.schema.history_seconds;
  change.put(cluster);
  change.count_alteration();
}

void put_pending(const View& view, Change& change, const std::string& name, TableRecord record) {
  record.pending = random_hex(16);
  put_record(view, change, name, record);
}

Status check_spread_stays(const Schema& before, const Schema& after) {
  if (before.home_slot != after.home_slot) {
    return error("in a cluster, SPREAD cannot change yet; create a table with it, and export and import the rows");
  }
  if (before.home_slot || before.salt == after.salt) return {};
  return error("the SALT of a table that is spread over a cluster cannot change yet; CTABLE COPY can give it another");
}

// Checks the column as an engine would, and returns its name there.
Result<std::string> indexed_name(const std::string& table, const Schema* schema, const std::string& column) {
  Query query;
  const std::string name(CELLAR_TRY(query.name_of(column)));
  if (schema == nullptr || !schema->strict || schema->find(family_of(name)) != nullptr) return name;
  return error("table '{0}' is STRICT and has no family '{1}'; to add it, say CTABLE ALTER {0} FAMILY {1}", table,
               family_of(name));
}

Status check_copy_name(const View& view, const std::string& name) {
  CELLAR_TRY(check_table_name(name));
  if (view.table(name) == nullptr) return {};
  return error("table '{}' already exists; copy to another name, and then CTABLE RENAME with REPLACE", name);
}

}  // namespace

Status not_defined(const Status& cause) {
  return {"CLUSTERDOWN", fmt::format("the write was not made, since its table or family is new; {}", cause.message())};
}

Result<std::vector<std::string>> CatalogEditor::ask_all(Link::Request request) {
  std::vector<std::string> answers;
  const std::shared_ptr<const View> view = cluster_.metadata().copy().view;
  for (const auto& [id, shard] : view->shards) {
    Result<std::string> answer = call_shard(cluster_, stop_, id, request);
    // One that has been forgotten meanwhile had no slots.
    if (cluster_.metadata().copy().view->shard(id) != nullptr) answers.push_back(CELLAR_TRY(std::move(answer)));
  }
  return answers;
}

// Without a table, shards only bring their definitions up to date, which takes no time.
Status CatalogEditor::wait_for_shards(const std::string& name) {
  const Result<std::vector<std::string>> answers = ask_all({"CPEER", "SETTLE", name});
  if (!answers) {
    return {kUncertain, fmt::format("the change is recorded, and will be finished once every shard can take it: {}",
                                    answers.status().message())};
  }
  // A shard that cannot build an index answers with its column and the reason.
  for (const std::string& answer : *answers) {
    const std::vector<std::string_view> failure = unpack(answer);
    if (failure.size() != 2) continue;
    CELLAR_TRY(cluster_.metadata().update([&](const View& view) -> Result<Change> {
      Change change(view);
      TableRecord record = CELLAR_TRY(existing_record(view, name));
      if (record.indexes.erase(std::string(failure[0])) > 0) put_pending(view, change, name, record);
      return change;
    }));
    CELLAR_TRY(settle(name));
    return error("{}", failure[1]);
  }
  return {};
}

Status CatalogEditor::settle(const std::string& name) {
  const std::shared_ptr<const View> before = cluster_.metadata().copy().view;
  const std::string pending = before->table(name) != nullptr ? before->table(name)->pending : "";
  if (pending.empty()) return {};
  CELLAR_TRY(wait_for_shards(name));
  // The change itself has been made, and the controller would finish this.
  static_cast<void>(cluster_.metadata().update([&](const View& view) -> Result<Change> {
    Change change(view);
    if (view.table(name) == nullptr || view.table(name)->pending != pending) return change;
    TableRecord record = *view.table(name);
    record.pending.clear();
    change.put(name, record);
    return change;
  }));
  return {};
}

Status CatalogEditor::change(const std::vector<std::string>& names, Plan plan) {
  for (const std::string& name : names) CELLAR_TRY(check_table_name(name));
  Status outcome;
  std::string unsettled;
  do {
    if (const Status settled = unsettled.empty() ? Status() : settle(unsettled); settled.code() == kUncertain) {
      return {"CLUSTERDOWN",
              fmt::format("an earlier change of '{}' comes first, and {}", unsettled, settled.message())};
    }
    outcome = cluster_.metadata().update([&](const View& view) -> Result<Change> {
      if (!view.is_created())
        return Status("CLUSTERDOWN", "the cluster has not been created; see cellar cluster create");
      Change planned(view);
      for (const std::string& name : names) {
        planned.expect(Change::key_of<TableRecord>(name));
        if (view.table(name) != nullptr && !view.table(name)->pending.empty())
          return Status(kUnsettled, unsettled = name);
      }
      CELLAR_TRY(plan(view, planned));
      return planned;
    });
  } while (outcome.code() == kUnsettled && !stop_.stop_requested());
  CELLAR_TRY(outcome);
  // If the read after the swap failed, the copy does not show the change yet.
  const Metadata::Copy copy = cluster_.metadata().copy();
  const TableRecord* record = copy.view->table(names.back());
  return copy.health && record != nullptr && !record->pending.empty() ? settle(names.back()) : wait_for_shards();
}

Status CatalogEditor::check_room_for_table(const View& view) const {
  if (view.tables.size() < cluster_.node().config()->max_tables) return {};
  return error("there are already {} tables; drop one, or raise max-tables", view.tables.size());
}

// A table that starts to keep history takes over what an earlier one left under the name, and so may shorten that.
Status CatalogEditor::check_history(const std::string& name, const TableRecord* before, int64_t seconds) {
  if (seconds == 0 || (before != nullptr && before->schema.history_seconds > 0)) return {};
  for (const std::string& answer : CELLAR_TRY(ask_all({"CPEER", "HISTORY", name}))) {
    const ExtraRight right{ExtraRight::kDrop, name};
    if (user_ && seconds < parse_integer(answer).value_or(0)) CELLAR_TRY(user_->check_extra_rights({&right, 1}));
  }
  return {};
}

Result<bool> CatalogEditor::create(const std::string& name, const SchemaChange& wanted) {
  const Schema schema = with_new_identity(CELLAR_TRY(wanted.applied_to({})));
  // Programs say IFNOTEXISTS at each start, which should not need etcd or every shard.
  static_cast<void>(cluster_.metadata().read());
  if (cluster_.metadata().copy().view->table(name) != nullptr) return false;
  bool is_new = false;
  CELLAR_TRY(change({name}, [&](const View& now, Change& planned) -> Status {
    is_new = now.table(name) == nullptr;
    if (!is_new) return {};
    CELLAR_TRY(check_history(name, nullptr, schema.history_seconds));
    CELLAR_TRY(check_room_for_table(now));
    put_pending(now, planned, name, {schema});
    return {};
  }));
  return is_new;
}

Status CatalogEditor::alter(const std::string& name, const SchemaChange& wanted, const std::vector<std::string>& words,
                            FunctionRef<std::vector<ExtraRight>(const Schema*)> rights) {
  return change({name}, [&](const View& view, Change& planned) -> Status {
    const TableRecord* before = view.table(name);
    if (user_) CELLAR_TRY(user_->check_extra_rights(rights(before != nullptr ? &before->schema : nullptr)));
    TableRecord record = CELLAR_TRY(existing_record(view, name));
    record.schema = CELLAR_TRY(wanted.applied_to(record.schema));
    if (record.schema == before->schema) return {};
    CELLAR_TRY(check_spread_stays(before->schema, record.schema));
    CELLAR_TRY(check_history(name, before, record.schema.history_seconds));
    CELLAR_TRY(ask_all({"CPEER", "CHECK", pack({words.begin(), words.end()})}));
    std::erase_if(record.indexes,
                  [&](const auto& index) { return record.schema.find(family_of(index.first)) == nullptr; });
    put_pending(view, planned, name, record);
    planned.count_alteration();
    return {};
  });
}

Result<bool> CatalogEditor::drop(const std::string& name) {
  bool existed = false;
  CELLAR_TRY(change({name}, [&](const View& view, Change& planned) {
    existed = view.table(name) != nullptr;
    if (existed) planned.erase<TableRecord>(name);
    return Status();
  }));
  return existed;
}

Result<bool> CatalogEditor::truncate(const std::string& name) {
  bool existed = false;
  CELLAR_TRY(change({name}, [&](const View& view, Change& planned) {
    existed = view.table(name) != nullptr;
    if (!existed) return Status();
    TableRecord record = *view.table(name);
    record.schema.contents = random_identity();
    put_pending(view, planned, name, record);
    return Status();
  }));
  return existed;
}

Status CatalogEditor::rename(const std::string& from, const std::string& to, bool replaces) {
  return change({from, to}, [&](const View& view, Change& planned) -> Status {
    TableRecord record = CELLAR_TRY(existing_record(view, from));
    const TableRecord* replaced = view.table(to);
    if (from == to) return error("the new name must differ from the old one");
    if (replaced != nullptr && !replaces) return error("table '{}' already exists; say REPLACE to drop it", to);
    CELLAR_TRY(check_history(to, replaced, record.schema.history_seconds));
    if (replaced != nullptr && replaced->schema.history_seconds > 0)
      record.schema.history_seconds = replaced->schema.history_seconds;
    planned.erase<TableRecord>(from);
    put_pending(view, planned, to, record);
    return {};
  });
}

// The rows go into a table with a hidden name, which the controller drops if this node dies first.
Status CatalogEditor::copy(const CopyRequest& request) {
  CELLAR_TRY(check_table_name(request.from));
  const std::string hidden = Table::kUnpublished + random_hex(16);
  CELLAR_TRY(cluster_.metadata().update([&](const View& view) -> Result<Change> {
    if (!request.as_of) CELLAR_TRY(existing_record(view, request.from));
    CELLAR_TRY(check_copy_name(view, request.to));
    CELLAR_TRY(check_room_for_table(view));
    return Change(view);
  }));
  CELLAR_TRY(Schema{.buckets = request.buckets.value_or(1), .salt = request.salt.value_or(Salt())}.check());
  if (request.as_of && *request.as_of > cluster_.node().engine().clock().now()) {
    return error("ASOF {} is in the future; it takes a past time, in microseconds since 1970", *request.as_of);
  }
  ClusterSnapshot snapshot(cluster_, stop_);
  CELLAR_TRY(snapshot.open({.table = request.from, .as_of = request.as_of, .is_copied = true}));
  TableRecord record = snapshot.catalog().at(request.from);
  record.schema = with_new_identity(record.schema);
  record.schema.buckets = request.buckets.value_or(record.schema.buckets);
  record.schema.salt = request.salt.value_or(record.schema.salt);
  record.schema.history_seconds = 0;
  record.maker = cluster_.node().run_id();

  const auto fill = [&]() -> Status {
    CELLAR_TRY(add_all({{hidden, record}}));
    RowSender sender(cluster_, stop_);
    CELLAR_TRY(snapshot.read({{request.from, record}},
                             [&](RowExporter& exporter, std::string_view rows) { return sender.add(exporter, rows); }));
    CELLAR_TRY(sender.flush());
    return publish_copy(hidden, request.to);
  };
  Status outcome = fill();
  if (outcome) return {};
  static_cast<void>(cluster_.metadata().update([&](const View& view) -> Result<Change> {
    Change change(view);
    if (view.table(hidden) != nullptr) change.erase<TableRecord>(hidden);
    return change;
  }));
  return outcome;
}

Status CatalogEditor::publish_copy(const std::string& hidden, const std::string& name) {
  return change({name}, [&](const View& view, Change& planned) -> Status {
    CELLAR_TRY(check_copy_name(view, name));
    if (view.table(hidden) == nullptr) return error("the copy was given up, since this node had lost touch with etcd");
    TableRecord record = *view.table(hidden);
    record.maker.clear();
    planned.erase<TableRecord>(hidden);
    put_pending(view, planned, name, record);
    return {};
  });
}

Status CatalogEditor::create_index(const std::string& name, const std::string& column, bool is_numeric) {
  CELLAR_TRY(indexed_name(name, nullptr, column));
  return change({name}, [&](const View& view, Change& planned) -> Status {
    TableRecord record = CELLAR_TRY(existing_record(view, name));
    const std::string stored = CELLAR_TRY(indexed_name(name, &record.schema, column));
    CELLAR_TRY(ask_all({"CPEER", "CHECK", pack({"CINDEX", is_numeric ? "NUM" : "BYTES", name, column})}));
    if (!record.indexes.emplace(stored, is_numeric).second) return {};
    if (record.schema.find(family_of(stored)) == nullptr)
      record.schema.set(record.schema.default_family(family_of(stored)));
    CELLAR_TRY(record.schema.check());
    put_pending(view, planned, name, record);
    planned.count_alteration();
    return {};
  });
}

Result<bool> CatalogEditor::drop_index(const std::string& name, const std::string& column) {
  const std::string stored = CELLAR_TRY(indexed_name(name, nullptr, column));
  bool existed = false;
  CELLAR_TRY(change({name}, [&](const View& view, Change& planned) {
    TableRecord record = view.table(name) != nullptr ? *view.table(name) : TableRecord();
    existed = record.indexes.erase(stored) > 0;
    if (existed) put_pending(view, planned, name, record);
    return Status();
  }));
  return existed;
}

Status CatalogEditor::drop_all(FunctionRef<bool(const std::string&)> may_drop) {
  bool has_dropped = false;
  for (size_t count = Swap::kMostKeys; count == Swap::kMostKeys; has_dropped |= count > 0) {
    CELLAR_TRY(cluster_.metadata().update([&](const View& view) -> Result<Change> {
      Change change(view);
      count = 0;
      for (const auto& [name, table] : view.tables) {
        if (count == Swap::kMostKeys || !table->maker.empty() || !may_drop(name)) continue;
        change.erase<TableRecord>(name);
        ++count;
      }
      return change;
    }));
  }
  return has_dropped ? wait_for_shards() : Status();
}

Status CatalogEditor::define(const std::string& name, const Schema& before, const Schema& wanted) {
  const Status outcome = cluster_.metadata().update([&](const View& view) -> Result<Change> {
    Change change(view);
    TableRecord record = view.table(name) != nullptr ? *view.table(name) : TableRecord();
    if (record.schema != before) return change;
    if (view.table(name) == nullptr) CELLAR_TRY(check_room_for_table(view));
    if (!record.pending.empty()) CELLAR_TRY(ask_all({"CPEER", "SETTLE", ""}));
    record.schema = view.table(name) != nullptr ? wanted : with_new_identity(wanted);
    change.put(name, record);
    return change;
  });
  return outcome.code() == kUncertain || outcome.code() == "CLUSTERDOWN" ? not_defined(outcome) : outcome;
}

Status CatalogEditor::add_all(const Catalog& catalog) {
  for (const auto& entry : catalog) {
    CELLAR_TRY(cluster_.metadata().update([&](const View& view) -> Result<Change> {
      if (view.is_created() && view.table(entry.first) != nullptr)
        return error("table '{}' already exists", entry.first);
      Change change(view);
      put_record(view, change, entry.first, entry.second);
      return change;
    }));
  }
  return {};
}

}  // namespace cellar::cluster
