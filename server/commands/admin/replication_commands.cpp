#include "base/number.h"
#include "server/blocking/waiters.h"
#include "server/commands/groups.h"
#include "server/replication/replication.h"
#include "server/replication/replication_source.h"
#include "server/replication/stream.h"

namespace cellar {
namespace {

Status replicaof(Session& session, Arguments& args, Reply& reply) {
  const Address primary = CELLAR_TRY(Address::parse(args.rest()));
  if (session.service<Replication>().failover_state() != Failover::kNone) {
    return error("REPLICAOF not allowed while failing over.");
  }
  const bool is_known = primary.is_set() && primary == session.node().config()->primary;
  CELLAR_TRY(session.service<Replication>().change_primary(primary));
  reply.simple(is_known ? "OK Already connected to specified master" : "OK");
  return {};
}

Status failover(Session& session, Arguments& args, Reply& reply) {
  Replication& replication = session.service<Replication>();
  const bool aborts = args.remaining() == 1 && args.take("ABORT");
  Failover::Plan plan;
  while (!args.done()) {
    if (args.remaining() > 1 && plan.timeout_millis == 0 && args.take("TIMEOUT")) {
      plan.timeout_millis = CELLAR_TRY(args.integer());
      if (plan.timeout_millis <= 0) return error("FAILOVER timeout must be greater than 0");
    } else if (args.remaining() > 2 && !plan.target.is_set() && args.take("TO")) {
      plan.target.host = args.next();
      plan.target.port = static_cast<size_t>(CELLAR_TRY(args.integer()));
      if (!plan.target.is_set()) return error("FAILOVER target HOST and PORT is not a replica.");
    } else if (!plan.is_forced && args.take("FORCE")) {
      plan.is_forced = true;
    } else {
      return syntax_error();
    }
  }
  CELLAR_TRY(aborts ? replication.failover().abort() : replication.failover().start(plan));
  reply.ok();
  return {};
}

Status show_role(Session& session, Arguments& /*args*/, Reply& reply) {
  Replication& replication = session.service<Replication>();
  if (replication.is_replica()) {
    constexpr std::string_view kStates[] = {"connect", "connecting", "sync", "connected"};
    const LinkStatus link = replication.replica_client().status();
    const Address primary = session.node().config()->primary;
    reply.array(5);
    reply.bulk("slave");
    reply.bulk(primary.host);
    reply.integer(primary.port);
    reply.bulk(kStates[link.state]);
    reply.integer(link.state == LinkStatus::kUp ? replication.shown_position().offset : -1);
    return {};
  }
  std::vector<Replica> replicas = replication.replicas().list();
  std::erase_if(replicas, [](const Replica& replica) { return !replica.online; });
  reply.array(3);
  reply.bulk("master");
  reply.integer(offset_of(replication.position().next));
  reply.array(replicas.size());
  for (const Replica& replica : replicas) {
    reply.array(3);
    reply.bulk(replica.host);
    reply.bulk(std::to_string(replica.port));
    reply.bulk(std::to_string(offset_of(replica.acknowledged)));
  }
  return {};
}

// What WAIT or WAITAOF waits for.
struct AwaitedCopies {
  // Replies and returns true if they are there, or `at_once`.
  bool answer(const Session& session, bool at_once, Reply& reply) const {
    const bool is_synced = session.node().store().synced() >= replicas.position;
    const size_t reached = session.service<Replication>().replicas().holding(replicas);
    if (!at_once && (reached < replicas.count || (local && !is_synced))) return false;
    if (replicas.on_disk) {
      reply.array(2);
      reply.integer(is_synced);
    }
    reply.integer(reached);
    return true;
  }

  Replicas::Wanted replicas;
  bool local = false;  // this server's own disk
};

class WaitForCopies final : public Suspension {
 public:
  WaitForCopies(const Session& session, const AwaitedCopies& awaited, int64_t timeout)
      : replication_(session.service<Replication>()),
        session_id_(session.id()),
        term_(replication_.term()),
        awaited_(awaited),
        timeout_(timeout),
        since_(session.node().time().elapsed()) {
    replication_.replicas().wait_for(session_id_, awaited.replicas);
    if (awaited.local) session.node().store().request_sync();
  }
  ~WaitForCopies() override { replication_.replicas().stop_waiting(session_id_); }

  Result<Progress> resume(Session& session, Reply& reply) override {
    constexpr int64_t kDiskPollMillis = 1;
    if (replication_.term() != term_) return unblocked_by_demotion();
    if (interruption_) CELLAR_TRY(*interruption_);
    const int64_t left = timeout_ - (session.node().time().elapsed() - since_) / kMicrosPerMilli;
    const bool lacks_sync = awaited_.local && session.node().store().synced() < awaited_.replicas.position;
    if (awaited_.answer(session, interruption_ || (timeout_ > 0 && left <= 0), reply)) return kDone;
    if (lacks_sync) {
      CELLAR_TRY(check_log_is_on(session));
      session.transport().wake_after(kDiskPollMillis);
    } else if (timeout_ > 0) {
      session.transport().wake_after(left);
    }
    return kWaiting;
  }

