#pragma once

#include <memory>

#include "database/change_feed.h"
#include "database/role.h"
#include "database/table_jobs.h"

namespace cellar {

class FirstSnapshot;
class Maintenance;

// The figures of INFO persistence.
struct StoreStats : SnapshotStats {
  bool loading = false;
  Timestamp load_started = 0;
  uint64_t loaded_bytes = 0;
  uint64_t bytes_to_load = 0;
  bool appendonly = false;
  bool log_ok = true;
  uint64_t snapshot_bytes = 0;
  uint64_t log_bytes = 0;
};

// An engine with its files and its background work. Each thread that uses the data does so through a Writer.
// Thread-safe. Functions that wait must not be called under the global lock.
//
// Until lock() or load() is called, it has no files and no threads, and serves the engine as it is.
class Store {
 public:
  // `engine` is empty, and outlives the Store.
  Store(Engine& engine, StoreOptions options);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  // Closes with FinalSave::kNoSave, if that has not been done.
  ~Store();

  // Creates the folder if the caller or the settings need one, and locks it. It is quick, and load() does it if need
  // be.
  Status lock(bool needs_folder = false);
  // Reads the folder, and starts the background work. Until it succeeds, Writers admit nothing.
  // If the folder has none of Cellar's files, `import` may fill the engine from another's, and says whether it has.
  // It may give `snapshot`, unless that is null, all the rows as it goes, which spares a second pass over them.
  // Without an import, a folder that has only Redis's files is refused.
  using Import = std::function<Result<bool>(LoadProgress& progress, FirstSnapshot* snapshot)>;
  Status load(const Import& import = {});
  // Makes a load() on another thread fail soon, with the code LoadProgress::kCancelled.
  void cancel_load() { storage_.progress.cancel(); }
  // Makes all that has been logged survive a power cut, whatever appendfsync says.
  Status sync() { return storage_.wal.sync(); }
  // Stops the background work and syncs the log. No Writer may be used afterwards.
  Status close(FinalSave final_save);

  // The rest never waits.
  Engine& engine() const { return storage_.engine; }
  SnapshotScheduler& snapshots() { return snapshots_; }
  Role& role() { return role_; }
  TableJobs& jobs() { return jobs_; }
  ChangeFeed& feed() { return feed_; }
  // The earliest moment of the table's history that is kept, or 0 if it has none. Needs the global lock.
  Timestamp history_since(const Table& table, Timestamp now) const;
  // For how many seconds history is kept under the name, even if its table has gone. It may be a moment out of date.
  int64_t history_under(std::string_view name) const;
  // Fails if the log may not be turned off, because a table has HISTORY. Needs the global lock.
  Status check_log_is_optional() const;
  const DurabilityState& durability() const { return storage_.durability; }
  unsigned load_threads() const { return storage_.options.load_threads; }
  bool has_loaded() const { return storage_.phase >= Storage::kServing; }
  // Until load() has succeeded, and during a full sync.
  bool is_loading() const { return storage_.is_loading(); }
  // The entries below this are as safe as appendfsync promises.
  Sequence safe() const { return storage_.syncer.safe(); }
  // The entries below this would survive a power cut. It is 0 while there is no log that a restart would use.
  Sequence synced() const { return storage_.checkpointer.lacks_base() ? 0 : storage_.wal.synced(); }
  // Asks for the entries so far to be synced soon, whatever appendfsync says.
  void request_sync() { storage_.syncer.request(); }
  // For the only copy of a cluster's shard: while this is on, an entry is safe only once it has been synced.
  void insist_on_sync(bool insists) { storage_.syncer.insist(insists); }
  const Folder& folder() const { return storage_.folder; }
  // The number of the next entry.
  Sequence log_end() const { return storage_.wal.next(); }
  StoreStats stats() const;
  // Takes effect in the background.
  void configure(StoreSettings settings);

 private:
  friend class Writer;

  Status import_if_new(const Import& import, Recovered& found);
  Status import_and_save(const Import& import, Recovered& found);

  Storage storage_;
  SnapshotScheduler snapshots_{storage_};
  Role role_{storage_, snapshots_};
  TableJobs jobs_{*this, storage_, snapshots_};
  ChangeFeed feed_{storage_};
  std::unique_ptr<Maintenance> maintenance_;
  std::atomic<bool> closed_ = false;
};

}  // namespace cellar
