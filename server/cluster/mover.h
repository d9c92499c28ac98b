#pragma once

#include <optional>
#include <thread>

#include "server/cluster/cluster.h"

namespace cellar::cluster {

// The thread on which a primary sends away the slots that a move takes from its shard, and removes the rows of slots
// that it does not own.
class Mover {
 public:
  explicit Mover(Cluster& cluster);

 private:
  void run(const std::stop_token& stop);
  void move(Writer& writer, uint64_t id, const std::stop_token& stop);
  Status purge(Writer& writer, ShardId shard, const ShardRecord& record, const std::stop_token& stop);

  Cluster& cluster_;
  SlotSet stale_;
  int64_t stale_since_ = 0;
  std::jthread thread_;
};

}  // namespace cellar::cluster