  bool interrupt(const Status& outcome) override {
    interruption_ = outcome;
    return true;
  }

  static Status check_log_is_on(const Session& session) {
    if (session.node().config()->appendonly) return {};
    return error("WAITAOF cannot be used when numlocal is set but appendonly is disabled.");
  }

 private:
  Replication& replication_;
  uint64_t session_id_;
  uint64_t term_;
  AwaitedCopies awaited_;
  int64_t timeout_;
  int64_t since_;
  std::optional<Status> interruption_;
};

void wait_for_copies(Session& session, const AwaitedCopies& awaited, int64_t timeout, Reply& reply) {
  if (!awaited.answer(session, session.atomic, reply)) {
    session.suspension = std::make_unique<WaitForCopies>(session, awaited, timeout);
  }
}

Status wait_for_replicas(Session& session, Arguments& args, Reply& reply) {
  const Replication& replication = session.service<Replication>();
  if (replication.is_replica()) return error("WAIT cannot be used with replica instances.");
  const auto count = static_cast<size_t>(std::max<int64_t>(CELLAR_TRY(args.integer()), 0));
  const int64_t timeout = CELLAR_TRY(parse_timeout_millis(session, args.next()));
  wait_for_copies(session, {{replication.position().next, count, false}}, timeout, reply);
  return {};
}

Status wait_for_disks(Session& session, Arguments& args, Reply& reply) {
  const int64_t local = CELLAR_TRY(args.integer());
  if (local != 0 && local != 1) return error("value is out of range, value must between 0 and 1");
  const int64_t count = parse_integer(args.next()).value_or(-1);
  if (count < 0) return error("value is out of range, must be positive");
  const int64_t timeout = CELLAR_TRY(parse_timeout_millis(session, args.next()));
  const Replication& replication = session.service<Replication>();
  if (replication.is_replica()) {
    return error(
        "WAITAOF cannot be used with replica instances. Please also note that writes to replicas are just local and "
        "are not propagated.");
  }
  if (local == 1) CELLAR_TRY(WaitForCopies::check_log_is_on(session));
  // The record of a transaction that is under way has yet to be given its number.
  const Sequence position = replication.position().next + (session.context().has_record() ? 1 : 0);
  wait_for_copies(session, {{position, static_cast<size_t>(count), true}, local == 1}, timeout, reply);
  return {};
}

// The host in ip:port.
std::string host_of(const Transport& transport) {
  std::string_view host = transport.peer_address;
  host = host.substr(0, host.rfind(':'));
  return printable(host.starts_with('[') ? host.substr(1, host.size() - 2) : host);
}

Status csync_start(Session& session, Arguments& args, Reply& reply) {
  if (const std::string_view version = args.next(); parse_integer(version) != replication::kStreamVersion) {
    return error("the replica reads version {} of the stream, and this Cellar sends version {}", printable(version),
                 replication::kStreamVersion);
  }
  if (args.remaining() != 5) return wrong_arity("csync|start");
  Replica replica{std::string(args.next()), std::string(args.next())};
  CELLAR_TRY(Address::check_host(replica.host));
  if (replica.host.empty()) replica.host = host_of(session.transport());
  replica.port = static_cast<size_t>(CELLAR_TRY(args.integer_of("port", 0, UINT16_MAX)));
  Position from{CELLAR_TRY(decode_history(args.next()))};
  from.next = static_cast<Sequence>(CELLAR_TRY(args.integer_of("next", 1)));

  Node& node = session.node();
  if (session.state.find<ReplicationSource>()) return error("this connection is already a replica's");
  CELLAR_TRY(session.can_read());
  if (node.service<Replication>().is_replica() &&
      node.service<Replication>().replica_client().status().state != LinkStatus::kUp) {
    return {"NOMASTERLINK", "this server is itself a replica, and has no link to its primary"};
  }
  if (from.history != kNoHistory && !node.store().role().is_related_to(from.history)) {
    return {replication::kUnrelated, "this server has never held the replica's data"};
  }
  node.store().role().share();
  session.state.emplace<ReplicationSource>(session, std::move(replica), from);
  reply.simple(session.state.find<ReplicationSource>()->is_resumed() ? "RESUME" : "FULL");
  return {};
}

Result<ReplicationSource*> source_of(const Session& session) {
  if (session.state.find<ReplicationSource>()) return session.state.find<ReplicationSource>();
  return error("CSYNC START must come first");
}

Status csync_snapshot(Session& session, Arguments& /*args*/, Reply& reply) {
  return CELLAR_TRY(source_of(session))->send_snapshot(reply);
}

Status csync_log(Session& session, Arguments& args, Reply& reply) {
  const auto next = static_cast<Sequence>(CELLAR_TRY(args.integer_of("next", 1)));
  return CELLAR_TRY(source_of(session))->send_log(next, reply);
}

Status csync_alive(Session& session, Arguments& args, Reply& reply) {
  std::optional<bool> promotable;
  if (!args.done()) promotable = CELLAR_TRY(args.integer_of("priority", 0)) > 0;
  CELLAR_TRY(args.end());
  CELLAR_TRY(source_of(session))->note_alive(promotable);
  reply.integer(session.engine().clock().now());
  return {};
}

Status csync_state(Session& session, Arguments& args, Reply& reply) {
  const auto synced = static_cast<Sequence>(CELLAR_TRY(args.integer_of("synced", 0)));
  const auto events = static_cast<KeyEvent::Classes>(CELLAR_TRY(args.integer_of("events", 0, UINT16_MAX)));
  CELLAR_TRY(source_of(session));
  session.service<Replication>().replicas().note_state(session.id(), synced, events);
  reply.ok();
  return {};
}

// The run id makes sure that this is the process that the primary has seen catch up.
Status csync_takeover(Session& session, Arguments& args, Reply& reply) {
  if (args.next() != session.node().run_id()) return error("this server is not the replica that was to take over");
  Replication& replication = session.service<Replication>();
  if (replication.is_replica()) CELLAR_TRY(replication.change_primary({}));
  reply.ok();
  return {};
}

Status csync_leave(Session& session, Arguments& args, Reply& reply) {
  const bool detaches = args.take("DETACH");
  if (!detaches && !args.take("STOP")) return syntax_error();
  CELLAR_TRY(source_of(session))->leave(detaches ? InSyncSet::Farewell::kDetaching : InSyncSet::Farewell::kStopping);
  reply.ok();
  return {};
}

constexpr uint32_t kChangesRole = kAdmin | kNoScript | kStale | kExclusive;
constexpr uint32_t kFromReplica = kAdmin | kNoScript | kNoMulti | kSkipSlowlog;

constexpr CommandSpec kReplicationCommands[] = {
    {"replicaof", 3, kChangesRole, 0, kNoKeys, replicaof, "(host port|NO ONE)",
     "Makes the server a replica of another, or a primary."},
    {"slaveof", 3, kChangesRole, 0, kNoKeys, replicaof, "(host port|NO ONE)", "The same as REPLICAOF."},
    {"failover", -1, kChangesRole, 0, kNoKeys, failover, "[TO host port [FORCE]] [ABORT] [TIMEOUT milliseconds]",
     "Changes places with a replica, once that has every write."},
    {"role", 1, kNoScript | kLoading | kStale | kFast, acl::kAdmin | acl::kDangerous, kNoKeys, show_role, "",
     "Says whether the server is a primary or a replica, and how far it has got."},
    {"wait", 3, kBlocking, acl::kConnection, kNoKeys, wait_for_replicas, "numreplicas timeout",
     "Waits until that many replicas have every write so far, and returns how many do."},
    {"waitaof", 4, kBlocking, acl::kConnection, kNoKeys, wait_for_disks, "numlocal numreplicas timeout",
     "Waits until every write so far is on this server's disk and on that many replicas' disks."},
    {"csync|start", -3, kFromReplica | kExclusive, 0, kNoKeys, csync_start, "version runid host port history next",
     "For a replica: says where it is, and learns whether it can resume."},
    {"csync|snapshot", 2, kFromReplica, 0, kNoKeys, csync_snapshot, "", "For a replica: returns more of a full sync."},
    {"csync|log", 3, kFromReplica, 0, kNoKeys, csync_log, "next",
     "For a replica: acknowledges the entries before this one, and returns more."},
    {"csync|alive", -2, kFromReplica | kLoading | kAllowBusy, 0, kNoKeys, csync_alive, "[priority]",
     "For a replica: says that it is there and whether it may be promoted, and returns the time."},
    {"csync|state", 4, kFromReplica | kLoading | kAllowBusy, 0, kNoKeys, csync_state, "synced events",
     "For a replica: says which entries are on its disk, and which keyspace events it publishes."},
    {"csync|takeover", 3, kFromReplica | kExclusive, 0, kNoKeys, csync_takeover, "runid",
     "For a primary that is failing over: promotes its replica."},
    {"csync|leave", 3, kFromReplica | kLoading | kAllowBusy, 0, kNoKeys, csync_leave, "(STOP|DETACH)",
     "For a replica: says that it is going on purpose."},
};

}  // namespace

CommandSpecs replication_commands() { return kReplicationCommands; }

}  // namespace cellar
