#include "server/routing/router.h"

#include "base/text.h"
#include "server/acl/login.h"
#include "server/cluster/catalog_editor.h"
#include "server/cluster/membership.h"
#include "server/cluster/peer.h"
#include "server/dispatch/admission.h"
#include "server/dispatch/commit_progress.h"
#include "server/dispatch/dispatch.h"
#include "server/metrics/command_metrics.h"
#include "server/pubsub/pubsub.h"
#include "server/routing/destination.h"
#include "server/routing/relay.h"
#include "server/routing/starts.h"
#include "server/transactions/transaction.h"
#include "server/transactions/watches.h"

namespace cellar::cluster {
namespace {

Status reroute(std::optional<HashSlot> slot, std::string_view why) {
  return {kReroute, slot ? fmt::format("{} {}", *slot, why) : std::string(why)};
}

Status leaves_slot(std::string_view what) {
  return {"CROSSSLOT",
          fmt::format("in a cluster, {} stays within one slot. Give its keys one hash tag, and its rows one salt "
                      "source or their table SPREAD no",
                      what)};
}

// A script words its own errors. A peer must not take one for a sign to send the script again, or to close its link.
void disarm_error(Buffer& output, size_t start) {
  const std::string_view reply = output.view().substr(start);
  if (!reply.starts_with('-')) return;
  const Status failure = failure_of_reply(reply);
  if (failure.message().ends_with(kRepliesWithheld)) output.replace(output.size() - 2, 0, ".");
  if (failure.code() == kReroute) output.replace(start + 1, 0, "ERR ");
}

// The routing of one request. Each function that returns a bool ends it, and returns as Routing::dispatch() does.
class Route {
 public:
  Route(Cluster& cluster, const std::vector<Rule>& rules, Session& session, const Command& command,
        Arguments::List request)
      : cluster_(cluster),
        placement_(*cluster.placement()),
        view_(*placement_.view),
        rules_(rules),
        rule_(rules[command.index]),
        session_(session),
        client_(ClusterClient::of(session)),
        command_(command),
        request_(request) {}

  bool dispatch() {
    if (session_.is_peer && !command_.has(kNoAuth)) session_.state.find<Peer>()->review_user(session_);
    // Running such a request gives the usual refusal.
    if (!authorize(session_, &command_, request_) || session_.killed.load(std::memory_order_relaxed) ||
        (session_.state.find<Subscriber>() && only_listens(session_)) || !session_.node().store().has_loaded())
        [[unlikely]] {
      const Peer* peer = session_.state.find<Peer>();
      return peer != nullptr && !peer->refusal && !command_.has(kNoAuth) ? refuse(peer->refusal) : run_on_node();
    }
    if (const Transaction* transaction = session_.state.find<Transaction>()) [[unlikely]] {
      if (command_.has(kNoMulti)) return refuse(error("Command not allowed inside a transaction"));
      if (rule_.kind == Rule::kExec && !transaction->is_aborted()) return route_transaction(*transaction);
      if (rule_.kind == Rule::kExec) client_.stop_watching();
      if (command_.has(kNotQueued)) return run_on_node();
      const Status queued = queue(session_, command_, request_);
      return queued || refuse(queued);
    }
    if (client_.definition) [[unlikely]] {
      if (!client_.definition->is_done) return false;
      if (const Status defined = std::exchange(client_.definition, nullptr)->outcome; !defined) return refuse(defined);
    }
    if (rule_.kind == Rule::kThisNode || rule_.kind == Rule::kEndsWatch || rule_.kind == Rule::kExec)
      return run_on_node();
    if (rule_.kind >= Rule::kAnyShard) [[unlikely]] {
      if (const std::optional<bool> ended = route_without_slots()) return *ended;
    }
    if (rule_.kind == Rule::kRange && session_.is_peer && session_.state.find<Peer>()->slots) {
      const bool is_unknown = view_.table(request_[command_.first_argument()]) == nullptr;
      return route({.kind = Destination::kManySlots, .has_unknown_table = is_unknown});
    }
    const Result<Destination> destination = locate(session_, view_, rule_.kind, command_, request_);
    return destination ? route(*destination) : refuse(destination.status());
  }

