#pragma once

#include <list>
#include <set>

#include "base/function_ref.h"
#include "engine/catalog/snapshot_iterator.h"
#include "persistence/files/folder_check.h"
#include "persistence/files/frame_reader.h"
#include "persistence/files/history.h"
#include "persistence/history/log_archive.h"
#include "persistence/recovery/recovery.h"
#include "persistence/wal/wal.h"

namespace cellar {

// Keeps a folder up to date with an engine: it takes over what recovery loaded, turns the log on and off, and takes
// snapshots, in such an order that the folder can be loaded after a crash at any step. One thread at a time calls it,
// holding no global lock, except where a function says otherwise.
class Checkpointer {
 public:
  Checkpointer(Engine& engine, Folder& folder, Wal& wal, LogArchive& archive)
      : engine_(engine), folder_(folder), wal_(wal), archive_(archive), wal_buffer_(wal), context_(engine) {}

  // From now on `context` reports to `sink` while the log or the stream is on, and otherwise to nothing. Thread-safe.
  void attach(Context& context, EffectSink& sink);
  void detach(Context& context);

  // Takes over from recover(). With `writes` it drops torn tails and leftovers, and sets a new folder up.
  Status adopt(const Recovered& found, bool writes, bool logs);
  // Takes a snapshot, and removes the logs that it replaces. With `logs`, the log is on and healthy afterwards.
  // `at_cut` is called under the exclusive lock. It gives up when `go_on` fails.
  Status snapshot(bool logs, FunctionRef<void()> at_cut, FunctionRef<Status()> go_on);
  Status stop_logging();
  // Fails, from then until a snapshot has succeeded, once the files have been removed or replaced. The caller must
  // refuse writes meanwhile, since that snapshot starts a new log.
  Status check_folder();
  // Gives `write` a snapshot that is no part of the folder, and the header that a file of it would have.
  Status export_snapshot(SnapshotFilter filter, FunctionRef<Status(SnapshotIterator&, const FileHeader&)> write,
                         FunctionRef<Status()> go_on);
  // Stops the log, and lets `load` give the engine other data and name its position. The folder keeps the old ones
  // until the next snapshot. After a failure no snapshot can be taken until another call succeeds.
  Status replace(FunctionRef<Result<Position>()> load);

  // Any thread may call the next two under the exclusive lock, and the two after them under the global lock in either
  // mode.
  // While the replication stream is on, changes reach the backlog whether or not they reach a file.
  void set_streaming(bool on);
  void begin_history(const HistoryId& history);
  bool is_streaming() const { return streaming_; }
  const Lineage& lineage() const { return lineage_; }
  // Whether the engine has held data of this origin at any time since the start.
  bool has_held(Origin origin) const { return origins_.contains(origin); }

  bool is_logging() const { return logging_; }
  // Whether the log is of no use until a snapshot has been taken. Thread-safe.
  bool lacks_base() const { return !has_base_ || !wal_.is_running(); }
  // Whether a snapshot is so far behind that writers should wait. Any thread that holds the global lock may ask.
  bool is_congested() const { return snapshot_ != nullptr && snapshot_->is_behind(); }

  // Thread-safe.
  uint64_t snapshot_bytes() const { return snapshot_bytes_; }
  uint64_t log_bytes() const { return loaded_log_bytes_ + wal_.bytes_written() - replaced_log_bytes_; }

 private:
  Status create_folder();
  Status reclaim_folder();
  OwnFiles own_files() const { return {newest_log_.identity, snapshot_log_, snapshot_bytes_}; }
  Status prepare_log(bool continues);
  Status take_snapshot(bool logs, FunctionRef<void()> at_cut, FunctionRef<Status()> go_on);
  // Makes the cut, which is the moment whose data the snapshot holds. It creates snapshot_, and returns with the global
  // lock held exclusively.
  Status cut(FunctionRef<Status()> go_on, SnapshotFilter filter = {});
  void drain_snapshot();
  // For a snapshot with that header, and the tables as they are now. No table may come or go meanwhile.
  LogStart start_after(const FileHeader& snapshot) const;
  Status remove_logs_outside(uint64_t first, uint64_t last);
  void resume_at(const Position& position);
  // These need the exclusive lock.
  void set_logging(bool on);
  void connect_sinks();

  Engine& engine_;
  Folder& folder_;
  Wal& wal_;
  LogArchive& archive_;
  Wal::WalBuffer wal_buffer_;
  Context context_;

  FileHeader newest_log_;
  LogFile spare_;  // the newest log, if nothing has been written to it; kept for the next try if a snapshot fails
  bool spare_continues_ = false;
  bool has_files_ = false;
  Status lost_;                         // what check_folder() found
  uint64_t snapshot_log_ = 0;           // as in OwnFiles
  bool is_partial_ = false;             // the engine holds part of a snapshot
  std::atomic<bool> has_base_ = false;  // the running log follows on from the files that recovery would load
  bool rotated_ = false;                // the running log was begun for a snapshot that has yet to succeed
  std::atomic<uint64_t> snapshot_bytes_ = 0;
  std::atomic<uint64_t> loaded_log_bytes_ = 0;
  std::atomic<uint64_t> replaced_log_bytes_ = 0;

  // These change only under the exclusive lock.
  std::list<std::pair<Context*, EffectSink*>> attached_;
  bool logging_ = false;
  bool streaming_ = false;
  Lineage lineage_;
  std::set<Origin> origins_;
  std::unique_ptr<SnapshotIterator> snapshot_;  // kept, empty, until the next cut
};

}  // namespace cellar
