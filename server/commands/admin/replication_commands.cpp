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
  const bool is_known = primary.is_set() && primary == session.node().config()->primary;
  CELLAR_TRY(session.service<Replication>().change_primary(primary));
  reply.simple(is_known ? "OK Already connected to specified master" : "OK");
  return {};
}

Status show_role(Session& session, Arguments& /*args*/, Reply& reply) {
  Replication& replication = session.service<Replication>();
  if (replication.is_replica()) {
    constexpr std::string_view kStates[] = {"connect", "connecting", "sync", "connected"};
    const LinkStatus::State state = replication.replica_client().status().state;
    const Address primary = session.node().config()->primary;
    reply.array(5);
    reply.bulk("slave");
    reply.bulk(primary.host);
    reply.integer(primary.port);
    reply.bulk(kStates[state]);
    reply.integer(state == LinkStatus::kUp ? offset_of(replication.position().next) : -1);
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

class WaitForReplicas final : public Suspension {
 public:
  WaitForReplicas(const Session& session, Sequence position, size_t count, int64_t timeout)
      : replication_(session.service<Replication>()),
        session_id_(session.id()),
        term_(replication_.term()),
        position_(position),
        count_(count),
        timeout_(timeout),
        since_(session.node().time().elapsed()) {
    replication_.replicas().wait_for(session_id_, position, count);
  }
  ~WaitForReplicas() override { replication_.replicas().stop_waiting(session_id_); }

  Result<Progress> resume(Session& session, Reply& reply) override {
    if (replication_.term() != term_) return unblocked_by_demotion();
    const size_t reached = replication_.replicas().holding(position_);
    const int64_t left = timeout_ - (session.node().time().elapsed() - since_) / kMicrosPerMilli;
    if (reached >= count_ || (timeout_ > 0 && left <= 0)) {
      reply.integer(reached);
      return kDone;
    }
    if (timeout_ > 0) session.transport().wake_after(left);
    return kWaiting;
  }

 private:
  Replication& replication_;
  uint64_t session_id_;
  uint64_t term_;
  Sequence position_;
  size_t count_;
  int64_t timeout_;
  int64_t since_;
};

Status wait_for_replicas(Session& session, Arguments& args, Reply& reply) {
  Replication& replication = session.service<Replication>();
  if (replication.is_replica()) return error("WAIT cannot be used with replica instances.");
  const auto count = static_cast<size_t>(std::max<int64_t>(CELLAR_TRY(args.integer()), 0));
  const int64_t timeout = CELLAR_TRY(parse_timeout_millis(session, args.next()));
  const Sequence position = replication.position().next;
  if (session.atomic) {
    reply.integer(replication.replicas().holding(position));
  } else {
    session.suspension = std::make_unique<WaitForReplicas>(session, position, count, timeout);
  }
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
    {"role", 1, kNoScript | kLoading | kStale | kFast, acl::kAdmin | acl::kDangerous, kNoKeys, show_role, "",
     "Says whether the server is a primary or a replica, and how far it has got."},
    {"wait", 3, kBlocking, acl::kConnection, kNoKeys, wait_for_replicas, "numreplicas timeout",
     "Waits until that many replicas have every write so far, and returns how many do."},
    {"csync|start", -3, kFromReplica | kExclusive, 0, kNoKeys, csync_start, "version runid host port history next",
     "For a replica: says where it is, and learns whether it can resume."},
    {"csync|snapshot", 2, kFromReplica, 0, kNoKeys, csync_snapshot, "", "For a replica: returns more of a full sync."},
    {"csync|log", 3, kFromReplica, 0, kNoKeys, csync_log, "next",
     "For a replica: acknowledges the entries before this one, and returns more."},
    {"csync|alive", -2, kFromReplica | kLoading | kAllowBusy, 0, kNoKeys, csync_alive, "[priority]",
     "For a replica: says that it is there and whether it may be promoted, and returns the time."},
    {"csync|leave", 3, kFromReplica | kLoading | kAllowBusy, 0, kNoKeys, csync_leave, "(STOP|DETACH)",
     "For a replica: says that it is going on purpose."},
};

}  // namespace

CommandSpecs replication_commands() { return kReplicationCommands; }

}  // namespace cellar
