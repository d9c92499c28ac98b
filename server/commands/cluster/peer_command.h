#pragma once

#include "server/cluster/peer.h"
#include "server/core/command.h"

namespace cellar::cluster {

// No ACL applies to CPEER, since a link may be acting for any user. Instead, each handler but HELLO's is wrapped in
// for_peers.
constexpr uint32_t kFromPeer = kNoAuth | kNoScript | kNoMulti | kSecret | kSkipMonitor | kSkipSlowlog;

using PeerHandler = Status (*)(Session& session, Cluster& cluster, Peer& peer, Arguments& args, Reply& reply);

template <PeerHandler kHandler>
Status for_peers(Session& session, Arguments& args, Reply& reply) {
  Peer& peer = *CELLAR_TRY(Peer::of(session));
  return kHandler(session, session.service<Cluster>(), peer, args, reply);
}

inline Result<SlotSet> take_slots(Arguments& args) {
  const std::optional<SlotSet> slots = SlotSet::parse(args.next());
  return slots ? Result<SlotSet>(*slots) : error("the slots are malformed");
}

}  // namespace cellar::cluster
