// What `cellar cluster` asks of any node. A command that sets a goal replies once that is recorded, and CLUSTER STATUS
// shows the progress.

#include <algorithm>

#include "base/text.h"
#include "cluster/planner.h"
#include "cluster/status.h"
#include "server/cluster/catalog_editor.h"
#include "server/cluster/operations.h"
#include "server/cluster/peer.h"
#include "server/cluster/row_sender.h"
#include "server/cluster/slot_snapshot.h"
#include "server/cluster/snapshot_stream.h"
#include "server/commands/groups.h"
#include "server/commands/tables/schema_request.h"
#include "server/routing/forwards.h"

namespace cellar {
namespace cluster {
namespace {

// Asks each node that may be alive for its state, and gives it a second.
class StatusWait final : public Suspension {
 public:
  StatusWait(Session& session, const Metadata::Copy& copy)
      : deadline_(session.node().time().elapsed() + kMicrosPerSecond) {
    time.emplace();
    Reply request;
    write_request(std::array<std::string_view, 2>{"CPEER", "STATE"}, request);
    answers_->session = &session;
    for (const auto& [id, node] : copy.view->nodes) {
      if (copy.health && !copy.view->alive.contains(id)) continue;
      answers_->nodes.push_back(id);
      links_.push_back(PeerLinks::of(session.worker()).take(*copy.view, id));
      links_.back().lock()->send({}, request.bytes().view(), 1, answers_, links_.size() - 1);
    }
  }
  ~StatusWait() override {
    answers_->session = nullptr;
    for (const auto& link : links_) PeerLinks::give_back(link);
  }

  Result<Progress> resume(Session& session, Reply& reply) override {
    const int64_t left = deadline_ - session.node().time().elapsed();
    if (answers_->count < links_.size() && left > 0) {
      session.transport().wake_after(1 + left / kMicrosPerMilli);
      return kWaiting;
    }
    const Metadata::Copy copy = session.service<Cluster>().metadata().copy();
    reply.bulk(status_json(session.config().cluster_name, *copy.view, answers_->states, copy.health));
    return kDone;
  }

 private:
  struct Answers final : Recipient {
    void receive(size_t tag, const Delivery& delivery) override {
      if (const Result<NodeState> state = decode<NodeState>(ReplyReader(delivery.text).text()))
        states[nodes[tag]] = *state;
      ++count;
      if (session != nullptr) session->wake();
    }

    Session* session = nullptr;
    std::vector<NodeId> nodes;
    std::map<NodeId, NodeState> states;
    size_t count = 0;
  };

