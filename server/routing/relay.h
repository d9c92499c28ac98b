#pragma once

#include <string>

#include "server/routing/gather.h"

namespace cellar::cluster {

// A command on one slot that its owner answers as it is, over a link that no other client shares: one that may block or
// take long, a script whose slot is not known yet, a WATCH, or the EXEC that follows one.
class Relay final : public Gather {
 public:
  enum Kind : uint8_t { kCommand, kWatch, kWatchedExec };

  // `requests` are encoded, and the last of them gives the reply.
  Relay(Session& session, Kind kind, HashSlot slot, std::string_view requests, size_t count, GatherTraits traits);
  ~Relay() override;

 private:
  size_t write(const View& view, const Part& part, Reply& out) const override;
  HashSlot slot_of_item(const View& /*view*/, size_t /*item*/) const override { return slot_; }
  bool takes_error(const Part& /*part*/) const override { return true; }
  bool retries(Part& part, std::optional<HashSlot> named) override;
  std::weak_ptr<PeerLink> link_for(Session& session, const View& view, const NodeId& node) override;
  void release(const std::weak_ptr<PeerLink>& link) override;
  Result<Progress> merge(Session& session, const Placement& placement, Reply& reply) override;

  const Kind kind_;
  HashSlot slot_;
  const std::string requests_;
  const size_t count_;
  // It has the session's watch while it runs.
  std::optional<ClusterClient::Watch> watch_;
  const bool was_watching_;
};

}  // namespace cellar::cluster
