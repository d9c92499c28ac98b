#pragma once

#include "cluster/records.h"

// The rules of a move, on the two shards' records. Each outcome is one swap that rewrites both and removes the move, so
// the two outcomes compete, and no failover can miss either.

namespace cellar::cluster {

// Whether both primaries are still those that the move began with. Another may lack what was sent, or have served the
// slots since.
inline bool epochs_stand(const MoveRecord& move, const ShardRecord& from, const ShardRecord& to) {
  return from.epoch == move.from_epoch && to.epoch == move.to_epoch;
}

inline void finish_move(const MoveRecord& move, Timestamp time, ShardRecord& from, ShardRecord& to) {
  if (to.slots.empty() && to.serving_since == 0) to.serving_since = time;
  from.slots = from.slots - move.slots;
  from.stale = from.stale | move.slots;
  to.slots = to.slots | move.slots;
  to.changes += 1 + (from.slots.empty() ? std::exchange(from.changes, 0) : 0);
}

inline void abort_move(const MoveRecord& move, ShardRecord& to) { to.stale = to.stale | move.slots; }

}  // namespace cellar::cluster
