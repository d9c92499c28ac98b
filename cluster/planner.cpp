#include "cluster/planner.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "base/text.h"
#include "cluster/moves.h"

namespace cellar::cluster {
namespace {

// A move holds the log's tail in memory while it lasts, and walks all of the source's rows.
constexpr size_t kMostSlotsInMove = 2048;

Status check_created(const View& view) {
  return view.is_created() ? Status() : error("the cluster has not been created; see cellar cluster create");
}

// Whether another node listens where this one did, as after its folder was wiped.
bool has_been_supplanted(const View& view, const NodeId& id) {
  if (!view.nodes.contains(id)) return true;
  const NodeRecord& node = view.nodes.at(id);
  return std::any_of(view.nodes.begin(), view.nodes.end(), [&](const auto& other) {
    return other.second.joined > node.joined && view.alive.contains(other.first) &&
           other.second.address() == node.address();
  });
}

// Those that may join a shard, oldest first.
std::vector<NodeId> spares_in(const View& view) {
  std::vector<NodeId> spares;
  for (const auto& [id, node] : view.nodes) {
    const bool is_running = view.alive.contains(id) && !has_been_supplanted(view, id);
    if (view.shard_of(id) == 0 && is_running && !node.has_own_data && !node.is_draining) spares.push_back(id);
  }
  std::sort(spares.begin(), spares.end(),
            [&](const NodeId& a, const NodeId& b) { return view.nodes.at(a).joined < view.nodes.at(b).joined; });
  return spares;
}

template <typename Nodes>
ptrdiff_t count_on_machine(const View& view, const Nodes& nodes, const NodeId& beside) {
  return std::count_if(nodes.begin(), nodes.end(), [&](const NodeId& id) {
    return view.nodes.contains(id) && view.nodes.at(id).machine == view.nodes.at(beside).machine;
  });
}

// Takes a spare from a machine that has none of `members`, and among those from the one with the most spares.
NodeId take_spare(const View& view, std::vector<NodeId>& spares, const Members& members) {
  const auto rank = [&](const NodeId& id) {
    return std::pair(count_on_machine(view, members, id), -count_on_machine(view, spares, id));
  };
  const auto best = std::min_element(spares.begin(), spares.end(),
                                     [&](const NodeId& a, const NodeId& b) { return rank(a) < rank(b); });
  NodeId taken = *best;
  spares.erase(best);
  return taken;
}

// Makes shards, with no slots, while there are spares enough. Their primaries are spread over the machines.
std::vector<ShardRecord> form_shards(const View& view, std::vector<NodeId>& spares, size_t copies,
                                     const NodeId& first) {
  std::vector<ShardRecord> formed;
  std::vector<NodeId> primaries;
  for (const auto& [id, shard] : view.shards) primaries.push_back(shard.primary);
  for (NodeId founder = first; primaries.size() < kMostShards; founder.clear()) {
    if (founder.empty() && spares.size() < copies) break;
    ShardRecord& shard = formed.emplace_back();
    std::vector<NodeId> members;
    if (!founder.empty()) members.push_back(founder);
    while (members.size() < copies && !spares.empty()) {
      members.push_back(take_spare(view, spares, {members.begin(), members.end()}));
    }
    const auto has_fewer = [&](const NodeId& a, const NodeId& b) {
      return count_on_machine(view, primaries, a) < count_on_machine(view, primaries, b);
    };
    shard.keeps_data = !founder.empty();
    shard.primary = shard.keeps_data ? founder : *std::min_element(members.begin(), members.end(), has_fewer);
    shard.members = {members.begin(), members.end()};
    shard.in_sync = {shard.primary};
    primaries.push_back(shard.primary);
  }
  return formed;
}

bool is_serving(const View& view, const ShardRecord& shard) {
  const auto found = view.alive.find(shard.primary);
  return found != view.alive.end() && found->second == shard.run;
}

bool is_moving(const View& view, ShardId id) {
  return std::any_of(view.moves.begin(), view.moves.end(),
                     [&](const auto& entry) { return entry.second.from == id || entry.second.to == id; });
}

// How many slots each shard has more than it should. The shards that already have most get the odd ones.
std::map<ShardId, int64_t> surpluses(const View& view) {
  std::map<ShardId, int64_t> counts;
  for (const auto& [id, shard] : view.shards) counts[id] = static_cast<int64_t>(shard.slots.size());
  for (const auto& [id, move] : view.moves) {
    counts[move.from] -= static_cast<int64_t>(move.slots.size());
    counts[move.to] += static_cast<int64_t>(move.slots.size());
  }
  std::vector<ShardId> staying;
  for (const auto& [id, shard] : view.shards) {
    if (!shard.is_draining) staying.push_back(id);
  }
  std::stable_sort(staying.begin(), staying.end(), [&](ShardId a, ShardId b) { return counts[a] > counts[b]; });
  for (size_t i = 0; i < staying.size(); ++i) {
    counts[staying[i]] -= static_cast<int64_t>((kHashSlots + staying.size() - 1 - i) / staying.size());
  }
  return counts;
}

// Whether it has the copies that it can have, so that slots are as safe there as where they were.
bool is_ready_for_slots(const View& view, const ShardRecord& shard) {
  const auto is_catching_up = [&](const NodeId& id) { return view.alive.contains(id) && !shard.in_sync.contains(id); };
  return is_serving(view, shard) && std::none_of(shard.members.begin(), shard.members.end(), is_catching_up);
}

void plan_move(const View& view, Change& change) {
  ClusterRecord cluster = view.cluster;
  const std::map<ShardId, int64_t> surplus = surpluses(view);
  const auto is_even = [&](const auto& entry) {
    return entry.second == 0 && view.shards.at(entry.first).stale.empty();
  };
  if (view.moves.empty() && std::all_of(surplus.begin(), surplus.end(), is_even)) {
    cluster.is_balancing = false;
    return change.put(cluster);
  }
  if (!std::all_of(view.tables.begin(), view.tables.end(),
                   [](const auto& entry) { return entry.second->pending.empty(); })) {
    return;
  }
  for (const auto& [from_id, from] : view.shards) {
    if (surplus.at(from_id) <= 0 || is_moving(view, from_id) || !is_serving(view, from)) continue;
    for (const auto& [to_id, to] : view.shards) {
      if (surplus.at(to_id) >= 0 || is_moving(view, to_id) || !to.stale.empty() || !is_ready_for_slots(view, to))
        continue;
      const auto count = static_cast<size_t>(std::min(surplus.at(from_id), -surplus.at(to_id)));
      change.put(++cluster.last_move, MoveRecord{from_id, to_id, from.epoch, to.epoch,
                                                 from.slots.last(std::min(count, kMostSlotsInMove)), view.alterations});
      return change.put(cluster);
    }
  }
}

bool has_other_shard(const View& view, ShardId id) {
  return std::any_of(view.shards.begin(), view.shards.end(),
                     [&](const auto& other) { return other.first != id && !other.second.is_draining; });
}

// Brings a shard's members toward the number of copies, and lets go of those that are lost or being drained.
void plan_members(const View& view, ShardId id, const Members& lost, Change& change) {
  ShardRecord shard = view.shards.at(id);
  if (shard.is_draining || !is_serving(view, shard)) return;
  Members staying;
  for (const NodeId& member : shard.members) {
    const bool is_gone =
        !shard.in_sync.contains(member) && (lost.contains(member) || has_been_supplanted(view, member));
    if (!is_gone && view.nodes.contains(member) && !view.nodes.at(member).is_draining) staying.insert(member);
  }
  if (std::vector<NodeId> spares = spares_in(view); staying.size() < view.cluster.copies && !spares.empty()) {
    shard.members.insert(take_spare(view, spares, staying));
    return change.put(id, shard);
  }
  // The spare that a drain counted on has gone.
  const auto is_leaving = [&](const NodeId& node) {
    return view.nodes.contains(node) && view.nodes.at(node).is_draining;
  };
  if (staying.size() < view.cluster.copies && std::any_of(shard.members.begin(), shard.members.end(), is_leaving) &&
      has_other_shard(view, id)) {
    ClusterRecord cluster = view.cluster;
    shard.is_draining = cluster.is_balancing = true;
    change.put(cluster);
    return change.put(id, shard);
  }
  if (staying.empty() || !std::includes(shard.in_sync.begin(), shard.in_sync.end(), staying.begin(), staying.end()))
    return;
  if (!staying.contains(shard.primary)) {
    shard.successor = *staying.begin();
  } else {
    // A lost member keeps its place until there is another to take it.
    std::erase_if(shard.members, [&](const NodeId& member) {
      return !staying.contains(member) && (staying.size() >= view.cluster.copies || !view.nodes.contains(member) ||
                                           view.nodes.at(member).is_draining);
    });
  }
  if (shard != view.shards.at(id)) change.put(id, shard);
}

void end_drain(const View& view, ShardId id, ShardRecord shard, Change& change) {
  shard.is_draining = false;
  change.put(id, shard);
  for (const NodeId& member : shard.members) {
    if (!view.nodes.contains(member) || !view.nodes.at(member).is_draining) continue;
    NodeRecord node = view.nodes.at(member);
    node.is_draining = false;
    change.put(member, node);
  }
}

}  // namespace

Result<Change> plan_create(const View& view, size_t copies, const NodeId& from) {
  if (view.is_created()) return error("the cluster exists already; cellar cluster rebalance adds new nodes to it");
  for (const auto& [id, node] : view.nodes) {
    if (!node.has_own_data || !from.empty() || !view.alive.contains(id)) continue;
    return error("node {0} has data; to keep it, say --from {0}, or else start that node with an empty folder",
                 printable(node.address()));
  }
  if (!from.empty() && !view.nodes.contains(from)) return error("this node has not registered with etcd yet");
  std::vector<NodeId> spares = spares_in(view);
  std::erase(spares, from);
  if (const size_t count = spares.size() + (from.empty() ? 0 : 1); count < copies) {
    return error("{} copies need as many nodes, and {} can be used; start more, or lower --copies", copies, count);
  }

  std::vector<ShardRecord> shards = form_shards(view, spares, copies, from);
  for (size_t slot = 0; slot < kHashSlots; ++slot) {
    shards[from.empty() ? slot * shards.size() / kHashSlots : 0].slots.add(static_cast<HashSlot>(slot));
  }
  Change change(view);
  ClusterRecord cluster = view.cluster;
  cluster.copies = copies;
  for (const ShardRecord& shard : shards) change.put(++cluster.last_shard, shard);
  change.put(cluster);
  change.expect_all();
  return change;
}

Result<Change> plan_rebalance(const View& view) {
  CELLAR_TRY(check_created(view));
  Change change(view);
  ClusterRecord cluster = view.cluster;
  std::vector<NodeId> spares = spares_in(view);
  for (const ShardRecord& shard : form_shards(view, spares, cluster.copies, {}))
    change.put(++cluster.last_shard, shard);
  cluster.is_balancing = true;
  cluster.failure.clear();
  change.put(cluster);
  change.expect_all();
  return change;
}

Result<Change> plan_drain(const View& view, const NodeId& node) {
  Change change(view);
  change.expect_all();
  NodeRecord record = view.nodes.at(node);
  record.is_draining = true;
  change.put(node, record);
  const ShardId id = view.shard_of(node);
  if (id == 0) return change;

  // A spare takes its place if there is one. Otherwise the whole shard goes, so that no slot has fewer copies.
  ShardRecord shard = view.shards.at(id);
  ClusterRecord cluster = view.cluster;
  cluster.failure.clear();
  const auto stays = [&](const NodeId& member) {
    return member != node && view.nodes.contains(member) && !view.nodes.at(member).is_draining;
  };
  const auto staying = static_cast<size_t>(std::count_if(shard.members.begin(), shard.members.end(), stays));
  const bool is_replaceable = !shard.is_draining && staying + spares_in(view).size() >= cluster.copies;
  if (!is_replaceable && has_other_shard(view, id)) {
    shard.is_draining = cluster.is_balancing = true;
    change.put(id, shard);
  } else if (!is_replaceable && staying + spares_in(view).size() == 0) {
    return error("node {} has the last copy of the data, and there is no other to take it",
                 printable(record.address()));
  }
  change.put(cluster);
  return change;
}

Result<Change> plan_forget(const View& view, const NodeId& node) {
  Change change(view);
  change.expect_all();
  change.erase<NodeRecord>(node);
  const ShardId id = view.shard_of(node);
  if (id == 0) return change;
  ShardRecord shard = view.shards.at(id);
  if (shard.slots.empty() && !is_moving(view, id)) {
    change.erase<ShardRecord>(id);
    return change;
  }
  const std::string address = printable(view.nodes.at(node).address());
  if (view.alive.contains(node)) return error("node {} is running in shard {}; drain it first", address, id);
  if (shard.in_sync.contains(node)) {
    return error(
        "shard {0} counts on node {1} for its latest writes. Start it, wait for the failover, or see cellar cluster "
        "failover {0} --accept-data-loss",
        id, address);
  }
  shard.members.erase(node);
  change.put(id, shard);
  return change;
}

Result<Change> plan_failover(const View& view, ShardId id, bool accepts_loss) {
  if (view.shard(id) == nullptr) return error("there is no shard {}", id);
  ShardRecord shard = view.shards.at(id);
  const auto first_alive = [&](const auto& nodes, const NodeId& except) {
    const auto found = std::find_if(nodes.begin(), nodes.end(),
                                    [&](const NodeId& node) { return node != except && view.alive.contains(node); });
    return found != nodes.end() ? *found : NodeId();
  };
  Change change(view);
  change.expect_all();
  if (is_serving(view, shard)) {
    shard.successor = first_alive(shard.in_sync, shard.primary);
    if (shard.successor.empty()) return error("shard {} has no replica in sync to take over", id);
    change.put(id, shard);
    return change;
  }
  const NodeId in_sync = first_alive(shard.in_sync, {});
  // An intact member takes over by itself.
  if (!in_sync.empty() && !(accepts_loss && shard.claims.contains(in_sync))) return change;
  if (!accepts_loss) {
    return error("no node that has all of shard {}'s writes is running. Start one, or say --accept-data-loss", id);
  }
  NodeId chosen = in_sync.empty() ? first_alive(shard.members, {}) : in_sync;
  if (chosen.empty()) chosen = first_alive(spares_in(view), {});
  if (chosen.empty()) return error("shard {} has no member running, and there is no spare node; start one", id);
  // The node finds itself named by a record that is not its own run's, and so takes the next epoch. A spare starts
  // empty.
  shard.keeps_data = !shard.members.insert(chosen).second;
  shard.primary = chosen;
  shard.run.clear();
  shard.heir.clear();
  shard.in_sync = {chosen};
  shard.claims.clear();
  shard.stale = ~shard.slots;
  ++shard.epoch;
  change.put(id, shard);
  return change;
}

Result<NodeId> node_named(const View& view, std::string_view name) {
  constexpr size_t kShortestPrefix = 4;
  std::vector<NodeId> found;
  for (const auto& [id, node] : view.nodes) {
    if (node.address() == name || (name.size() >= kShortestPrefix && id.starts_with(name))) found.push_back(id);
  }
  if (found.size() == 1) return found[0];
  return error("{} has the id or the address '{}'; cellar cluster status lists the ids",
               found.empty() ? "no node" : "more than one node", printable(name));
}

bool is_open(const View& view, uint64_t id) {
  const auto found = view.moves.find(id);
  if (found == view.moves.end()) return false;
  const MoveRecord& move = found->second;
  return move.alterations == view.alterations && epochs_stand(move, view.shards.at(move.from), view.shards.at(move.to));
}

Change plan_abort(const View& view, uint64_t id, std::string_view failure) {
  const MoveRecord& move = view.moves.at(id);
  ShardRecord to = view.shards.at(move.to);
  abort_move(move, to);
  Change change(view);
  change.erase<MoveRecord>(id);
  change.put(move.to, to);
  if (failure.empty()) return change;
  ClusterRecord cluster = view.cluster;
  cluster.is_balancing = false;
  cluster.failure = failure;
  change.put(cluster);
  // A shard that keeps some slots must have its lost replicas replaced again.
  for (const auto& [number, shard] : view.shards) {
    if (shard.is_draining && !shard.slots.empty()) end_drain(view, number, number == move.to ? to : shard, change);
  }
  return change;
}

Change plan_handover(const View& view, uint64_t id, const HandoverRecord& handover) {
  const MoveRecord& move = view.moves.at(id);
  ShardRecord from = view.shards.at(move.from);
  ShardRecord to = view.shards.at(move.to);
  finish_move(move, handover.time, from, to);
  Change change(view);
  change.expect(View::kAlterationsKey);
  change.erase<MoveRecord>(id);
  change.put(move.from, from);
  change.put(move.to, to);
  if (view.cluster.longest_history > 0) change.put(id, handover);
  return change;
}

Change plan_next_step(const View& view, const Members& lost, Timestamp now) {
  for (const auto& [id, move] : view.moves) {
    if (!is_open(view, id)) return plan_abort(view, id);
  }
  Change change(view);
  for (const auto& [id, shard] : view.shards) {
    if (change.empty()) plan_members(view, id, lost, change);
  }
  if (change.empty() && view.cluster.is_balancing) plan_move(view, change);
  for (const auto& [name, table] : view.tables) {
    const auto is_maker = [&maker = table->maker](const auto& entry) { return entry.second == maker; };
    if (change.empty() && !table->maker.empty() && std::none_of(view.alive.begin(), view.alive.end(), is_maker)) {
      change.erase<TableRecord>(name);
    }
  }
  for (const auto& [id, handover] : view.handovers) {
    // History is removed a file at a time, and so may last somewhat longer than it must.
    const int64_t kept = (2 * view.cluster.longest_history + 3600) * kMicrosPerSecond;
    if (change.empty() && now - handover.time > kept) change.erase<HandoverRecord>(id);
  }
  change.expect_all();
  return change;
}

}  // namespace cellar::cluster