 private:
  int64_t arrival() const { return static_cast<int64_t>(session_.transport().last_active.get()); }
  bool writes() const { return command_.has(kWrite | kMayWrite) || (rule_.kind == Rule::kExec && transaction_writes_); }

  bool may_serve() const {
    if (!placement_.is_leading || !cluster_.has_lease(arrival())) return false;
    const int64_t frozen_until = cluster_.frozen_until.load(std::memory_order_relaxed);
    return frozen_until == 0 || !writes() || command_.has(kNoAuth) || cluster_.elapsed() >= frozen_until;
  }

  std::string_view why_not_served() const {
    if (!placement_.is_leading) return "the node that was asked does not lead it";
    return cluster_.has_lease(arrival()) ? "its slots are being handed over"
                                         : "its primary has lost touch with a replica in sync";
  }

  bool refuse(const Status& failure) {
    if (rule_.kind == Rule::kExec) return end_transaction(failure);
    turn_away(session_, &command_, request_, failure);
    return true;
  }

  bool end_transaction(const Status& failure) {
    session_.state.erase<Transaction>();
    session_.state.erase<WatchList>();
    client_.stop_watching();
    turn_away(session_, nullptr, request_, failure);
    return true;
  }

  // Returns how the request ends, unless the view is known to be no older than the request. Without `insists`, it goes
  // on with the view that there is if etcd is away.
  std::optional<bool> unless_fresh(bool insists, std::string_view what = {}) {
    const Result<bool> is_fresh = cluster_.is_fresh(arrival());
    if (is_fresh) return *is_fresh ? std::nullopt : std::optional(false);
    if (!insists) return std::nullopt;
    return refuse({is_fresh.status().code(), fmt::format("{}{}", what, is_fresh.status().message())});
  }

  bool run_on_node() {
    // It may change what the requests that are waiting must be run as.
    if (session_.gaps > 0) return false;
    if (rule_.kind == Rule::kEndsWatch && (command_.name != "discard" || session_.state.find<Transaction>()))
      client_.stop_watching();
    if (rule_.kind == Rule::kEndsWatch && command_.name == "reset") client_.reads_replica = false;
    session_.origin = Session::kThisNode;
    client_.slot.reset();
    client_.may_take_slot = false;
    return run_here(session_, command_, request_);
  }

  std::optional<bool> route_without_slots() {
    Peer* peer = session_.state.find<Peer>();
    const bool is_for_node = client_.is_on_cluster_port && peer == nullptr;
    switch (rule_.kind) {
      case Rule::kRefused: return refuse(error("{} is not allowed in a cluster", upper_case(command_.name)));
      case Rule::kOwnPort:
        if (client_.is_on_cluster_port || (request_.size() > 2 && same_word(request_[2], "OFF"))) return run_on_node();
        return refuse(error("in a cluster, this covers only one shard's keys, so it works only on the cluster port"));
      case Rule::kReplicates:
        if (peer == nullptr) return refuse(Peer::of(session_).status());
        if (placement_.is_leading && placement_.shard == peer->shard && placement_.record()->epoch == peer->epoch)
          return run_on_node();
        return refuse(error("it does not lead that epoch of the shard yet, or any more"));
      case Rule::kLoad:
      case Rule::kFresh:
        if (peer == nullptr) return run_on_node();
        if (rule_.kind == Rule::kLoad && parse_integer(request_[4]) <= view_.catalog_revision) return std::nullopt;
        return unless_fresh(true);
      case Rule::kRecords:
        if (command_.name == "cdump" && view_.table(request_[1]) != nullptr) return std::nullopt;
        return unless_fresh(false);
      case Rule::kAnyShard:
        return is_for_node || (peer == nullptr && command_.has(kNoAuth)) ? std::optional(run_on_node()) : std::nullopt;
      case Rule::kEachShard:
        if (!is_for_node) return std::nullopt;
        if (session_.gaps > 0) return false;
        confine_to(placement_.record() != nullptr ? placement_.record()->slots : SlotSet());
        return run_on_node();
      default: return std::nullopt;
    }
  }

