#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <string>

#include "base/mutex.h"
#include "engine/core/context.h"
#include "engine/core/partial_save.h"

namespace cellar {

// The part of the data that a snapshot holds. A function that is left empty accepts everything.
struct SnapshotFilter {
  // Is asked only at the cut. A table that it refuses is left out, definition and all, and a database is left empty.
  // Writes to those then cost the snapshot nothing.
  std::function<bool(const Table& table)> wants_table = {};
  // Is asked once about each row of the wanted tables, with the id that its table had at the cut. Any thread may ask,
  // with the row's bucket locked, so it must be quick and thread-safe.
  std::function<bool(TableId table, std::string_view key)> wants_row = {};
  // The rest are for a snapshot of a single table.
  bool is_one_table = false;  // then it has no libraries of functions
  // It leaves out the versions that reads would not show.
  bool is_live_only = false;
  // Rows come in key order, but for large ones and those that change meanwhile. That holds up the table's writers more.
  bool is_in_key_order = false;
  // For a store's snapshot whose cut must wait for other machines': it is called just before, with no lock held.
  std::function<Status()> wait_for_cut = {};
};

// The engine's contents at one moment, the cut, read out as records while writers go on. It does the job of Redis's
// fork by copying rows on write: a row that is about to change before it has been read out is first saved into a queue
// here, or is given a PartialSave if it is large. Only one snapshot may be under way at a time.
//
// Applying header() and then the other records recreates those contents in any engine, in place of all that it held.
// They may be applied on any threads (under the shared global lock, whatever their scope), provided that those with the
// same RecordHeader::bucket keep their order.
class SnapshotIterator final : public RunningSnapshot {
 public:
  // Makes the cut; the context holds the global lock exclusively. It first finishes any ALTER's sweep or move, so
  // finish those beforehand (sweep_tables, move_rows) to keep that short.
  explicit SnapshotIterator(Context& context, SnapshotFilter filter = {});
  // Reads out and discards whatever is left. No other thread may be in the engine, unless a later cut has been made.
  ~SnapshotIterator() override;

  std::string_view header() const { return header_.view(); }
  // Replaces `record` with the next one; false when there are no more. It needs no global lock, and locks one bucket
  // for a fraction of a millisecond.
  bool next(Buffer& record);

  bool is_behind() const override;
  const Table* rules() const override { return rules_.get(); }

 private:
  struct Walk {
    std::shared_ptr<Table> table;  // kept alive even if it is dropped
    std::vector<Bucket*> buckets;  // only one, unless they are merged
    std::string from;              // tables are walked by key
    uint64_t cursor = 0;           // and databases by hash
  };

  void preserve(Table& table, uint32_t number, Row& row) override;
  void save_in_parts(const SavedRow& row, std::unique_ptr<PartialSave> save, Buffer& out) override;
  void start_record(Buffer& record, size_t bytes) const override;
  void queue_part(Buffer record) override;

  void save(Table& table, Bucket& bucket, uint32_t number, Row& row, Buffer& out);
  bool advance(Walk& walk, Buffer& record);
  // These two save from a locked bucket until `saves_more`, which is told how many more they have met, says no.
  bool save_rows(Walk& walk, Buffer& record, FunctionRef<bool(size_t)> saves_more);
  bool save_keys(Walk& walk, Buffer& record, FunctionRef<bool(size_t)> saves_more);
  bool advance_in_order(Walk& walk, Buffer& record);
  bool advance_partial_save();
  bool take_queued(Buffer& record);

  const SnapshotFilter filter_;
  const size_t memory_at_cut_;
  std::unique_ptr<const Table> rules_;
  Buffer header_;
  std::deque<Walk> walks_;
  size_t queue_turn_ = 0;  // the bytes to take from the queue before saving more
  std::unique_ptr<PartialSave> current_save_;
  size_t steps_left_ = 0;  // in its turn

  SpinLock queue_lock_;
  std::deque<Buffer> queue_ GUARDED_BY(queue_lock_);
  bool last_takes_rows_ GUARDED_BY(queue_lock_) = false;  // the queue's last record is of whole rows, and not a part
  std::atomic<size_t> queued_ = 0;

  SpinLock saves_lock_;  // may be taken under queue_lock_
  std::deque<std::unique_ptr<PartialSave>> saves_ GUARDED_BY(saves_lock_);
};

}  // namespace cellar
