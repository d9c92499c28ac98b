#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "server/cluster/cluster.h"
#include "server/replication/link.h"

namespace cellar::cluster {

// For how long a request waits for its shard to have a primary. A failover takes about a third of that.
constexpr int64_t kLongestOutage = 10 * kMicrosPerSecond;

OutboundClient::Options peer_options(const Config& config, const NodeRecord& node);

// Why requests for the shard get nowhere, as users are told. `cause` is the last try's failure.
Status shard_is_down(const Cluster& cluster, const View& view, ShardId shard, const Status& cause);
// Whether it is worth trying again, after tries that have failed since that time.
bool may_come_back(const Cluster& cluster, const View& view, ShardId shard, int64_t failing_since);

// Several strings as one argument, and back.
std::string pack(const std::vector<std::string_view>& words);
std::vector<std::string_view> unpack(std::string_view packed);

// A connection to another node, or to this one, for a background thread that waits for each answer.
class PeerCall {
 public:
  // With a shard, it goes to that shard's primary, and a wait ends once the node has been replaced as that.
  PeerCall(Cluster& cluster, std::stop_token stop, NodeId node, ShardId shard = 0)
      : cluster_(cluster), stop_(std::move(stop)), node_(std::move(node)), shard_(shard) {}

  // An error reply is a failure with its code. If the request was certainly not sent, the code is kReroute; and if the
  // connection broke afterwards, it is kUncertain.
  Result<std::string> call(Link::Request request);

 private:
  Status connect();
  Result<std::string> await(int64_t most_micros);

  Cluster& cluster_;
  std::stop_token stop_;
  NodeId node_;
  ShardId shard_;
  std::unique_ptr<Link> link_;
};

// Makes a request that may be repeated of a shard's primary, through failovers, for a limited time.
Result<std::string> call_shard(Cluster& cluster, const std::stop_token& stop, ShardId shard, Link::Request request);

}  // namespace cellar::cluster