  bool route(const Destination& destination) {
    if (destination.has_unknown_table || !view_.is_created()) [[unlikely]] {
      const bool is_created = view_.is_created();
      if (const std::optional<bool> ended =
              unless_fresh(true, is_created ? "this node knows of no such table, and to be sure of that " : ""))
        return *ended;
      if (!is_created) return refuse({"CLUSTERDOWN", "the cluster has not been created; see cellar cluster create"});
    }
    if (Peer* peer = session_.state.find<Peer>()) return serve_peer(*peer, destination);
    if (destination.kind == Destination::kManySlots) return gather(destination);

    const bool is_slotless = destination.kind == Destination::kNowhere;
    const HashSlot slot =
        !is_slotless ? destination.slot : (placement_.served.empty() ? HashSlot{0} : placement_.served.first());
    const bool needs_relay = command_.has(kBlocking) || rule_.kind == Rule::kWatch ||
                             (rule_.kind == Rule::kExec && client_.watch) ||
                             (is_slotless && rule_.kind == Rule::kScript);
    if (!needs_relay && placement_.served.has(slot) && may_serve()) [[likely]] {
      return client_.forwards->lets_pass(placement_, true) && run_as_owner(destination);
    }
    return send_on(destination, slot, needs_relay || rule_.is_long);
  }

  [[gnu::noinline]] bool send_on(const Destination& destination, HashSlot slot, bool needs_own_link) {
    const ShardId owner = view_.owner_of(slot);
    if (client_.reads_replica && owner == placement_.shard && !writes() && !command_.has(kBlocking) && !client_.watch &&
        rule_.kind != Rule::kWatch && destination.kind == Destination::kOneSlot &&
        cluster_.membership().may_serve_stale_reads() && !placement_.is_leading && session_.can_read()) {
      return client_.forwards->lets_pass(placement_, true) && run(destination, Session::kThisNode);
    }
    const NodeId& primary = view_.shards.at(owner).primary;
    if (client_.is_on_cluster_port && destination.kind == Destination::kOneSlot && !destination.has_table &&
        primary != cluster_.id() && view_.nodes.contains(primary)) {
      const NodeRecord& node = view_.nodes.at(primary);
      return refuse({"MOVED", fmt::format("{} {}:{}", slot, node.host, node.cluster_port)});
    }
    if (needs_own_link ? session_.gaps > 0 : !client_.forwards->lets_pass(placement_, false)) return false;
    if (rule_.kind == Rule::kWatch && client_.watch && client_.watch->slot != slot)
      return refuse(leaves_slot("a transaction"));

    Reply own;
    Reply& out = needs_own_link ? own : client_.forwards->request();
    const size_t count = write_requests(out);
    session_.command = &command_;
    session_.worker().stats.forwarded.add();
    if (!needs_own_link) {
      client_.forwards->send(placement_, client_.context(), slot, writes(), count);
      return true;
    }
    const bool is_watched = rule_.kind == Rule::kExec && client_.watch;
    const Relay::Kind kind =
        rule_.kind == Rule::kWatch ? Relay::kWatch : (is_watched ? Relay::kWatchedExec : Relay::kCommand);
    return started(suspend_for<Relay>(session_, session_, kind, slot, own.bytes().view(), count,
                                      GatherTraits{.writes = writes(), .blocks = command_.has(kBlocking)}));
  }

  size_t write_requests(Reply& out) {
    size_t count = 1;
    if (rule_.kind == Rule::kExec) {
      const std::unique_ptr<Transaction> transaction = session_.state.take<Transaction>();
      write_request(std::array<std::string_view, 1>{"MULTI"}, out);
      for (size_t i = 0; i < transaction->size(); ++i) write_request(transaction->request(i), out);
      count += 1 + transaction->size();
    }
    write_request(request_, out);
    return count;
  }

