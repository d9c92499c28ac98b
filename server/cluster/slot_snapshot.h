#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "cluster/portable.h"
#include "persistence/files/frame_reader.h"
#include "server/cluster/peer_call.h"

// A shard's snapshots of some of its slots, and the sending of their rows.

namespace cellar::cluster {

// Keeps the rows of those slots: of one table, and then only its live cells in those rows, or else of everything.
SnapshotFilter slots_filter(const SlotSet& slots, const std::string& table = {}, const RangeSet& rows = {});

// Reads the records of a snapshot that the store is writing in the background.
class SnapshotReader {
 public:
  SnapshotReader(Store& store, std::shared_ptr<TempSnapshotFile> file) : store_(store), file_(std::move(file)) {}
  SnapshotReader(const SnapshotReader&) = delete;
  SnapshotReader& operator=(const SnapshotReader&) = delete;
  ~SnapshotReader();

  // Whether it has been written. The rest need that.
  Result<bool> is_ready();
  Sequence first_sequence() const { return frames_->header().first_sequence; }
  // Gives out the next few records, or returns false if none is left.
  Result<bool> read_some(FunctionRef<Status(std::string_view record)> take);

 private:
  Store& store_;
  std::shared_ptr<TempSnapshotFile> file_;
  std::optional<FrameReader> frames_;
};

// Has a shard load a parcel of rows in those slots: its own, or with `move` those that are on their way to it.
Status send_to(PeerCall& shard, const Parcel& parcel, const View& view, uint64_t move, const SlotSet& slots,
               const Config& config);

std::string pack_libraries(const std::map<std::string, std::string>& libraries);

}  // namespace cellar::cluster
