#pragma once

#include <memory>
#include <optional>
#include <string>

#include "server/cluster/operations.h"
#include "server/routing/forwards.h"

namespace cellar::cluster {

// What a cluster's node keeps for each session.
class ClusterClient {
 public:
  static constexpr auto kSlot = SessionSlot::kClusterClient;

  static ClusterClient& of(Session& session) {
    ClusterClient* client = session.state.find<ClusterClient>();
    return client != nullptr ? *client : session.state.emplace<ClusterClient>(session);
  }

  explicit ClusterClient(Session& session);
  ClusterClient(const ClusterClient&) = delete;
  ClusterClient& operator=(const ClusterClient&) = delete;
  ~ClusterClient();

  // The CPEER AS request after which a peer runs requests as this session would. The second is for a shard's part of
  // one.
  const std::string& context();
  std::string context_for(const SlotSet& slots);

  void stop_watching();

  const bool is_on_cluster_port;
  bool reads_replica = false;  // READONLY
  const std::shared_ptr<Forwards> forwards;
  // What its postponed write is waiting for.
  std::shared_ptr<Operations::Running> definition;

  // Its WATCH is on a link of its own, which its EXEC must use too.
  struct Watch {
    HashSlot slot;
    std::weak_ptr<PeerLink> link = {};  // once it has expired, the watch counts as broken
  };
  std::optional<Watch> watch;

  // The slot of the command that is running here or blocked. A script that names none takes that of its first row or
  // key.
  std::optional<HashSlot> slot;
  bool may_take_slot = false;
  bool is_misplaced = false;  // it has taken one that this node does not serve

 private:
  std::string encode_context(std::string_view slots);

  Session& session_;
  std::string context_;
  std::string digest_;
  std::tuple<uint64_t, std::string, bool, size_t, bool> context_of_;
};

}  // namespace cellar::cluster
