#pragma once

#include <map>
#include <memory>
#include <stop_token>

#include "cluster/portable.h"
#include "server/cluster/peer_call.h"

namespace cellar::cluster {

// Sends rows to the shards that own them, also while slots move. It is for an Operation's thread. After a failure some
// of the rows have arrived.
class RowSender {
 public:
  RowSender(Cluster& cluster, std::stop_token stop) : cluster_(cluster), stop_(std::move(stop)) {}

  // Takes a record of a snapshot.
  Status add(RowExporter& exporter, std::string_view record);
  // Returns once all that has been added is on the shards' replicas in sync.
  Status flush();

 private:
  Status send(const View& view, ShardId shard, const Parcel& parcel);

  Cluster& cluster_;
  std::stop_token stop_;
  Buffer unsent_;  // each a slot and a portable record
  std::map<NodeId, std::unique_ptr<PeerCall>> peers_;
};

}  // namespace cellar::cluster
