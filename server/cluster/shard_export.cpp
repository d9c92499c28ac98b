#include "server/cluster/shard_export.h"

namespace cellar::cluster {

// Holds the store's thread just before its cut.
struct ShardExport::Gate {
  Gate(Cluster& owner, const SlotSet& wanted) : cluster(owner), slots(wanted) {}

  Status wait() {
    // Other shards may have long snapshots of their own to finish first.
    constexpr auto kLongestWait = std::chrono::minutes(10);
    const ScopedLock lock(mutex);
    stage = kReady;
    opened.wait_for(mutex, kLongestWait, [&]() REQUIRES(mutex) { return stage == kCutting || !failure; });
    if (stage != kCutting && failure) failure = error("the other shards took too long to get ready");
    return failure;
  }

  // Under the exclusive lock, at the cut.
  void note_cut() {
    const ScopedLock lock(mutex);
    if (std::exchange(stage, kCut) == kCut) return;
    const int64_t now = cluster.elapsed();
    if (now >= frozen_until || !cluster.has_lease(now) || !cluster.placement()->served.includes(slots)) {
      failure = {kReroute, "it could not cut its snapshot in time"};
    }
    thaw();
  }

  void thaw() REQUIRES(mutex) {
    int64_t own = std::exchange(frozen_until, 0);
    cluster.frozen_until.compare_exchange_strong(own, 0);
  }

  Cluster& cluster;
  const SlotSet slots;
  std::weak_ptr<TempSnapshotFile> file;  // for the session's thread
  Mutex mutex;
  ConditionVariable opened;
  Stage stage GUARDED_BY(mutex) = kQueued;
  Status failure GUARDED_BY(mutex);
  int64_t frozen_until GUARDED_BY(mutex) = 0;
};

ShardExport::ShardExport(Cluster& cluster, const SlotSet& slots, const std::string& table, const RangeSet& rows,
                         std::optional<Timestamp> as_of)
    : gate_(std::make_shared<Gate>(cluster, slots)),
      snapshot_(cluster.node().store(), start(gate_, table, rows, as_of)) {}

std::shared_ptr<TempSnapshotFile> ShardExport::start(const std::shared_ptr<Gate>& gate, const std::string& table,
                                                     const RangeSet& rows, std::optional<Timestamp> as_of) {
  Store& store = gate->cluster.node().store();
  SnapshotFilter filter = slots_filter(gate->slots, table, rows);
  if (as_of) {
    const ScopedLock lock(gate->mutex);
    gate->stage = kCut;
    return store.jobs().dump_past(table, *as_of, std::move(filter));
  }
  filter.wait_for_cut = [gate] { return gate->wait(); };
  filter.wants_table = [gate, wants = filter.wants_table](const Table& each) {
    gate->note_cut();
    return wants(each);
  };
  auto file = store.role().export_snapshot(std::move(filter));
  gate->file = file;
  return file;
}

ShardExport::~ShardExport() {
  const ScopedLock lock(gate_->mutex);
  gate_->failure = error("the snapshot was called off");
  gate_->thaw();
  gate_->opened.notify_one();
}

Result<bool> ShardExport::has_reached(Stage stage) const {
  const std::shared_ptr<TempSnapshotFile> file = gate_->file.lock();
  if (const std::optional<Status> outcome = file ? file->outcome() : std::nullopt) CELLAR_TRY(*outcome);
  const ScopedLock lock(gate_->mutex);
  CELLAR_TRY(gate_->failure);
  return gate_->stage >= stage;
}

void ShardExport::freeze() {
  constexpr int64_t kLongestFreeze = kMicrosPerSecond;
  const ScopedLock lock(gate_->mutex);
  gate_->cluster.frozen_until = gate_->frozen_until = gate_->cluster.elapsed() + kLongestFreeze;
}

void ShardExport::cut() {
  const ScopedLock lock(gate_->mutex);
  if (gate_->stage == kReady) gate_->stage = kCutting;
  gate_->opened.notify_one();
}

}  // namespace cellar::cluster