  [[gnu::noinline]] bool gather(const Destination& destination) {
    if (rule_.start == nullptr) {
      if (rule_.kind == Rule::kKeys) return refuse(crosses_slots());
      // One of its keys may be a table that has just been created.
      if (const std::optional<bool> ended = unless_fresh(false)) return *ended;
      return refuse(destination.has_table ? leaves_slot("a transaction or a script") : crosses_slots());
    }
    if (session_.gaps > 0) return false;
    session_.command = &command_;
    const size_t start = session_.reply.bytes().size();
    const Status outcome = rule_.start(session_, command_, request_);
    if (outcome && !session_.suspension) end_reply(session_, start);
    return started(outcome);
  }

  bool started(const Status& outcome) {
    if (!outcome) return refuse(outcome);
    session_.origin = Session::kOtherNodes;
    if (session_.suspension && session_.suspension->time)
      CommandMetrics::of(session_.worker()).begin_slices(session_, request_);
    return true;
  }

  [[gnu::noinline]] bool route_transaction(const Transaction& transaction) {
    Destination whole;
    if (client_.watch) whole.add(client_.watch->slot);
    std::string_view for_node;
    for (size_t i = 0; i < transaction.size(); ++i) {
      const Command& queued = transaction.command(i);
      const Rule::Kind kind = rules_[queued.index].kind;
      transaction_writes_ |= queued.has(kWrite | kMayWrite) && !queued.has(kPubSub);
      if (kind >= Rule::kAnyShard || kind == Rule::kFeed) {
        return end_transaction(
            {"CROSSSLOT", fmt::format("in a cluster, a transaction cannot have {}, which is not within one slot",
                                      upper_case(queued.name))});
      }
      if (kind == Rule::kThisNode && (queued.has(kNoScript) || queued.name == "select")) for_node = queued.name;
      // One that is malformed fails by itself, as it runs.
      const Result<Destination> own = locate(session_, view_, kind, queued, transaction.request(i));
      if (!own && kind == Rule::kKeys) return end_transaction(own.status());
      if (!own) continue;
      if (own->kind == Destination::kOneSlot) whole.add(own->slot);
      if (own->kind == Destination::kManySlots) whole.kind = Destination::kManySlots;
      whole.has_table |= own->has_table;
      whole.has_unknown_table |= own->has_unknown_table;
    }
    const bool is_peer = session_.state.find<Peer>() != nullptr;
    if (whole.kind == Destination::kNowhere && !whole.has_table && !transaction_writes_ && !is_peer)
      return run_on_node();
    if (for_node.empty()) return route(whole);
    return end_transaction(error("in a cluster, a transaction on data may run on another node, so it cannot have {}",
                                 upper_case(for_node)));
  }

  [[gnu::noinline]] bool turn_back(Peer& peer, const Destination& destination) {
    cluster_.suspect_view();
    const bool has_slot = destination.kind == Destination::kOneSlot;
    if (has_slot) peer.rerouted.add(destination.slot);
    return refuse(reroute(has_slot ? std::optional(destination.slot) : std::nullopt, why_not_served()));
  }

  bool serve_peer(Peer& peer, const Destination& destination) {
    if (!peer.refusal && !command_.has(kNoAuth)) return refuse(peer.refusal);
    if (!peer.has_same_rules && (rule_.kind == Rule::kScript || (rule_.kind == Rule::kExec && has_script()))) {
      return refuse(
          {"NOPERM", "the user has other rules on the node that would run the script; give it the same on all nodes"});
    }
    if (!may_serve()) return turn_back(peer, destination);
    const bool is_part = peer.slots && rule_.start != nullptr && rule_.kind != Rule::kKeys && rule_.kind != Rule::kRows;
    if (is_part || destination.kind == Destination::kManySlots) return serve_part(peer, is_part);
    if (destination.kind == Destination::kOneSlot &&
        (!placement_.served.has(destination.slot) || peer.rerouted.has(destination.slot))) {
      return turn_back(peer, destination);
    }
    if (rule_.kind != Rule::kScript) return run_as_owner(destination);

    // A script that has named no slot has done nothing to the data if its first row or key turns out to be elsewhere.
    const size_t start = session_.reply.bytes().size();
    if (!run_as_owner(destination)) return false;
    if (!std::exchange(client_.is_misplaced, false)) {
      disarm_error(session_.reply.bytes(), start);
      return true;
    }
    session_.reply.bytes().truncate(start);
    return turn_back(peer, {Destination::kOneSlot, *client_.slot});
  }

