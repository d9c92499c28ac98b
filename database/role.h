#pragma once

#include <future>

#include "database/snapshot_scheduler.h"
#include "persistence/files/temp_snapshot_file.h"

namespace cellar {

// Data that is to take the place of all of a store's. Its functions run on the store's own thread, holding no lock.
class Replacement {
 public:
  // Takes the bytes that are done and the bytes in all. Its failure must end the work.
  using Progress = FunctionRef<Status(uint64_t, uint64_t)>;

  virtual ~Replacement() = default;
  // Comes while the old data is still served, so that a fault costs nothing.
  virtual Status check(FunctionRef<Status()> go_on) = 0;
  // Empties and fills the engine, and returns the position that the new data has.
  virtual Result<Position> load(Progress progress) = 0;
};

// A store's part in replication: whether it makes its own changes or applies a primary's, where it is in their
// history, and the snapshots that a full sync sends and receives. A replica's log repeats its primary's, number for
// number, so a Position means the same in both. Thread-safe.
class Role {
 public:
  Role(Storage& storage, SnapshotScheduler& scheduler) : storage_(storage), scheduler_(scheduler) {}

  // These four need the exclusive lock. After follow(), which may also come before the store is loaded, the data
  // changes only by a primary's Writer and replace(). lead() ends that, and begins a history.
  void follow();
  void lead();
  // Starts the backlog, which then lasts until it has had no reader for StoreSettings::backlog_seconds.
  void share();
  // For a replica that is about to make entries of its own, as a Redis's does.
  void start_own_history();

  // So does this. It lets users write on a replica, until that changes its primary or its data. With `diverges`, its
  // log stops repeating the primary's number for number, and starts a history of its own that has the changes of both.
  void allow_local_writes(bool diverges);
  void refuse_local_writes() { takes_local_writes_ = false; }
  bool refuses_writes() const { return is_replica() && !takes_local_writes_.load(std::memory_order_relaxed); }

  // These need the global lock.
  // Where a replica is in its primary's history. That is position(), unless it has diverged.
  Position followed_position() const { return diverged_ ? Position{*diverged_, followed_next_} : position(); }
  Position position() const { return {storage_.checkpointer.lineage().current(), storage_.wal.next()}; }
  // Whether the backlog has every entry from that position on, so that a replica can resume there.
  bool can_resume(const Position& from) const;
  // Whether this store's data is, or since its start has been, a version of what that history describes.
  bool is_related_to(const HistoryId& history) const { return storage_.checkpointer.has_held(origin_of(history)); }

  // These never wait.
  bool is_replica() const { return is_replica_.load(std::memory_order_relaxed); }
  Backlog& backlog() { return storage_.wal.backlog(); }
  // A snapshot whose cut is after this call, which is written in the background: in Cellar's format, or by `write`.
  using WriteSnapshot = std::function<Status(SnapshotIterator&, const FileHeader&, File&, FunctionRef<Status()> go_on)>;
  std::shared_ptr<TempSnapshotFile> export_snapshot(SnapshotFilter filter = {});
  std::shared_ptr<TempSnapshotFile> export_snapshot(SnapshotFilter filter, WriteSnapshot write);
  // Closing a large file is slow, so this does it in the background.
  void discard(std::shared_ptr<TempSnapshotFile> file);

  Result<std::shared_ptr<TempSnapshotFile>> create_temp_snapshot() const;
  // Another store's snapshot, for replace().
  std::shared_ptr<Replacement> replacement_from(std::shared_ptr<TempSnapshotFile> snapshot) const;
  // Puts other data in the place of all the data, and then of the files. Nothing changes unless it passes its check and
  // `is_wanted`, which is asked under the exclusive lock. After a later failure the store stays loading.
  std::future<Status> replace(std::shared_ptr<Replacement> replacement, std::function<bool()> is_wanted);

 private:
  friend class Store;
  friend class Writer;

  // For the entries of a primary's log. The first needs the exclusive lock, and counts as an entry.
  void follow_history(const HistoryId& history);
  void count_followed(size_t entries) { followed_next_ += entries; }

  // These run on the scheduler's thread.
  void stop_sharing_if_idle();
  bool is_backlog_idle();
  Status replace_now(Replacement& replacement, FunctionRef<bool()> is_wanted);

  Storage& storage_;
  SnapshotScheduler& scheduler_;
  std::atomic<bool> is_replica_ = false;
  std::atomic<bool> takes_local_writes_ = false;
  std::optional<HistoryId> diverged_;  // the primary's history; it changes under the exclusive lock
  std::atomic<Sequence> followed_next_ = 0;
  std::atomic<int64_t> last_reader_ = 0;  // elapsed time
};

}  // namespace cellar
