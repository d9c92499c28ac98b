#pragma once

#include <memory>

#include "persistence/files/history.h"
#include "server/core/node.h"
#include "server/core/slots.h"
#include "server/pubsub/pubsub.h"
#include "server/replication/failover.h"
#include "server/replication/local_writes.h"
#include "server/replication/replica_client.h"
#include "server/replication/replicas.h"
#include "server/replication/sync_monitor.h"

namespace cellar {

class Session;

// What Redis calls a replication offset: here, the number of the last entry before `next`.
inline int64_t offset_of(Sequence next) { return std::max<int64_t>(static_cast<int64_t>(next) - 1, 0); }

// A server's role, the link to its primary if it has one, and its own replicas. The role changes only under the
// exclusive lock.
class Replication {
 public:
  static constexpr auto kSlot = NodeSlot::kReplication;

  Replication(Node& node, ReplicaClient::FollowRedis follow_redis)
      : name(node.run_id()), node_(node), follow_redis_(follow_redis), replicas_(node), sync_(node) {}

  // Takes the role that the settings give, before the store is loaded.
  void start();
  // Waits, for a limited time, until the replicas have all that has been written. No lock may be held.
  void let_replicas_catch_up();
  // Before the store is closed.
  void stop();

  // Follows `primary`, or becomes one if that is not set. Needs the exclusive lock.
  // Naming the present role again overrides its safeguards: a primary stops waiting for replicas that are silent, and
  // a replica whose link is down accepts whatever data its primary has.
  Status change_primary(const Address& primary);
  // The same without its checks. One that does not lead and has no primary stands by: it changes nothing.
  void take_role(bool leads, const Address& primary);

  // How a replica makes itself known to its primary. A cluster sets both before start().
  std::string name;
  std::function<Status(Link&, const Config&)> log_in = [](Link& link, const Config& config) {
    return link.log_in(config);
  };
  bool is_replica() const { return node_.store().role().is_replica(); }
  // These three need the global lock.
  Position position() const;
  // The replication id and the offset that INFO and ROLE give. A Redis's replica gives Redis's, to compare with those.
  struct ShownPosition {
    std::string id;
    int64_t offset;
  };
  ShownPosition shown_position() const;
  // Counts changes of role.
  uint64_t term() const { return term_; }

  // For replica-read-only no, before a write is admitted. It does nothing unless the exclusive lock is held.
  void allow_local_write(Session& session);
  LocalWrites& local_writes() { return local_writes_; }
  // Fails with MASTERDOWN on a replica whose link is down.
  Status check_fresh() const;

  // Fails with NOREPLICAS.
  Status admit_write(const Config& config) const {
    return config.min_replicas > 0 || sync_.refuses_writes() ? check_write(config) : Status();
  }
  // Whether a write should wait a moment to learn if it is admitted.
  bool is_in_doubt(const Config& config) const { return sync_.is_in_doubt() && heeds_doubt(config); }
  // Fails if this server cannot store writes and a replica could take over without loss, so that Sentinel arranges it.
  Status check_fit_to_lead() const;
  // Passes a published message on to the replicas, after the record of the command or transaction that sent it.
  void relay(Session& session, Topic topic, std::string_view channel, std::string_view message) const;

  Replicas& replicas() { return replicas_; }
  SyncMonitor& sync() { return sync_; }
  // The first needs the exclusive lock, and the second the global lock.
  Failover& failover();
  Failover::State failover_state() const { return failover_ ? failover_->state() : Failover::kNone; }
  // For a replica, under the global lock.
  ReplicaClient& replica_client() const { return *replica_client_; }

 private:
  [[gnu::noinline]] Status check_write(const Config& config) const;
  bool heeds_doubt(const Config& config) const;
  void follow();

  Node& node_;
  const ReplicaClient::FollowRedis follow_redis_;
  uint64_t term_ = 0;
  LocalWrites local_writes_;
  Replicas replicas_;
  SyncMonitor sync_;
  std::unique_ptr<ReplicaClient> replica_client_;  // from the first time that it is a replica
  std::unique_ptr<Failover> failover_;             // from the first FAILOVER
};

}  // namespace cellar
