#pragma once

#include <map>
#include <memory>
#include <string>
#include <thread>

#include "server/cluster/cluster.h"
#include "server/cluster/operations.h"

namespace cellar::cluster {

// The thread that registers a node and says that it is alive. On the longest-standing node that is, it also takes the
// cluster's next step: it starts moves, replaces lost replicas, and finishes changes whose node has died. Each step is
// a swap on the records that it was planned from, so it does no harm if two nodes take themselves for that one.
class Controller {
 public:
  explicit Controller(Cluster& cluster);

 private:
  void run(const std::stop_token& stop);
  Status register_node(const View& view);
  Result<std::string> own_host() const;
  bool has_own_data() const;
  bool is_in_charge(const View& view) const;
  Members lost_nodes(const View& view);
  void finish_changes(const View& view);

  Cluster& cluster_;
  std::string registered_with_;  // the cluster's id
  std::map<NodeId, int64_t> away_since_;
  std::map<std::string, int64_t> pending_since_;  // by TableRecord::pending
  std::shared_ptr<Operations::Running> finishing_;
  std::jthread thread_;
};

}  // namespace cellar::cluster