  bool has_script() const {
    const Transaction& transaction = *session_.state.find<Transaction>();
    for (size_t i = 0; i < transaction.size(); ++i) {
      if (rules_[transaction.command(i).index].kind == Rule::kScript) return true;
    }
    return false;
  }

  // Either the peer has said which slots it wants, or the request names its rows or keys.
  [[gnu::noinline]] bool serve_part(Peer& peer, bool has_slots) {
    SlotSet slots = has_slots ? *peer.slots : SlotSet();
    const bool is_named = !has_slots && rule_.start != nullptr &&
                          locate(session_, view_, rule_.kind, command_, request_, &slots) && !slots.empty();
    if (!has_slots && !is_named) {
      // The peer took it for a request in one slot, so one of the two has an old definition of its table.
      if (const std::optional<bool> ended = unless_fresh(false)) return *ended;
      return refuse({"TRYAGAIN", "its table has just been replaced"});
    }
    const bool is_exact = rule_.kind != Rule::kFeed || slots == placement_.record()->slots;
    const bool is_sealed = rule_.kind == Rule::kFlush && view_.moves.contains(cluster_.sealed_move);
    if (!placement_.served.includes(slots) || !is_exact || is_sealed) return turn_back(peer, {});
    if (rule_.kind == Rule::kFlush) ++cluster_.flushes;
    session_.slots = rule_.kind == Rule::kRange ? peer.slots : nullptr;
    if (rule_.kind == Rule::kEachShard) confine_to(slots);
    client_.slot.reset();
    return execute(Session::kOwnShard);
  }

  // Looking at each key's slot is needed only while there are keys of others.
  void confine_to(const SlotSet& slots) {
    const ShardRecord* record = placement_.record();
    const auto is_coming = [&](const auto& each) { return each.second.to == placement_.shard; };
    const bool has_no_others = record != nullptr && record->slots == slots && record->stale.empty() &&
                               std::none_of(view_.moves.begin(), view_.moves.end(), is_coming);
    session_.slots = has_no_others ? nullptr : std::make_shared<SlotSet>(slots);
  }

  bool run_as_owner(const Destination& destination) { return run(destination, Session::kOwnShard); }

  bool run(const Destination& destination, Session::Origin origin) {
    if (session_.slots) session_.slots = nullptr;
    client_.slot = destination.kind == Destination::kOneSlot ? std::optional(destination.slot) : std::nullopt;
    client_.may_take_slot = rule_.kind == Rule::kScript;
    return execute(origin);
  }

  bool execute(Session::Origin origin) {
    session_.origin = origin;
    const size_t start = session_.reply.bytes().size();
    const Session::Replies replies = session_.replies;
    if (!run_here(session_, command_, request_)) return false;
    if (session_.suspension && session_.suspension->time) session_.suspension->pin = cluster_.placement();
    if (!session_.context().wanted_definition && !session_.needs_routing) [[likely]] {
      return true;
    }
    session_.reply.bytes().truncate(start);
    session_.replies = replies;
    if (!std::exchange(session_.needs_routing, false)) return define();
    return Route(cluster_, rules_, session_, command_, request_).dispatch();
  }

  // The write has failed for want of its table or a family, and is run again once the cluster has that.
  [[gnu::noinline]] bool define() {
    const Context::Definition wanted = *std::exchange(session_.context().wanted_definition, nullptr);
    // Waiting for an etcd that is silent would hold up all the clients that share a peer's link.
    if (const Status etcd = cluster_.is_fresh(arrival()).status(); !etcd) return refuse(not_defined(etcd));
    const Table* table = session_.engine().find(wanted.table);
    const auto work = [&cluster = cluster_, wanted, before = table != nullptr ? table->schema() : Schema()](
                          const std::stop_token& stop, Reply& /*reply*/) {
      Status defined = CatalogEditor(cluster, stop).define(wanted.table, before, wanted.schema);
      if (defined) cluster.wait_until_installed(stop);
      return defined;
    };
    const auto running = cluster_.operations().start(work);
    if (!running) return refuse(running.status());
    client_.definition = *running;
    return false;
  }

