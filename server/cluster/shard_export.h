#pragma once

#include <memory>
#include <optional>
#include <string>

#include "server/cluster/slot_snapshot.h"
#include "server/core/slots.h"

namespace cellar::cluster {

// A shard's part of a ClusterSnapshot. It belongs to the session of the peer that has asked for it.
class ShardExport {
 public:
  static constexpr auto kSlot = SessionSlot::kExport;

  enum Stage : uint8_t {
    kQueued,  // the store is busy with another snapshot
    kReady,
    kCutting,
    kCut,
  };

  // The table is empty for everything. A snapshot of the past needs no cut.
  ShardExport(Cluster& cluster, const SlotSet& slots, const std::string& table, const RangeSet& rows,
              std::optional<Timestamp> as_of);
  ShardExport(const ShardExport&) = delete;
  ShardExport& operator=(const ShardExport&) = delete;
  ~ShardExport();

  // Fails if the cut did not come while writes stood still and the slots were this shard's.
  Result<bool> has_reached(Stage stage) const;
  // Needs the exclusive lock. Writes go on at the cut, or after a time if that does not come.
  void freeze();
  void cut();
  SnapshotReader& snapshot() { return snapshot_; }

 private:
  struct Gate;

  static std::shared_ptr<TempSnapshotFile> start(const std::shared_ptr<Gate>& gate, const std::string& table,
                                                 const RangeSet& rows, std::optional<Timestamp> as_of);

  const std::shared_ptr<Gate> gate_;
  SnapshotReader snapshot_;
};

}  // namespace cellar::cluster
