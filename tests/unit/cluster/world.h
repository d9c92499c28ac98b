#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "cluster/records.h"
#include "tests/support/random.h"
#include "tests/unit/cluster/history.h"

// What surrounds the simulated nodes: time, a network that delays and loses, and etcd.

namespace cellar::test::simulation {

using cluster::MoveRecord;
using cluster::Revision;
using cluster::ShardRecord;

constexpr int64_t kTick = 50 * kMicrosPerMilli;
constexpr size_t kShards = 2;
constexpr size_t kNodes = 5;  // three in the first shard
constexpr size_t kEtcd = kNodes;

// What keeps the protocol safe. A schedule may run with one of them switched off.
enum class Fence : uint8_t {
  kNone,
  kConfirmation,    // a reply waits for the replicas in sync
  kLease,           // a command needs a lease
  kLeaseWaitedOut,  // a forced primary waits for the end of the lease that it gave
  kComparison,      // etcd makes a swap only if the record is unchanged
  kProposedWait,    // replies wait for a replica as soon as it has been proposed
  kSoleSync,        // a sole member syncs its log before it replies
  kIntactness,      // a node that has lost power does not take its log on trust
  kMoveHold,        // a move's source stops serving the slot
  kMoveOutcome,     // and goes on only once it has seen how the move ended
  kMoveEpochs,      // a move ends well only under the primaries that it began with
  kMoveConfirmed,   // its target's replicas have the rows first
};

// All that etcd holds at one revision. Shards are numbered from 0 here.
struct Records {
  std::array<ShardRecord, kShards> shards;
  std::array<Revision, kShards> revisions = {};
  std::optional<MoveRecord> move;
  Revision move_revision = 0;  // which also names the move
  Revision revision = 0;
};
using View = std::shared_ptr<const Records>;

struct World {
  World(uint64_t seed, Fence switched_off) : random(seed), off(switched_off) {}

  bool has(Fence fence) const { return off != fence; }

  // Most messages are quick, and now and then one takes seconds. A link that is cut loses them.
  void send(size_t from, size_t to, std::function<void()> arrive) {
    if (is_cut[from][to]) return;
    const bool is_slow = slow_until[from] > now || slow_until[to] > now;
    const int64_t ticks = is_slow && (from == kEtcd || to == kEtcd) ? random.between(0, 90) : random.between(0, 1);
    in_flight.emplace(now + ticks * kTick, std::move(arrive));
  }

  void deliver() {
    while (!in_flight.empty() && in_flight.begin()->first <= now) in_flight.extract(in_flight.begin()).mapped()();
  }

  // Makes the records that differ between `before` and `after` as they are in that, unless one has changed meanwhile.
  void swap(const Records& before, const Records& after) {
    Records next = *etcd;
    ++next.revision;
    for (size_t shard = 0; shard < kShards; ++shard) {
      if (after.revisions[shard] == before.revisions[shard]) continue;
      if (next.revisions[shard] != before.revisions[shard] && has(Fence::kComparison)) return;
      next.shards[shard] = after.shards[shard];
      next.revisions[shard] = next.revision;
    }
    if (after.move_revision != before.move_revision) {
      if (next.move_revision != before.move_revision) return;
      next.move = after.move;
      next.move_revision = next.revision;
    }
    etcd = std::make_shared<Records>(std::move(next));
  }

  Random random;
  const Fence off;
  int64_t now = 0;
  View etcd;
  History history;
  std::array<int64_t, kSlots> served_at = {};  // when a write was last acknowledged
  std::array<std::array<bool, kNodes + 1>, kNodes + 1> is_cut = {};
  std::array<int64_t, kNodes + 1> slow_until = {};
  std::multimap<int64_t, std::function<void()>> in_flight;
};

// These two mark a record as part of a swap.
inline ShardRecord& change_shard(Records& records, size_t shard) {
  ++records.revisions[shard];
  return records.shards[shard];
}

inline std::optional<MoveRecord>& change_move(Records& records) {
  ++records.move_revision;
  return records.move;
}

}  // namespace cellar::test::simulation
