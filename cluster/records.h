#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "cluster/etcd.h"
#include "engine/core/schema.h"
#include "engine/keys/slot.h"
#include "persistence/files/format.h"

// What a cluster keeps in etcd, a key for each record. Their JSON is a stored format: docs/file-format.md.

namespace cellar::cluster {

// Of the records, and of what peers say to each other. All of a cluster's nodes have the same.
constexpr int64_t kProtocolVersion = 1;

using NodeId = std::string;  // 40 hex digits. It lives in the data folder, so a wiped node is a new one
using Members = std::set<NodeId>;
using ShardId = uint32_t;  // from 1, and never used again

// The first node to register makes it.
struct ClusterRecord {
  static constexpr std::string_view kKey = "cluster";

  int64_t version = kProtocolVersion;
  std::string id;
  std::string secret;      // by which peers know each other
  int64_t generation = 0;  // counts recoveries
  size_t copies = 0;       // for each shard; 0 until the cluster has been created
  ShardId last_shard = 0;
  uint64_t last_move = 0;
  bool is_balancing = false;
  std::string failure;          // why the last rebalance or drain was given up
  int64_t longest_history = 0;  // the most HISTORY that any table has had, for which handovers are kept
};

struct NodeRecord {
  static constexpr std::string_view kFolder = "nodes/";

  std::string address() const { return host + ":" + std::to_string(port); }

  std::string host;
  size_t port = 0;
  size_t cluster_port = 0;
  std::string machine;
  bool has_own_data = false;  // from before it joined, which no full sync may replace
  bool is_draining = false;
  int64_t joined = 0;  // its place in the order of registration
};

// The in-sync set has every write that has been acknowledged. Only a swap of the whole record changes it, so whoever
// wins an epoch also knows the slots as of that moment.
struct ShardRecord {
  static constexpr std::string_view kFolder = "shards/";

  bool operator==(const ShardRecord&) const = default;

  uint64_t epoch = 0;  // 0 until its first primary has taken it up
  NodeId primary;
  std::string run;  // the process that won the epoch
  Members members;
  Members in_sync;  // with the primary
  // The lengths of the logs of members that may have lost some of theirs, while the shard has no primary.
  std::map<NodeId, Sequence> claims;
  NodeId successor;             // whom the primary has been asked to hand over to
  NodeId heir;                  // in whose favour the primary has given up the epoch. It must still win the next
  bool is_handed_over = false;  // the last primary gave up its lease, so this one need not wait for its end
  bool keeps_data = false;      // its first primary brings data of its own

  SlotSet slots;
  SlotSet stale;  // that it does not own, and whose rows it has yet to remove
  bool is_draining = false;
  uint64_t changes = 0;         // their sum over all shards with slots rises with each new epoch and each move
  Timestamp serving_since = 0;  // its first move; 0 for a shard that had slots from the start
};

// Slots on their way. Nothing has happened until one swap gives them to the target.
struct MoveRecord {
  static constexpr std::string_view kFolder = "moves/";

  ShardId from = 0;
  ShardId to = 0;
  uint64_t from_epoch = 0;
  uint64_t to_epoch = 0;
  SlotSet slots;
  int64_t alterations = 0;  // View::alterations, which must not change meanwhile
};

// A move that has ended, as history needs it.
struct HandoverRecord {
  static constexpr std::string_view kFolder = "handovers/";

  ShardId from = 0;
  ShardId to = 0;
  SlotSet slots;
  // The slots' changes are in the source's log before the first of these, and in the target's from the second on.
  Sequence from_next = 0;
  Sequence to_next = 0;
  Timestamp time = 0;  // before it the source has their rows, and from then on the target
};

struct TableRecord {
  static constexpr std::string_view kFolder = "tables/";

  Schema schema;
  std::map<std::string, bool> indexes;  // each column, as inside the engine, and whether it is numeric
  // Names an explicit change that some shard may not have applied. There is no other meanwhile, so none can be skipped.
  std::string pending;
  std::string maker;  // for a copy that is not whole yet, the process that is filling it
};

// A record's JSON, and back. A failure names what is wrong with it.
template <typename Record>
std::string encode(const Record& record);
template <typename Record>
Result<Record> decode(std::string_view text);

std::string random_hex(size_t digits);
// For Schema::identity and Schema::contents.
uint64_t random_identity();

}  // namespace cellar::cluster
