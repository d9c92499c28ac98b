// What a cluster's nodes ask of each other, apart from rows. docs/cluster-design.md describes the exchanges.

#include <openssl/crypto.h>

#include "base/text.h"
#include "cluster/status.h"
#include "engine/catalog/background_jobs.h"
#include "engine/catalog/definitions.h"
#include "engine/core/column_index.h"
#include "engine/tables/column_name.h"
#include "server/acl/login.h"
#include "server/cluster/membership.h"
#include "server/cluster/peer_call.h"
#include "server/commands/cluster/peer_command.h"
#include "server/commands/groups.h"
#include "server/commands/tables/schema_request.h"
#include "server/dispatch/slices.h"
#include "server/pubsub/pubsub.h"

namespace cellar {
namespace cluster {
namespace {

Status peer_hello(Session& session, Arguments& args, Reply& reply) {
  const Cluster& cluster = *CELLAR_TRY(cluster_of(session));
  if (const std::string_view version = args.next(); parse_integer(version) != kProtocolVersion) {
    return error(
        "the node that asks speaks version {} of the protocol, and this one version {}; run one release on all nodes",
        printable(version), kProtocolVersion);
  }
  const std::string secret = cluster.metadata().copy().view->cluster.secret;
  const std::string_view shown = args.next();
  if (secret.empty() || shown.size() != secret.size() ||
      CRYPTO_memcmp(shown.data(), secret.data(), secret.size()) != 0) {
    return {"WRONGPASS", "this node is not of the same cluster"};
  }
  if (args.next() != cluster.id()) return error("another node now has that address");
  Login::begin_trusted(session);
  session.state.emplace<Peer>();
  session.is_peer = session.no_evict = true;
  reply.ok();
  return {};
}

// It cannot fail for a peer, since the requests behind it would then run as the user before.
Status peer_as(Session& session, Cluster& /*cluster*/, Peer& peer, Arguments& args, Reply& reply) {
  Login::of(session).act_as(args.next());
  peer.rules = args.next();
  peer.reviewed_users = 0;
  reply.set_resp3(args.next() == "3");
  const auto database = static_cast<size_t>(parse_integer(args.next()).value_or(0));
  peer.lacks_database = database >= session.config().databases;
  session.database_number = peer.lacks_database ? 0 : database;
  session.no_touch = args.next() == "1";
  const std::optional<SlotSet> slots = SlotSet::parse(args.next());
  peer.slots = slots ? std::make_shared<SlotSet>(*slots) : nullptr;
  peer.rerouted = {};
  reply.ok();
  return {};
}

Status peer_follow(Session& /*session*/, Cluster& /*cluster*/, Peer& peer, Arguments& args, Reply& reply) {
  peer.shard = static_cast<ShardId>(CELLAR_TRY(args.integer_of("shard", 1, UINT32_MAX)));
  peer.epoch = static_cast<uint64_t>(CELLAR_TRY(args.integer_of("epoch", 0)));
  reply.ok();
  return {};
}

Status peer_beat(Session& session, Cluster& cluster, Peer& /*peer*/, Arguments& args, Reply& reply) {
  session.output_class = OutputLimit::kReplica;  // which CLIENT PAUSE lets through
  const auto shard = static_cast<ShardId>(CELLAR_TRY(args.integer_of("shard", 1, UINT32_MAX)));
  const auto epoch = static_cast<uint64_t>(CELLAR_TRY(args.integer_of("epoch", 0)));
  const auto log_end = static_cast<Sequence>(CELLAR_TRY(args.integer_of("log end", 0)));
  const auto answer = cluster.membership().answer(shard, {epoch, log_end}, CELLAR_TRY(args.integer_of("revision", 0)));
  if (!answer) {
    cluster.suspect_view();
    return {kReroute, "this node does not follow that epoch"};
  }
  reply.bulk(fmt::format("{:d}{:d}", answer->is_intact, answer->is_fit));
  return {};
}

Status peer_publish(Session& session, Cluster& /*cluster*/, Peer& /*peer*/, Arguments& args, Reply& reply) {
  const Topic topic = args.next() == "1" ? Topic::kShardChannel : Topic::kChannel;
  const std::string_view channel = args.next();
  reply.integer(session.service<PubSub>().publish(channel, args.next(), topic));
  return {};
}

Status peer_state(Session& session, Cluster& cluster, Peer& /*peer*/, Arguments& /*args*/, Reply& reply) {
  const Engine& engine = session.engine();
  NodeState state{leads_with_lease(cluster, session), session.node().store().log_end(), 0, engine.memory(),
                  engine.max_memory};
  for (size_t number = 0; session.can_read() && number < engine.database_count(); ++number) {
    state.keys += BucketStats::of(engine.database(number)).rows;
  }
  reply.bulk(encode(state));
  return {};
}

Status peer_records(Session& /*session*/, Cluster& cluster, Peer& /*peer*/, Arguments& /*args*/, Reply& reply) {
  reply.bulk(encode(cluster.metadata().copy().view->entries));
  return {};
}

// Waits for what a change of a table has left to the background: its sweep, the moving of its rows, and its indexes.
class Settling {
 public:
  explicit Settling(std::string_view table) : name_(table) {}

