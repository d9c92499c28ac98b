#pragma once

#include <memory>

#include "server/cluster/cluster.h"
#include "server/core/routing.h"

namespace cellar::cluster {

// The one check that comes before any command on a cluster's node.
//
// A request for a slot that the node serves runs at once. Any other is forwarded, even to the node itself, so all
// waiting for a shard is done by the node that has the client. A peer never forwards and never waits: it runs a request
// or turns it back.
std::unique_ptr<Routing> make_router(Cluster& cluster);

}  // namespace cellar::cluster
