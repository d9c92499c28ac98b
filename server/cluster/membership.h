#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <thread>

#include "cluster/shard_agent.h"
#include "server/cluster/cluster.h"
#include "server/cluster/heartbeats.h"
#include "server/replication/link.h"

namespace cellar::cluster {

// Runs a node's ShardAgent. Its thread reports what happens, carries out the plans, and puts each new view into effect.
// Thread-safe.
class Membership {
 public:
  explicit Membership(Cluster& cluster);
  ~Membership();

  void start();
  void stop();
  // Has it look at once.
  void ring();
  // Whether the store has loaded, and the node's file tells of this run.
  bool has_begun() const { return has_begun_; }
  // Waits, for a limited time, while the shard is handed over.
  void step_down();

  // The next four wait for no lock that is held for long, so that a long script causes no failover.
  std::optional<Heartbeats::Round> next_beats() const;
  void hear(const NodeId& member, uint64_t epoch, int64_t sent_at, ShardAgent::Answer answer);
  std::optional<ShardAgent::Answer> answer(ShardId shard, ShardAgent::Beat beat, Revision revision);
  // Whether this is a replica in sync that has lately heard that its placement is its primary's. The slots that it
  // gives this shard then have all their rows.
  bool may_serve_stale_reads() const { return cluster_.elapsed() < stale_reads_until_; }

 private:
  // What the replication is set to.
  struct Role {
    bool operator==(const Role&) const = default;

    bool leads = false;
    uint64_t epoch = 0;
    Address primary;
  };

  void run(const std::stop_token& stop);
  Status begin();
  // Returns the milliseconds until the next.
  Result<int64_t> step(Writer& writer);
  ShardId own_shard(const View& view) const;
  Status keep(const std::shared_ptr<const View>& view, ShardId shard, bool is_intact);
  Status empty_store();
  ShardAgent::Plan decide(const Metadata::Copy& copy, ShardId shard, bool is_loaded);
  void watch_for_stall(const ShardAgent::Plan& plan, const Members& caught_up, int64_t now) REQUIRES(mutex_);
  void publish_lease() REQUIRES(mutex_);
  Status put_into_effect(Writer& writer, const std::shared_ptr<const View>& view, ShardId shard, ShardAgent::Role role);
  Status introduce(Link& link) const;

  Cluster& cluster_;
  Node& node_;
  std::atomic<bool> has_begun_ = false;
  std::atomic<bool> is_stopping_ = false;
  std::atomic<int64_t> stale_reads_until_ = 0;

  mutable Mutex mutex_;
  ConditionVariable bell_;
  bool is_rung_ GUARDED_BY(mutex_) = false;
  std::optional<ShardAgent> agent_ GUARDED_BY(mutex_);
  std::shared_ptr<const View> seen_ GUARDED_BY(mutex_);  // by the agent
  ShardId shard_ GUARDED_BY(mutex_) = 0;
  std::optional<int64_t> stalled_since_ GUARDED_BY(mutex_);
  bool is_stalled_ GUARDED_BY(mutex_) = false;

  // These are the thread's own.
  Role role_;
  Members waited_for_;
  bool is_alone_ = false;
  Revision emptied_for_ = 0;
  std::pair<Revision, size_t> applied_catalog_ = {-1, 0};
  std::shared_ptr<const View> kept_;  // in the node's file
  bool kept_intact_ = false;
  int64_t kept_at_ = 0;

  std::unique_ptr<Heartbeats> heartbeats_;
  std::jthread thread_;
};

}  // namespace cellar::cluster
