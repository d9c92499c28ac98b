#pragma once

#include "base/function_ref.h"
#include "engine/catalog/snapshot_iterator.h"
#include "persistence/files/frame_reader.h"
#include "persistence/snapshot/replayer.h"

namespace cellar {

// Writes a snapshot's records to an empty file, without syncing it.
class SnapshotWriter {
 public:
  SnapshotWriter(File& file, FileHeader header);

  // Takes the record that defines the tables, which comes before the others.
  Status start(std::string_view record);
  Status add(std::string_view record) { return add_entry(EntryKind::kRecord, record); }
  // Returns the file's size.
  Result<uint64_t> finish();

 private:
  Status add_entry(EntryKind kind, std::string_view entry);

  File& file_;
  FileHeader header_;
  uint64_t seed_;
  uint64_t size_ = FileHeader::kSize;
  Frame frame_{1};
  Buffer bytes_;
};

// Writes all of a snapshot to an empty file, without syncing it, and returns the size. It gives up when `go_on` fails.
Result<uint64_t> write_snapshot(SnapshotIterator& snapshot, FileHeader header, File& file, FunctionRef<Status()> go_on);

// How much of a snapshot is good.
struct SnapshotExtent {
  uint64_t bytes = 0;
  uint64_t entries = 0;
  bool has_end = false;
};

// Gives a snapshot's records to `replayer`, which the caller then finishes; with none, it only checks the frames.
Status read_snapshot(FrameReader& file, Replayer* replayer, SnapshotExtent& good, FunctionRef<Status()> go_on);

// Returns `outcome`, but reports a record that could not be applied as a fault of the file that held it.
Status applied_from(const FrameReader& file, const Status& outcome);

}  // namespace cellar
