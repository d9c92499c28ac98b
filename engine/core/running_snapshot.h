#pragma once

#include <memory>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/limits.h"

namespace cellar {

class Engine;
class PartialSave;
struct Row;
struct SavedRow;
class Table;

// A snapshot under way, as the code that changes rows sees it. SnapshotIterator implements it.
class RunningSnapshot {
 public:
  // About how large a record is.
  static constexpr size_t kRecordBytes = 128 * limits::kKiB;

  RunningSnapshot(Engine& engine, Timestamp time) : engine_(engine), time_(time) {}
  RunningSnapshot(const RunningSnapshot&) = delete;
  RunningSnapshot& operator=(const RunningSnapshot&) = delete;
  virtual ~RunningSnapshot() = default;

  Engine& engine() const { return engine_; }
  // The time of the cut, which is the moment that the snapshot shows.
  Timestamp time() const { return time_; }
  // Whether it holds so much memory that whatever changes data should wait, holding no lock. Thread-safe.
  virtual bool is_behind() const = 0;

  // For a snapshot of one table that leaves out dead versions: its limits at the cut. Otherwise null.
  virtual const Table* rules() const = 0;

  // The rest need the lock of the row's bucket.

  // Saves a row that is about to change.
  virtual void preserve(Table& table, uint32_t bucket, Row& row) = 0;
  // Takes on the saving of a row, or of something in it, and notes in `out` that the row has parts to come.
  virtual void save_in_parts(const SavedRow& row, std::unique_ptr<PartialSave> save, Buffer& out) = 0;
  // Empties `record`, and starts it with room for about `bytes`.
  virtual void start_record(Buffer& record, size_t bytes) const = 0;
  // Takes a record that holds a part of a row.
  virtual void queue_part(Buffer record) = 0;

 private:
  Engine& engine_;
  const Timestamp time_;
};

}  // namespace cellar
