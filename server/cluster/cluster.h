#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "cluster/metadata.h"
#include "cluster/node_file.h"
#include "database/writer.h"
#include "server/core/node.h"

namespace cellar::cluster {

class Controller;
class Membership;
class Mover;
class Operations;

// The code with which a node tells a peer that it has done nothing, and that the request belongs elsewhere or later.
// The message starts with the request's slot, if it has one.
constexpr std::string_view kReroute = "REROUTE";

// What a node goes by in routing and serving. It never changes; another takes its place under the exclusive lock.
struct Placement {
  // Null for a node that is in none.
  const ShardRecord* record() const { return view->shard(shard); }

  std::shared_ptr<const View> view;
  ShardId shard = 0;
  bool is_leading = false;  // and its tables are as the view says
  uint64_t serial = 0;      // counts placements
  SlotSet served;           // a leader's own slots, less those that it is handing over
};

// A server's part in a cluster: what its threads share, and their start and end. Thread-safe.
class Cluster {
 public:
  static constexpr auto kSlot = NodeSlot::kCluster;

  explicit Cluster(Node& node);
  ~Cluster();

  // Comes once the folder is locked. It fails if that belongs to another cluster, but not for want of etcd.
  Status start();
  // Hands the shard over, if this node leads it and another can.
  void step_down();
  // These come before the store is closed, and after.
  void stop();
  Status note_clean_stop();

  Node& node() const { return node_; }
  const NodeId& id() const { return id_; }
  Metadata& metadata() const { return *metadata_; }
  Membership& membership() const { return *membership_; }
  Operations& operations() const { return *operations_; }
  int64_t elapsed() const { return node_.time().elapsed(); }

  // The first needs the global lock, and is good while that is held.
  const std::shared_ptr<const Placement>& placement() const { return placement_; }
  std::shared_ptr<const Placement> latest() const;
  // Whether a request that arrived at that time may be served: see ShardAgent::lease_end().
  bool has_lease(int64_t arrival) const { return arrival < lease_end.load(std::memory_order_acquire); }
  // Whether the placement shows every change that was made before that time. If not, it soon will, or this will fail.
  Result<bool> is_fresh(int64_t time) const;
  // Waits, briefly at most, until the placement shows all that this node has read.
  void wait_until_installed(const std::stop_token& stop) const;
  // Has the records read again soon, since a peer goes by others.
  void suspect_view();
  // Whether a command that began while this node served any of those slots is still running.
  bool is_reading(const SlotSet& slots);

  // The rest of the functions need the exclusive lock.
  void install(std::shared_ptr<const View> view, ShardId shard, bool is_leading);
  // Stops serving a move's slots, until a view shows that it has ended.
  void hold_slots_of(uint64_t move);

  // Waits until this shard's replicas have all that the writer has logged. It fails once the epoch has ended.
  Status wait_until_confirmed(Writer& writer, uint64_t epoch, const std::stop_token& stop) const;

  // Changes the node's file, and writes it.
  Status update_file(FunctionRef<void(NodeFile&)> change);
  NodeFile file() const;

  std::atomic<int64_t> lease_end = 0;
  std::atomic<int64_t> installed_read_at = INT64_MIN / 2;  // as Metadata::Copy::read_at, for the placement
  // Writes are turned back until this time, so that all shards can cut their snapshots at one instant.
  std::atomic<int64_t> frozen_until = 0;
  // A flush would take the rows that a move has brought. So it fails the move, or waits for one that has sent all.
  std::atomic<uint64_t> flushes = 0;
  std::atomic<uint64_t> sealed_move = 0;
  std::atomic<uint64_t> imported_move = 0;  // the last that has begun to bring rows here
  // Called under the exclusive lock once the placement has changed.
  std::function<void(const Placement&)> on_install;

 private:
  Node& node_;
  NodeId id_;
  std::unique_ptr<Metadata> metadata_;
  uint64_t held_move_ = 0;
  std::atomic<int64_t> suspected_at_ = 0;
  std::shared_ptr<const Placement> placement_;  // it changes under the exclusive lock and mutex_

  mutable Mutex mutex_;
  std::vector<std::weak_ptr<const Placement>> retired_ GUARDED_BY(mutex_);
  mutable Mutex file_mutex_;
  NodeFile file_ GUARDED_BY(file_mutex_);

  std::unique_ptr<Operations> operations_;
  std::unique_ptr<Membership> membership_;
  std::unique_ptr<Mover> mover_;
  std::unique_ptr<Controller> controller_;
};

// Fails if the folder is a cluster node's, whose rows are only part of the data.
Status check_is_lone(const Folder& folder);

// Returns false, perhaps early, once a stop has been asked for.
bool sleep_unless_stopped(const std::stop_token& stop, int64_t milliseconds);

}  // namespace cellar::cluster
