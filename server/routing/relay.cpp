#include "server/routing/relay.h"

namespace cellar::cluster {

Relay::Relay(Session& session, Kind kind, HashSlot slot, std::string_view requests, size_t count, GatherTraits traits)
    : Gather({}, {.writes = traits.writes, .is_long = true, .blocks = traits.blocks}),
      kind_(kind),
      slot_(slot),
      requests_(requests),
      count_(count),
      watch_(kind != kCommand ? std::exchange(ClusterClient::of(session).watch, std::nullopt) : std::nullopt),
      was_watching_(watch_.has_value()) {
  // If this fails, the EXEC that follows must not run unguarded.
  if (kind == kWatch) ClusterClient::of(session).watch = {slot};
  ask_for_items(1);
}

Relay::~Relay() {
  if (watch_) PeerLinks::give_back(watch_->link, true);
}

size_t Relay::write(const View& /*view*/, const Part& /*part*/, Reply& out) const {
  out.bytes().append(requests_);
  return count_;
}

// What was being watched may have changed unseen, so the transaction fails as if it had.
bool Relay::retries(Part& /*part*/, std::optional<HashSlot> named) {
  slot_ = named.value_or(slot_);
  if (watch_) PeerLinks::give_back(std::exchange(watch_, std::nullopt)->link, true);
  return !was_watching_;
}

std::weak_ptr<PeerLink> Relay::link_for(Session& session, const View& view, const NodeId& node) {
  if (kind_ == kCommand) return Gather::link_for(session, view, node);
  if (!watch_) watch_ = {slot_, Gather::link_for(session, view, node)};
  return watch_->link;
}

void Relay::release(const std::weak_ptr<PeerLink>& link) {
  if (kind_ == kCommand) Gather::release(link);
}

Result<Suspension::Progress> Relay::merge(Session& session, const Placement& /*placement*/, Reply& reply) {
  const Part& part = *parts()[0];
  if (part.fate != Delivery::kAnswered) {
    kind_ == kWatch ? reply.ok() : reply.null_array();
    return kDone;
  }
  reply.bytes().append(part.reply);
  if (kind_ == kWatch && !part.reply.starts_with('-'))
    ClusterClient::of(session).watch = std::exchange(watch_, std::nullopt);
  if (kind_ == kWatchedExec) PeerLinks::give_back(std::exchange(watch_, std::nullopt)->link);
  return kDone;
}

}  // namespace cellar::cluster
