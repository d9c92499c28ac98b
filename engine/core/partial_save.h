#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/limits.h"
#include "base/mutex.h"
#include "base/spin_lock.h"
#include "engine/core/effects.h"
#include "engine/core/running_snapshot.h"

namespace cellar {

class Bucket;
class Reclaimer;
class Table;

// A row as it was named at a snapshot's cut.
struct SavedRow {
  RunningSnapshot& snapshot;
  Table& table;
  uint32_t bucket;
  std::string_view key;
};

// Saves one large thing for a snapshot, a part at a time, while writers go on changing it.
//
// The thing points to its PartialSave until that is finished, and knows which of its pieces are still unsaved. A writer
// has a piece saved before changing it, and one that removes the whole thing gives it to adopt(). The lock of the
// bucket that holds the thing, or that last did, covers all of this.
class PartialSave {
 public:
  // Anything that takes no more memory than this is saved whole.
  static constexpr size_t kLargestWhole = 128 * limits::kKiB;

  explicit PartialSave(const SavedRow& row);
  PartialSave(const PartialSave&) = delete;
  PartialSave& operator=(const PartialSave&) = delete;
  virtual ~PartialSave();

  // For the snapshot's thread, which holds no lock. Queues the next part, and returns whether any is left.
  bool run_slice();

  // Keeps something that has left the data, until the save is finished.
  void adopt(std::shared_ptr<void> removed, size_t bytes);
  // The thing has been renamed into this bucket. Both that and its old one are locked.
  void move_to(Table& table, Bucket& bucket);

 protected:
  // Saves pieces while has_room(), and returns whether any are left. If none are, the thing must forget this save.
  virtual bool save_more() = 0;
  // Completes the last effect, if it was left open for more pieces.
  virtual void close_effect() {}

  // Whether this slice may look at another piece.
  bool has_room();
  // Starts an effect on the row, and returns where its other fields go.
  Buffer& start_effect(Effect effect);
  // For a subclass that starts its own effects in record().
  void open_record();
  // Call after writing a piece, so that what writers save does not pile up outside the snapshot's queue.
  void end_piece();
  // What has been written since the last part was queued.
  Buffer& record() { return record_; }
  SavedRow row() const { return {snapshot_, *table_, bucket_, key_}; }
  Reclaimer& reclaimer() const;

 private:
  struct Home {
    std::shared_ptr<Table> table;  // kept alive even if it is dropped
    Bucket* bucket;
  };

  Home home();
  void queue_record();

  RunningSnapshot& snapshot_;
  const std::shared_ptr<Table> table_;
  const uint32_t bucket_;
  const std::string key_;
  SpinLock home_lock_;
  Home home_ GUARDED_BY(home_lock_);
  Buffer record_;
  bool in_step_ = false;
  size_t pieces_in_step_ = 0;
  std::vector<std::pair<std::shared_ptr<void>, size_t>> adopted_;
};

}  // namespace cellar
