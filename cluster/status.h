#pragma once

#include <map>
#include <string>

#include "cluster/view.h"

namespace cellar::cluster {

// What a node says of itself when it is asked.
struct NodeState {
  bool is_leading = false;
  Sequence log_end = 0;
  size_t keys = 0;
  size_t used_memory = 0;
  size_t max_memory = 0;
};

// The JSON of CLUSTER STATUS, as docs/cluster.md describes it. `states` has the nodes that answered, and `etcd` is the
// outcome of the last call to etcd.
std::string status_json(std::string_view name, const View& view, const std::map<NodeId, NodeState>& states,
                        const Status& etcd);

}  // namespace cellar::cluster