  Cluster& cluster_;
  const Placement& placement_;
  const View& view_;
  const std::vector<Rule>& rules_;
  const Rule& rule_;
  Session& session_;
  ClusterClient& client_;
  const Command& command_;
  const Arguments::List request_;
  bool transaction_writes_ = false;
};

class ClusterRouter final : public Routing {
 public:
  explicit ClusterRouter(Cluster& cluster) : cluster_(cluster), rules_(make_rules()) {
    cluster.on_install = [this](const Placement& placement) { send_blocked_on(placement); };
  }

  bool dispatch(Session& session, const Command& command, Arguments::List request) override {
    return Route(cluster_, rules_, session, command, request).dispatch();
  }

  Status check_in_script(Session& session, const Command& command, Arguments::List request) override {
    // The commands of a Redis's files are for no client.
    if (session.worker().loop == nullptr) return {};
    const Placement& placement = *cluster_.placement();
    ClusterClient& client = ClusterClient::of(session);
    const Rule::Kind kind = rules_[command.index].kind;
    if (client.is_misplaced) return leaves_slot("a script");
    if (kind >= Rule::kAnyShard) {
      return {"CROSSSLOT", fmt::format("in a cluster, a script cannot call {}, which is not within one slot",
                                       upper_case(command.name))};
    }
    const Destination destination = CELLAR_TRY(locate(session, *placement.view, kind, command, request));
    if (destination.kind == Destination::kNowhere) return {};
    if (destination.kind == Destination::kOneSlot && !client.slot && client.may_take_slot) {
      client.slot = destination.slot;
      client.is_misplaced = !placement.served.has(destination.slot);
    }
    const bool is_within = destination.kind == Destination::kOneSlot && client.slot == destination.slot;
    return is_within && !client.is_misplaced ? Status() : leaves_slot("a script");
  }

  void fill_gaps(Session& session) override { ClusterClient::of(session).forwards->fill_gaps(); }

  // As in Redis Cluster, nothing waits for the message to arrive, and a node that is cut off misses it.
  void publish(Session& session, bool is_sharded, std::string_view channel, std::string_view message) override {
    constexpr size_t kMostUnanswered = 64 * limits::kMiB;
    if (session.worker().loop == nullptr) return;
    const View& view = *cluster_.placement()->view;
    Reply request;
    write_request(std::array<std::string_view, 5>{"CPEER", "PUBLISH", is_sharded ? "1" : "0", channel, message},
                  request);
    for (const auto& [id, node] : view.nodes) {
      PeerLink* link = id != cluster_.id() ? PeerLinks::of(session.worker()).shared_if_likely(view, id) : nullptr;
      if (link != nullptr && link->unanswered_bytes() < kMostUnanswered)
        link->send({}, request.bytes().view(), 1, nullptr);
    }
  }

  void leave(Worker& worker) override { worker.locals.erase<PeerLinks>(); }

 private:
  // Only peers block here, on behalf of their clients. Those whose slots have gone go to the new owner.
  void send_blocked_on(const Placement& placement) {
    const SlotSet own = placement.is_leading ? placement.record()->slots : SlotSet();
    if (own.includes(std::exchange(owned_, own))) return;
    for (const auto& worker : cluster_.node().workers()) {
      worker->for_each_session([&](Session& session) {
        const ClusterClient* client = session.state.find<ClusterClient>();
        if (client == nullptr || !session.suspension || session.origin != Session::kOwnShard) return;
        if (client->slot ? own.has(*client->slot) : placement.is_leading) return;
        if (!session.suspension->interrupt(reroute(client->slot, "its slots have been handed over"))) return;
        session.origin = Session::kOtherNodes;
        cluster_.node().wake(session.id());
      });
    }
  }

  Cluster& cluster_;
  const std::vector<Rule> rules_;
  SlotSet owned_;  // under the exclusive lock
};

}  // namespace

std::unique_ptr<Routing> make_router(Cluster& cluster) { return std::make_unique<ClusterRouter>(cluster); }

}  // namespace cellar::cluster
