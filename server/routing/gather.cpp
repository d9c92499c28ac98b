#include "server/routing/gather.h"

#include <algorithm>
#include <map>

namespace cellar::cluster {

void Gather::Part::receive(size_t /*tag*/, const Delivery& delivery) {
  fate = delivery.fate;
  reply = delivery.text;
  if (session != nullptr) session->wake();
}

Gather::Gather(Arguments::List request, GatherTraits traits)
    : traits_(traits), copies_(request.begin(), request.end()), words_(copies_.begin(), copies_.end()) {
  if (!traits.blocks) time.emplace();
}

Gather::~Gather() {
  for (const auto& part : sent_) {
    part->session = nullptr;
    PeerLinks::give_back(part->link);
  }
}

void Gather::add(std::shared_ptr<Part> part) {
  parts_.clear();
  retry_ = {};
  unsent_.push_back(std::move(part));
}

void Gather::ask(const SlotSet& slots) {
  add(std::make_shared<Part>());
  unsent_.back()->slots = slots;
}

void Gather::ask_for_items(size_t count) {
  add(std::make_shared<Part>());
  unsent_.back()->kind = Part::kItems;
  for (size_t item = 0; item < count; ++item) unsent_.back()->items.push_back(item);
}

void Gather::ask_shard(ShardId shard) {
  add(std::make_shared<Part>());
  unsent_.back()->kind = Part::kShard;
  unsent_.back()->shard = shard;
}

size_t Gather::write(const View& /*view*/, const Part& /*part*/, Reply& out) const {
  write_request(words_, out);
  return 1;
}

HashSlot Gather::slot_of_item(const View& /*view*/, size_t item) const { return slot_of(words_[1 + item]); }

std::weak_ptr<PeerLink> Gather::link_for(Session& session, const View& view, const NodeId& node) {
  return PeerLinks::of(session.worker()).take(view, node);
}

Result<Suspension::Progress> Gather::resume(Session& session, Reply& reply) {
  const Placement& placement = *session.service<Cluster>().placement();
  for (;;) {
    if (!CELLAR_TRY(advance(session, placement))) return kWaiting;
    Result<Progress> progress = merge(session, placement, reply);
    if (!progress || unsent_.empty()) return progress;
  }
}

Result<bool> Gather::advance(Session& session, const Placement& placement) {
  for (size_t i = 0; i < sent_.size();) {
    if (!sent_[i]->fate) {
      ++i;
      continue;
    }
    const std::shared_ptr<Part> part = std::move(sent_[i]);
    sent_.erase(sent_.begin() + static_cast<ptrdiff_t>(i));
    release(std::exchange(part->link, {}));
    CELLAR_TRY(judge(session, *placement.view, *part));
    (part->fate ? parts_ : unsent_).push_back(part);
  }
  if (!unsent_.empty() && retry_.is_due(session)) {
    for (const auto& part : std::exchange(unsent_, {})) CELLAR_TRY(send(session, placement, *part));
  }
  return sent_.empty() && unsent_.empty();
}

// It clears the fate of a part that is to be asked again.
Status Gather::judge(Session& session, const View& view, Part& part) {
  if (part.fate == Delivery::kAnswered) {
    has_changed_any_ = traits_.writes;
    return part.reply.starts_with('-') && !takes_error(part) ? failure_of_reply(part.reply) : Status();
  }
  Cluster& cluster = session.service<Cluster>();
  cluster.suspect_view();
  std::string_view reason = part.reply;
  const std::optional<HashSlot> named = take_slot(reason);
  if (part.fate == Delivery::kUnknown && traits_.writes) return fate_is_unknown(reason);
  if (!retries(part, named)) return {};
  // A command may block for any time before it is sent on, and again afterwards.
  if (traits_.blocks && retry_.is_stale(cluster)) retry_ = {};
  if (retry_.note_failure(cluster, view, part.shard)) {
    part.fate.reset();
    return {};
  }
  Status down = shard_is_down(cluster, view, part.shard, error("{}", reason));
  if (!traits_.writes || (!has_changed_any_ && sent_.empty())) return down;
  return {kUncertain, fmt::format("only part of the write was made, since {}", down.message())};
}

Status Gather::send(Session& session, const Placement& placement, const Part& whole) {
  const View& view = *placement.view;
  std::map<ShardId, std::shared_ptr<Part>> shares;
  const auto share_of = [&](ShardId shard) -> Part& {
    std::shared_ptr<Part>& share = shares[shard];
    if (!share) share = std::make_shared<Part>();
    return *share;
  };
  for (const size_t item : whole.items) share_of(view.owner_of(slot_of_item(view, item))).items.push_back(item);
  for (const auto& [id, shard] : view.shards) {
    if (whole.kind == Part::kShard && id == whole.shard) share_of(id).slots = shard.slots;
    if (whole.kind == Part::kSlots && !(shard.slots & whole.slots).empty())
      share_of(id).slots = shard.slots & whole.slots;
  }
  // A write has nothing to do in a shard that is gone, and may have been made in the others.
  if (shares.empty() && !traits_.writes)
    return {"TRYAGAIN", fmt::format("shard {} has just been forgotten", whole.shard)};

  ClusterClient& client = ClusterClient::of(session);
  for (const auto& [shard, part] : shares) {
    part->kind = whole.kind;
    part->shard = shard;
    part->session = &session;
    sent_.push_back(part);
    Reply requests;
    const size_t count = write(view, *part, requests);
    if (traits_.is_long) part->link = link_for(session, view, view.shards.at(shard).primary);
    const std::shared_ptr<PeerLink> own = part->link.lock();
    if (traits_.is_long && !own) {
      part->receive(0, {Delivery::kTurnedBack, "its link has closed"});
      continue;
    }
    (own ? *own : PeerLinks::of(session.worker()).shared_to_primary(placement, shard))
        .send(whole.kind == Part::kItems ? client.context() : client.context_for(part->slots), requests.bytes().view(),
              count, part);
  }
  return {};
}

}  // namespace cellar::cluster
