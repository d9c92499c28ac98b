#pragma once

#include <memory>
#include <optional>
#include <string>

#include "server/acl/user.h"
#include "server/cluster/cluster.h"
#include "server/core/session.h"

namespace cellar::cluster {

// What a node knows of a connection from another, which has shown the cluster's secret.
struct Peer {
  static constexpr auto kSlot = SessionSlot::kPeer;

  // Fails for any other session.
  static Result<Peer*> of(const Session& session) {
    if (Peer* peer = session.state.find<Peer>()) return peer;
    return Status("NOPERM", "only another node of the cluster may send this");
  }

  // Brings the next two up to date with this node's users, which may change while the link acts for one.
  void review_user(Session& session);

  Status refusal;  // of all requests, if their user or their database is not known here
  bool has_same_rules = true;
  uint64_t reviewed_users = 0;  // Users::version()

  // CPEER AS sets these four, for the requests that follow it.
  std::optional<std::string> rules;  // the user's digest_of_rules() at the peer
  bool lacks_database = false;
  std::shared_ptr<const SlotSet> slots;  // for a shard's part of a command on many
  // The slots for which one has been turned back. Later ones are too, so that they cannot overtake it.
  SlotSet rerouted;

  // For a replica: whose primary it takes this node for.
  ShardId shard = 0;
  uint64_t epoch = 0;
  // For a move's source.
  uint64_t move = 0;
  uint64_t flushes = 0;  // Cluster::flushes when that began
};

// The same on two nodes where the user is permitted the same.
std::string digest_of_rules(const User& user);

inline Result<Cluster*> cluster_of(const Session& session) {
  if (session.node().routing() == nullptr) return error("This instance has cluster support disabled");
  return &session.service<Cluster>();
}

// Needs the global lock.
inline bool leads_with_lease(const Cluster& cluster, const Session& session) {
  return cluster.placement()->is_leading &&
         cluster.has_lease(static_cast<int64_t>(session.transport().last_active.get()));
}

}  // namespace cellar::cluster
