#pragma once

#include <array>
#include <map>

#include "persistence/files/folder.h"
#include "persistence/files/history.h"
#include "persistence/history/router.h"
#include "persistence/history/timeline.h"

namespace cellar {

// A point from which the log is known to go on, and the tables that have HISTORY there.
struct LogStart {
  struct KeptTable {
    std::string name;
    TableId id;
    int64_t seconds;
  };

  FileHeader log;  // of the log that has the next entry, or will
  Position position;
  std::vector<KeptTable> tables = {};
};

// The index of all the history in a folder. It is made by reading the log, and saved now and then with the place that
// the reading has reached, so after a crash the reading goes on from there and finds the same. Not thread-safe.
class Ledger {
 public:
  using Timelines = std::map<std::string, Timeline, std::less<>>;

  // It has read nothing, and knows no table.
  explicit Ledger(const LogStart& start);
  static Result<Ledger> load(const Folder& folder, const Identity& store);
  // The log must be synced as far as it has been read.
  Status save(const Folder& folder) const;

  // Reads the entries below `end`, which have been written, and leaves any logs before `first_live_log`.
  Status read_log(const Folder& folder, Sequence end, uint64_t first_live_log = 0);
  Sequence next() const { return next_; }
  uint64_t log_number() const { return log_; }
  // Starts the history of those tables that it knows nothing of, at next().
  void adopt(const std::vector<LogStart::KeptTable>& tables, Timestamp now);

  // Sequence numbers are used again after a power cut or a failover, so a position is a number within a term: a run of
  // entries that one server made without stopping. Replicas know a term by its HistoryId. Entries that no replica is
  // offered have none, so the ledger names those terms itself, and this starts another after a restart.
  void start_local_term();
  // Of the entry before `end`.
  uint64_t term_before(Sequence end) const;
  // Where that term ended or, for the present one, has got to. Nothing if this data has never been in it.
  std::optional<Sequence> end_of_term(uint64_t term) const;

  // The logs that it has begun to read, and that are still live: for each, the one name that all of it belongs to, or
  // kMixed; or nothing while it is empty.
  using Owners = std::map<uint64_t, std::optional<std::string>>;
  static constexpr std::string_view kMixed = "";
  Owners owners;
  Timelines timelines;
  uint64_t last_file_number = 0;
  // These two are not stored.
  Timeline::Files unwanted;
  bool has_news = true;  // something has changed but for records being added

 private:
  struct Term {
    uint64_t id;
    Sequence first;
    bool is_local;
  };
  // Where the entry that is being read lies.
  struct Place {
    Sequence number;
    uint64_t frame_start;
    uint64_t frame_end;
  };
  // Where a table's records in the present log are noted. Both are null for a table without history.
  struct Destination {
    void note(const Place& place, Timestamp time, size_t bytes) const;

    Timeline* timeline = nullptr;
    Piece* piece = nullptr;
  };
  // The tables whose rows were changed last, by their ids, so that most records need no search. It is good until the
  // log ends or a record has a wider scope.
  using RecentTables = std::array<std::pair<std::optional<TableId>, Destination>, 8>;

  Ledger() = default;
  Status read_frames(const Folder& folder, Sequence end);
  Status read_entry(const Place& place, EntryKind kind, std::string_view bytes, RecentTables& recent);
  [[gnu::noinline]] Status read_unusual_entry(const Place& place, EntryKind kind, std::string_view bytes,
                                              RecentTables& recent);
  // For a record of that name, which must then be noted there.
  Destination destination_for(const std::string& name);
  void note_owner(std::string_view name);
  void follow(const Router::Routed& effect, Sequence number, Timestamp time);
  void start_term(const HistoryId& history, Sequence first);

  Identity store_;
  Sequence next_ = 1;
  uint64_t log_ = 1;
  uint64_t log_seed_ = 0;  // 0 until the log has been opened
  uint64_t offset_ = FileHeader::kSize;
  bool has_checked_log_ = false;  // since it was loaded
  uint64_t salt_ = 0;             // for the ids of local terms
  std::deque<Term> terms_;
  Router router_;
};

}  // namespace cellar
