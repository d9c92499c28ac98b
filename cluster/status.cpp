#include "cluster/status.h"

#include "cluster/json.h"

namespace cellar::cluster {

std::string status_json(std::string_view name, const View& view, const std::map<NodeId, NodeState>& states,
                        const Status& etcd) {
  const auto state_of = [&](const NodeId& id) { return states.contains(id) ? states.at(id) : NodeState(); };
  const auto describe = [&](const NodeId& id, const ShardRecord* shard) -> Json {
    const NodeRecord node = view.nodes.contains(id) ? view.nodes.at(id) : NodeRecord();
    const NodeState state = state_of(id);
    const Sequence end = shard != nullptr && states.contains(id) ? state_of(shard->primary).log_end : 0;
    return {{"id", id},
            {"address", node.address()},
            {"cluster_port", node.cluster_port},
            {"machine", node.machine},
            {"role", shard == nullptr ? "spare" : (shard->primary == id ? "primary" : "replica")},
            {"in_sync", shard != nullptr && shard->in_sync.contains(id)},
            {"up", states.contains(id)},
            {"draining", node.is_draining},
            {"has_own_data", shard == nullptr && node.has_own_data},
            {"lag", end - std::min(end, state.log_end)},
            {"used_memory", state.used_memory},
            {"maxmemory", state.max_memory}};
  };

  Json shards = Json::array();
  for (const auto& [id, shard] : view.shards) {
    Json nodes = Json::array({describe(shard.primary, &shard)});
    for (const NodeId& member : shard.members) {
      if (member != shard.primary) nodes.push_back(describe(member, &shard));
    }
    shards.push_back({{"id", id},
                      {"epoch", shard.epoch},
                      {"serving", state_of(shard.primary).is_leading},
                      {"slots", shard.slots.size()},
                      {"stale_slots", shard.stale.size()},
                      {"draining", shard.is_draining},
                      {"nodes", nodes}});
  }
  Json spares = Json::array();
  for (const auto& [id, node] : view.nodes) {
    if (view.shard_of(id) == 0) spares.push_back(describe(id, nullptr));
  }
  Json moves = Json::array();
  for (const auto& [id, move] : view.moves) {
    moves.push_back({{"from", move.from}, {"to", move.to}, {"slots", move.slots.size()}});
  }
  return text_of({{"name", name},
                  {"etcd", static_cast<bool>(etcd)},
                  {"etcd_failure", etcd.message()},
                  {"copies", view.cluster.copies},
                  {"balancing", view.cluster.is_balancing},
                  {"failure", view.cluster.failure},
                  {"shards", shards},
                  {"spares", spares},
                  {"moves", moves}});
}

}  // namespace cellar::cluster