  Result<bool> run_slice(Session& session, Reply& reply) {
    if (!session.service<Cluster>().placement()->is_leading)
      return Status(kReroute, "this node no longer leads its shard");
    Table* table = session.engine().find(name_);
    if (table != nullptr && (table->needs_sweep() || table->move() != nullptr)) return slice_must_wait();
    for (size_t i = 0; table != nullptr && i < table->indexes().size(); ++i) {
      const ColumnIndex& index = *table->indexes()[i];
      if (index.state == ColumnIndex::kBuilding) return slice_must_wait();
      if (index.state != ColumnIndex::kFailed) continue;
      reply.bulk(pack({index.column, value_too_long_to_index(written_name(index.column)).message()}));
      return true;
    }
    if (table != nullptr && table->schema().history_seconds > 0) {
      if (!secured_.valid()) secured_ = session.node().store().jobs().secure_history();
      CELLAR_TRY(outcome_of(secured_));
    }
    reply.bulk("");
    return true;
  }

 private:
  std::string name_;
  std::shared_future<Status> secured_;
};

// The routing has seen to it that the tables are as the latest records say, and the reply waits for the replicas.
Status peer_settle(Session& session, Cluster& /*cluster*/, Peer& /*peer*/, Arguments& args, Reply& reply) {
  const auto settling = std::make_shared<Settling>(args.next());
  return run_in_slices(session, reply, [settling](Session& own, Reply& to) { return settling->run_slice(own, to); });
}

template <typename Job>
Status check_by(Session& session, std::shared_ptr<Job> job, Reply& reply) {
  return run_in_slices(session, reply, [job](Session& own, Reply& to) -> Result<bool> {
    if (!CELLAR_TRY(job->run_slice(own.context()))) return false;
    to.ok();
    return true;
  });
}

// The words are those of a CTABLE ALTER; or else CINDEX, NUM or BYTES, a table and a column.
Status peer_check(Session& session, Cluster& /*cluster*/, Peer& /*peer*/, Arguments& args, Reply& reply) {
  const std::vector<std::string_view> words = unpack(args.next());
  if (words.size() < 3) return syntax_error();
  if (words[0] == "CINDEX") {
    return check_by(session, std::make_shared<IndexJob>(words[2], words.back(), words[1] == "NUM", JobMode::kOnlyCheck),
                    reply);
  }
  Arguments options(words, 3);
  const SchemaChange change = CELLAR_TRY(SchemaRequest::parse(options, false)).change;
  return check_by(session, std::make_shared<AlterJob>(words[2], change, JobMode::kOnlyCheck), reply);
}

Status peer_history(Session& session, Cluster& /*cluster*/, Peer& /*peer*/, Arguments& args, Reply& reply) {
  if (!session.engine().can_keep_history) return history_needs_log();
  reply.integer(session.node().store().history_under(args.next()));
  return {};
}

constexpr uint32_t kAtAnyTime = kFromPeer | kLoading | kStale | kAllowBusy;

constexpr CommandSpec kPeerCommands[] = {
    {"cpeer|hello", 5, kAtAnyTime, 0, kNoKeys, peer_hello, "version secret node", "For a peer: logs in."},
    {"cpeer|as", 8, kAtAnyTime, 0, kNoKeys, for_peers<peer_as>, "user rules protocol database notouch slots",
     "For a peer: says whose requests follow."},
    {"cpeer|follow", 4, kAtAnyTime, 0, kNoKeys, for_peers<peer_follow>, "shard epoch",
     "For a peer: says whose replica it is about to be."},
    {"cpeer|beat", 6, kAtAnyTime, 0, kNoKeys, for_peers<peer_beat>, "shard epoch next revision",
     "For a primary: renews its lease."},
    {"cpeer|publish", 5, kAtAnyTime, 0, kNoKeys, for_peers<peer_publish>, "sharded channel message",
     "For a peer: passes a message on."},
    {"cpeer|records", 2, kAtAnyTime, 0, kNoKeys, for_peers<peer_records>, "",
     "For a peer: returns this node's copy of the cluster's records."},
    {"cpeer|state", 2, kFromPeer | kLoading | kStale, 0, kNoKeys, for_peers<peer_state>, "",
     "For a peer: returns this node's role and size."},
    {"cpeer|settle", 3, kFromPeer, 0, kNoKeys, for_peers<peer_settle>, "table",
     "For a peer: waits until the tables are as their records say."},
    {"cpeer|check", 3, kFromPeer, 0, kNoKeys, for_peers<peer_check>, "words",
     "For a peer: checks a change of a table against this shard's rows."},
    {"cpeer|history", 3, kFromPeer, 0, kNoKeys, for_peers<peer_history>, "table",
     "For a peer: returns for how long history is kept under a name."},
};

}  // namespace
}  // namespace cluster

CommandSpecs peer_commands() { return cluster::kPeerCommands; }

}  // namespace cellar