  const int64_t deadline_;
  const std::shared_ptr<Answers> answers_ = std::make_shared<Answers>();
  std::vector<std::weak_ptr<PeerLink>> links_;
};

Status cluster_status(Session& session, Arguments& /*args*/, Reply& /*reply*/) {
  const Metadata::Copy copy = CELLAR_TRY(cluster_of(session))->metadata().copy();
  session.origin = Session::kOtherNodes;
  session.suspension = std::make_unique<StatusWait>(session, copy);
  return {};
}

// The reply is OK.
Status operate(Session& session, std::function<Status(Cluster&, const std::stop_token&)> work) {
  Cluster& cluster = *CELLAR_TRY(cluster_of(session));
  session.suspension = CELLAR_TRY(cluster.operations().reply_by(
      session, [&cluster, work = std::move(work)](const std::stop_token& stop, Reply& reply) {
        reply.ok();
        return work(cluster, stop);
      }));
  return {};
}

Status commit_plan(Session& session, std::function<Result<Change>(const View&)> plan) {
  return operate(session, [plan = std::move(plan)](Cluster& cluster, const std::stop_token& /*stop*/) {
    return cluster.metadata().update(plan);
  });
}

Catalog with_identities(Catalog catalog) {
  for (auto& [name, record] : catalog) {
    if (record.schema.identity != 0) continue;
    record.schema.identity = random_identity();
    record.schema.contents = random_identity();
  }
  return catalog;
}

Status cluster_create(Session& session, Arguments& args, Reply& /*reply*/) {
  constexpr int64_t kMostCopies = 16;
  CELLAR_TRY(cluster_of(session));
  const auto copies = static_cast<size_t>(CELLAR_TRY(args.integer_of("copies", 1, kMostCopies)));
  const bool keeps_data = CELLAR_TRY(parse_sole_word(args, "KEEP", "the number of copies"));
  const Catalog catalog = keeps_data ? with_identities(catalog_of(session.engine())) : Catalog();
  return operate(session, [=](Cluster& cluster, const std::stop_token& stop) -> Status {
    const auto plan = [&](const View& view) { return plan_create(view, copies, keeps_data ? cluster.id() : ""); };
    // The tables' records go in first, so it must be known that the rest can follow.
    CELLAR_TRY(cluster.metadata().update([&](const View& view) -> Result<Change> {
      CELLAR_TRY(plan(view));
      return Change(view);
    }));
    CELLAR_TRY(CatalogEditor(cluster, stop).add_all(catalog));
    return cluster.metadata().update(plan);
  });
}

Status cluster_rebalance(Session& session, Arguments& /*args*/, Reply& /*reply*/) {
  return commit_plan(session, plan_rebalance);
}

template <Result<Change> (*kPlan)(const View&, const NodeId&)>
Status change_node(Session& session, Arguments& args, Reply& /*reply*/) {
  return commit_plan(session, [name = std::string(args.next())](const View& view) -> Result<Change> {
    return kPlan(view, CELLAR_TRY(node_named(view, name)));
  });
}

Status cluster_failover(Session& session, Arguments& args, Reply& /*reply*/) {
  CELLAR_TRY(cluster_of(session));
  if (args.done()) return error("CLUSTER FAILOVER takes the number of a shard");
  const auto shard = static_cast<ShardId>(CELLAR_TRY(args.integer_of("the shard", 1, UINT32_MAX)));
  const bool accepts_loss = CELLAR_TRY(parse_sole_word(args, "ACCEPTLOSS", "the shard"));
  return commit_plan(session, [=](const View& view) { return plan_failover(view, shard, accepts_loss); });
}

// Only a member in sync can have acted on records that no other node has. So the newest copy among all of those is the
// last state that mattered.
Status recover(Cluster& cluster, const std::stop_token& stop) {
  const auto age_of = [](const View& view) { return std::pair(view.cluster.generation, view.writes); };
  const bool is_readable = static_cast<bool>(cluster.metadata().read());
  const std::shared_ptr<const View> own = cluster.metadata().copy().view;
  if (!own->is_created())
    return error("this node has no copy of the cluster's records; ask one that has been in a shard");
  std::shared_ptr<const View> newest = own;
  std::map<NodeId, Status> asked;
  const auto next_to_ask = [&] {
    return std::find_if(newest->nodes.begin(), newest->nodes.end(),
                        [&](const auto& node) { return !asked.contains(node.first); });
  };
  while (next_to_ask() != newest->nodes.end()) {
    const NodeId id = next_to_ask()->first;
    const Result<std::string> answer = PeerCall(cluster, stop, id).call({"CPEER", "RECORDS"});
    asked[id] = answer.status();
    if (!answer) continue;
    const std::shared_ptr<const View> other = CELLAR_TRY(View::of(CELLAR_TRY(decode<Entries>(*answer))));
    if (other->cluster.id == own->cluster.id && age_of(*other) > age_of(*newest)) newest = other;
  }
  if (is_readable && age_of(*cluster.metadata().copy().view) >= age_of(*newest)) {
    return error("etcd has the latest records, so there is nothing to recover");
  }
  for (const auto& [number, shard] : newest->shards) {
    for (const NodeId& id : shard.in_sync) {
      if (asked[id]) continue;
      return error("a member of shard {} may have later records, so it must be running. Nothing was changed: {}",
                   number, asked[id].message());
    }
  }
  CELLAR_TRY(cluster.metadata().rebuild(*newest));
  return cluster.metadata().read().status();
}

Status cluster_recover(Session& session, Arguments& /*args*/, Reply& /*reply*/) { return operate(session, recover); }

Status cluster_backup(Session& session, Arguments& args, Reply& /*reply*/) {
  CELLAR_TRY(cluster_of(session));
  return SnapshotStream::serve(session, {}, static_cast<uint64_t>(CELLAR_TRY(args.integer_of("offset", 0))));
}

// The snapshot that a session is restoring.
struct Restore {
  static constexpr auto kSlot = SessionSlot::kRestore;

