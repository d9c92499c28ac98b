#pragma once

#include <deque>
#include <optional>

#include "base/mutex.h"
#include "database/storage.h"

namespace cellar {

struct SnapshotStats {
  uint64_t changes = 0;  // since the last snapshot
  bool saving = false;
  Timestamp save_started = 0;
  Timestamp last_save = 0;  // or the start, if there has been none since
  int64_t last_save_micros = -1;
  uint64_t saves = 0;
  uint64_t failures_in_a_row = 0;
};

// The one thread that changes a store's folder. It takes snapshots when they are asked for or fall due, turns the log
// off, notices a folder that has gone, and refuses writes while only a snapshot could keep them.
// Thread-safe. The functions that wait must not be called under the global lock; the others may be.
class SnapshotScheduler {
 public:
  explicit SnapshotScheduler(Storage& storage);
  SnapshotScheduler(const SnapshotScheduler&) = delete;
  SnapshotScheduler& operator=(const SnapshotScheduler&) = delete;
  ~SnapshotScheduler() { stop(); }

  // `on_tick` is called on the thread about ten times a second, unless it is busy.
  void start(std::function<void()> on_tick);
  // Gives up a snapshot that is under way, and waits for the thread to end.
  void stop();
  bool is_stopping() const { return stopping_; }

  void configure(StoreSettings settings);
  StoreSettings settings() const;
  SnapshotStats stats() const;

  // Asks for a snapshot whose cut is after this call, and returns a ticket for outcome().
  uint64_t request();
  // Nothing until that snapshot has ended.
  std::optional<Status> outcome(uint64_t ticket) const;
  // Asks for a snapshot and waits for it.
  Status save();
  // Whether stopping without a snapshot would lose changes that the settings promise to keep.
  bool needs_final_save() const;
  // After stop(): takes the last snapshot, on the calling thread, if `final_save` calls for one.
  Status save_finally(FinalSave final_save);

  // Runs a job on the thread, between snapshots.
  void post(std::function<void()> job);
  // For long work on the thread to call often. Fails when it should stop: the store is closing, or its files have just
  // been found to have gone.
  Status go_on();
  // For such a job, once it has replaced the engine's data: the log cannot continue the files any more.
  void save_replaced_data();

 private:
  void run(const std::function<void()>& on_tick);
  // Returns whether the files were whole before, and are not now.
  bool check_folder();
  bool check_folder_if_due();
  Status take_snapshot(bool is_final);
  bool is_due() const REQUIRES(mutex_);
  void decide_on_writes() REQUIRES(mutex_);

  Storage& storage_;
  std::atomic<bool> stopping_ = false;
  int64_t last_folder_check_ = 0;  // only for the thread, or after it has ended
  std::thread thread_;

  mutable Mutex mutex_;
  ConditionVariable signal_;
  StoreSettings settings_ GUARDED_BY(mutex_);
  SnapshotStats stats_ GUARDED_BY(mutex_);
  uint64_t saved_changes_ GUARDED_BY(mutex_) = 0;
  uint64_t requested_ GUARDED_BY(mutex_) = 0;  // tickets
  uint64_t answered_ GUARDED_BY(mutex_) = 0;
  Status last_outcome_ GUARDED_BY(mutex_);
  int64_t last_success_ GUARDED_BY(mutex_) = 0;  // elapsed time
  int64_t last_attempt_ GUARDED_BY(mutex_) = 0;
  Status folder_state_ GUARDED_BY(mutex_);  // as Checkpointer::check_folder() last gave it
  std::deque<std::function<void()>> jobs_ GUARDED_BY(mutex_);
};

}  // namespace cellar
