#pragma once

#include <future>

#include "database/snapshot_scheduler.h"
#include "persistence/files/temp_snapshot_file.h"

namespace cellar {

// A store's part in replication: whether it makes its own changes or applies a primary's, where it is in their
// history, and the snapshots that a full sync sends and receives. A replica's log repeats its primary's, number for
// number, so a Position means the same in both. Thread-safe.
class Role {
 public:
  Role(Storage& storage, SnapshotScheduler& scheduler) : storage_(storage), scheduler_(scheduler) {}

  // These three need the exclusive lock. After follow(), which may also come before the store is loaded, the data
  // changes only by Writer::apply_replicated() and replace(). lead() ends that, and begins a history.
  void follow();
  void lead();
  // Starts the backlog, which then lasts until it has had no reader for StoreSettings::backlog_seconds.
  void share();

  // These need the global lock.
  Position position() const { return {storage_.checkpointer.lineage().current(), storage_.wal.next()}; }
  // Whether the backlog has every entry from that position on, so that a replica can resume there.
  bool can_resume(const Position& from) const;
  // Whether this store's data is, or since its start has been, a version of what that history describes.
  bool is_related_to(const HistoryId& history) const { return storage_.checkpointer.has_held(origin_of(history)); }
  // Whether replicas may be following entries that this store makes itself.
  bool has_audience() const { return storage_.checkpointer.is_streaming() && !is_replica(); }

  // These never wait.
  bool is_replica() const { return is_replica_.load(std::memory_order_relaxed); }
  Backlog& backlog() { return storage_.wal.backlog(); }
  // A snapshot whose cut is after this call, which is written in the background.
  std::shared_ptr<TempSnapshotFile> export_snapshot();
  // Closing a large file is slow, so this does it in the background.
  void discard(std::shared_ptr<TempSnapshotFile> file);

  Result<std::shared_ptr<TempSnapshotFile>> create_temp_snapshot() const;
  // Puts another store's snapshot in the place of all the data, and then of the files. Nothing changes unless it is
  // whole and `is_wanted`, which is asked under the exclusive lock. After a later failure the store stays loading.
  std::future<Status> replace(std::shared_ptr<TempSnapshotFile> snapshot, std::function<bool()> is_wanted);

 private:
  friend class Store;

  // Needs the exclusive lock.
  void start_own_history();
  // These run on the scheduler's thread.
  void stop_sharing_if_idle();
  bool is_backlog_idle();
  Status replace_now(const std::shared_ptr<TempSnapshotFile>& snapshot, FunctionRef<bool()> is_wanted);

  Storage& storage_;
  SnapshotScheduler& scheduler_;
  std::atomic<bool> is_replica_ = false;
  std::atomic<int64_t> last_reader_ = 0;  // elapsed time
};

}  // namespace cellar
