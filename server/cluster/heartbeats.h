#pragma once

#include <uv.h>

#include <atomic>
#include <map>
#include <memory>
#include <thread>

#include "server/cluster/cluster.h"

namespace cellar::cluster {

// The thread on which a primary tells its shard's other members that it is there, and gets its lease from them. It
// needs no event loop of the server's and no global lock, so neither a long command nor a script can stop it.
class Heartbeats {
 public:
  struct Round {
    std::shared_ptr<const View> view;
    ShardId shard;
  };

  explicit Heartbeats(Cluster& cluster);
  Heartbeats(const Heartbeats&) = delete;
  Heartbeats& operator=(const Heartbeats&) = delete;
  ~Heartbeats();

 private:
  struct Member;

  void tick();
  void beat(const Round& round, const NodeId& id, Member& member);

  Cluster& cluster_;
  uv_loop_t loop_ = {};
  uv_timer_t timer_ = {};
  std::map<NodeId, std::unique_ptr<Member>> members_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace cellar::cluster
