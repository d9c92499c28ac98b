#include "server/cluster/row_sender.h"

#include "server/cluster/slot_snapshot.h"

namespace cellar::cluster {

Status RowSender::add(RowExporter& exporter, std::string_view record) {
  CELLAR_TRY(exporter.split(record, SlotSet::all(), [&](HashSlot slot, std::string_view portable) {
    unsent_.put_fixed(slot);
    unsent_.put_string(portable);
    return Status();
  }));
  return unsent_.size() >= Parcel::kUsualBytes ? flush() : Status();
}

Status RowSender::send(const View& view, ShardId shard, const Parcel& parcel) {
  const ShardRecord& record = view.shards.at(shard);
  std::unique_ptr<PeerCall>& peer = peers_[record.primary];
  if (!peer) peer = std::make_unique<PeerCall>(cluster_, stop_, record.primary, shard);
  return send_to(*peer, parcel, view, 0, record.slots, *cluster_.node().config());
}

Status RowSender::flush() {
  constexpr int64_t kRetryMillis = 5;
  for (const int64_t started = cluster_.elapsed(); !unsent_.empty();) {
    const std::shared_ptr<const View> view = cluster_.metadata().copy().view;
    const auto for_each_unsent = [&](auto visit) {
      for (ByteReader in(unsent_.view()); !in.done();) {
        const auto slot = in.fixed<HashSlot>();
        visit(slot, in.string());
      }
    };
    std::map<ShardId, Parcel> parcels;
    for_each_unsent([&](HashSlot slot, std::string_view record) { parcels[view->owner_of(slot)].add(record); });

    std::set<ShardId> refusing;
    for (const auto& [shard, parcel] : parcels) {
      const Status sent = send(*view, shard, parcel);
      if (sent.code() == kUncertain) return shard_is_down(cluster_, *view, shard, sent);
      if (sent.code() != kReroute && sent.code() != "BUSY") CELLAR_TRY(sent);
      if (sent) continue;
      if (!may_come_back(cluster_, *view, shard, started)) return shard_is_down(cluster_, *view, shard, sent);
      refusing.insert(shard);
    }
    Buffer left;
    for_each_unsent([&](HashSlot slot, std::string_view record) {
      if (!refusing.contains(view->owner_of(slot))) return;
      left.put_fixed(slot);
      left.put_string(record);
    });
    unsent_ = std::move(left);
    if (!unsent_.empty() && !sleep_unless_stopped(stop_, kRetryMillis)) return error("this node is stopping");
  }
  return {};
}

}  // namespace cellar::cluster
