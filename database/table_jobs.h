#pragma once

#include <future>

#include "database/snapshot_scheduler.h"
#include "engine/catalog/table_copy.h"
#include "engine/tables/range_set.h"
#include "persistence/files/temp_snapshot_file.h"

namespace cellar {

class Store;

// The work that needs a snapshot of one table. There can be only one snapshot at a time, so it runs on the thread that
// takes the store's own, between those. Thread-safe, and nothing waits.
class TableJobs {
 public:
  TableJobs(Store& store, Storage& storage, SnapshotScheduler& scheduler)
      : store_(store), storage_(storage), scheduler_(scheduler) {}

  // The copy is whole and logged once this is ready.
  std::future<Status> copy(CopyRequest request);
  // A snapshot of the live cells in those rows, mostly in key order, which is written in the background.
  std::shared_ptr<TempSnapshotFile> dump(std::string table, const RangeSet& rows);
  // A snapshot of the table as it was at that time.
  std::shared_ptr<TempSnapshotFile> dump_past(std::string table, Timestamp time, SnapshotFilter filter);
  // Ready once ASOF works for the present moment in every table with HISTORY, as far as there is room. Only a table
  // that had rows before its history began needs this.
  std::future<Status> secure_history();

  // For the scheduler's thread to call regularly.
  void tend_history();

 private:
  std::future<Status> post(std::function<Status()> job);
  void post_copy(CopyRequest request, std::shared_ptr<std::promise<Status>> outcome);
  Status copy_present(const CopyRequest& request);
  Status copy_past(const CopyRequest& request);
  // Makes the table in an engine of its own, and gives `read` a snapshot of that.
  Status read_past(const std::string& name, Timestamp time, SnapshotFilter filter,
                   FunctionRef<Status(const Table&, SnapshotIterator&)> read);

  Store& store_;
  Storage& storage_;
  SnapshotScheduler& scheduler_;
};

}  // namespace cellar
