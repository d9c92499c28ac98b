#pragma once

#include <functional>

#include "base/mutex.h"
#include "persistence/history/changes.h"
#include "persistence/history/past_table.h"
#include "persistence/history/spare_files.h"
#include "persistence/wal/wal.h"

namespace cellar {

// Keeps the history of the tables that ask for it. Writers know nothing of it: it reads the log behind them, and saves
// what it needs from a log before a snapshot removes that. It does nothing at all until some table has HISTORY.
//
// History is not the data, so no failure here fails a start or a snapshot. What cannot be kept is given up, with a
// warning. Thread-safe, but all except reach() may wait for the disk, and so are for no event loop and for nobody who
// holds the global lock.
class LogArchive {
 public:
  using Warn = std::function<void(std::string_view)>;

  LogArchive(Engine& engine, Folder& folder, Wal& wal, SpareFiles& spare_files, Warn warn)
      : engine_(engine), folder_(folder), wal_(wal), spare_files_(spare_files), warn_(std::move(warn)) {}

  // The first group is for the one thread that changes the folder.

  // After loading. `start` is the snapshot's cut, but has the tables as they are now.
  void open(const LogStart& start, uint64_t newest_log);
  // The log has stopped, or begins again with no connection to what came before. Then all history is given up.
  void suspend();
  void restart(const LogStart& start);
  void discard();
  // Call these before a snapshot takes the last one's place and after, when the logs before its own are about to go.
  void prepare_for_snapshot();
  void retire_logs(const LogStart& cut);
  bool retains(uint64_t log) const;

  // Reads on, and removes what is older than HISTORY or past `most_bytes`.
  void tidy(uint64_t most_bytes);
  // Those that are due for a base. `most_replayed_bytes` gives Timeline::wants_base() its argument for each.
  std::vector<std::string> names_wanting_bases(FunctionRef<uint64_t(const std::string&)> most_replayed_bytes);
  // `write` puts a snapshot of the table in the file, and returns its header.
  void add_base(const std::string& name, FunctionRef<Result<FileHeader>(File&)> write);
  // The result is good until this thread next calls one of the above.
  Result<PastTable> find_past(const std::string& name, Timestamp time);

  // It first reads all that has been logged.
  Result<ChangePage> read_changes(std::string_view name, const FeedPosition& from, size_t most);
  struct Reach {
    Timestamp since;  // the earliest moment kept, not counting the passing of time
    int64_t seconds;
  };
  // As of the last reading of the log. It never waits.
  std::optional<Reach> reach(std::string_view name) const;

 private:
  bool is_wanted() const REQUIRES(mutex_) { return ledger_ || engine_.has_had_history; }
  Status catch_up(uint64_t first_live_log = 0) REQUIRES(mutex_);
  Status resume(const LogStart& start, uint64_t newest_log) REQUIRES(mutex_);
  void begin(const LogStart& start) REQUIRES(mutex_);
  void forget() REQUIRES(mutex_);
  void give_up(const std::string& file) REQUIRES(mutex_);
  struct KeptFile {
    std::string name;
    Timestamp time;
    uint64_t size;
  };
  // Oldest first, and without the live logs.
  std::vector<KeptFile> kept_files() const REQUIRES(mutex_);
  void remove_strays() REQUIRES(mutex_);
  // Saves the ledger, and then removes the files that it no longer names.
  void commit() REQUIRES(mutex_);
  void publish() REQUIRES(mutex_);

  Engine& engine_;
  Folder& folder_;
  Wal& wal_;
  SpareFiles& spare_files_;
  const Warn warn_;

  mutable Mutex mutex_;
  std::optional<LogStart> start_ GUARDED_BY(mutex_);  // where a ledger would begin; none while the log is off
  std::optional<Ledger> ledger_ GUARDED_BY(mutex_);
  ChangeReader reader_ GUARDED_BY(mutex_);

  mutable Mutex reaches_mutex_;
  std::map<std::string, Reach, std::less<>> reaches_ GUARDED_BY(reaches_mutex_);
};

}  // namespace cellar