  std::shared_ptr<std::optional<RowExporter>> exporter = std::make_shared<std::optional<RowExporter>>();
};

Result<RowExporter> begin_restore(Cluster& cluster, const std::stop_token& stop, std::string_view header) {
  const SnapshotContents contents = CELLAR_TRY(SnapshotContents::of(header));
  const std::shared_ptr<const View> view = CELLAR_TRY(cluster.metadata().read());
  if (!view->is_created()) return error("the cluster has not been created; see cellar cluster create");
  CatalogEditor editor(cluster, stop);
  bool is_empty = view->tables.empty();
  for (const std::string& answer : CELLAR_TRY(editor.ask_all({"CPEER", "STATE"}))) {
    is_empty &= CELLAR_TRY(decode<NodeState>(answer)).keys == 0;
  }
  if (!is_empty) return error("a restore needs a cluster with no tables and no keys; FLUSHALL would empty this one");

  // A shard that is behind must not take them for tables that it still has.
  Catalog catalog = contents.catalog;
  for (auto& [name, record] : catalog) record.schema.identity = 0;
  catalog = with_identities(std::move(catalog));
  CELLAR_TRY(editor.add_all(catalog));
  CELLAR_TRY(editor.ask_all({"CPEER", "SETTLE", ""}));
  CELLAR_TRY(editor.ask_all({"CPEER", "LIBRARIES", pack_libraries(contents.libraries)}));
  return RowExporter(contents, catalog);
}

Status cluster_restore(Session& session, Arguments& args, Reply& /*reply*/) {
  CELLAR_TRY(cluster_of(session));
  if (args.take("START")) {
    if (args.remaining() != 1) return syntax_error();
    return operate(session,
                   [exporter = session.state.emplace<Restore>().exporter, header = std::string(args.next())](
                       Cluster& cluster, const std::stop_token& stop) -> Status {
                     *exporter = CELLAR_TRY(begin_restore(cluster, stop, header));
                     return {};
                   });
  }
  if (!args.take("ADD")) return syntax_error();
  const Restore* restore = session.state.find<Restore>();
  if (restore == nullptr || !*restore->exporter) return error("CLUSTER RESTORE START must come first");
  const Arguments::List rest = args.rest();
  return operate(session,
                 [exporter = restore->exporter, records = std::vector<std::string>(rest.begin(), rest.end())](
                     Cluster& cluster, const std::stop_token& stop) -> Status {
                   RowSender sender(cluster, stop);
                   for (const std::string& record : records) CELLAR_TRY(sender.add(**exporter, record));
                   return sender.flush();
                 });
}

constexpr uint32_t kOperates = kAdmin | kNoScript | kNoMulti;

constexpr CommandSpec kClusterAdminCommands[] = {
    {"cluster|status", 2, kNoScript | kNoMulti | kLoading | kStale, 0, kNoKeys, cluster_status, "",
     "Returns the shards, the nodes and the moves, as JSON."},
    {"cluster|create", -3, kOperates, 0, kNoKeys, cluster_create, "copies [KEEP]",
     "Forms shards of the nodes that have registered. With KEEP, this node owns every slot and keeps its data."},
    {"cluster|rebalance", 2, kOperates | kLoading, 0, kNoKeys, cluster_rebalance, "",
     "Forms shards of the spare nodes, and starts to spread the slots evenly."},
    {"cluster|drain", 3, kOperates | kLoading, 0, kNoKeys, change_node<plan_drain>, "node",
     "Starts to take a node out of service, losing nothing."},
    {"cluster|forget", 3, kOperates | kLoading, 0, kNoKeys, change_node<plan_forget>, "node",
     "Removes a node that has been drained or lost."},
    {"cluster|failover", -2, kOperates | kLoading, 0, kNoKeys, cluster_failover, "shard [ACCEPTLOSS]",
     "Gives a shard another primary."},
    {"cluster|recover", 2, kOperates | kLoading, 0, kNoKeys, cluster_recover, "",
     "Puts the nodes' copy of the records back into an etcd that has lost them."},
    {"cluster|backup", 3, kOperates | kLoading, 0, kNoKeys, cluster_backup, "offset",
     "Returns more of a snapshot of the whole cluster, which offset 0 starts, or null at its end."},
    {"cluster|restore", -4, kOperates | kLoading | kSecret, 0, kNoKeys, cluster_restore, "(START|ADD) record...",
     "Takes the first record of a snapshot into an empty cluster, or more of the others."},
};

}  // namespace
}  // namespace cluster

CommandSpecs cluster_admin_commands() { return cluster::kClusterAdminCommands; }

}  // namespace cellar
