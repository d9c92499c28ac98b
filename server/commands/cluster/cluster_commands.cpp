// What Redis Cluster's clients ask. All of it gives the cluster port, on which Redis's keys get redirects.

#include "base/text.h"
#include "server/cluster/peer.h"
#include "server/commands/groups.h"
#include "server/routing/cluster_client.h"

namespace cellar {
namespace cluster {
namespace {

Result<const View*> view_for(const Session& session) {
  return CELLAR_TRY(cluster_of(session))->placement()->view.get();
}

// The primary comes first.
std::vector<NodeId> listed_members(const View& view, const ShardRecord& shard) {
  std::vector<NodeId> members = {shard.primary};
  std::copy_if(shard.members.begin(), shard.members.end(), std::back_inserter(members),
               [&](const NodeId& id) { return id != shard.primary; });
  std::erase_if(members, [&](const NodeId& id) { return !view.nodes.contains(id); });
  return members;
}

Status cluster_slots(Session& session, Arguments& /*args*/, Reply& reply) {
  const View& view = *CELLAR_TRY(view_for(session));
  std::map<std::pair<HashSlot, HashSlot>, const ShardRecord*> ranges;
  for (const auto& [id, shard] : view.shards) {
    for (const auto& range : shard.slots.ranges()) ranges[range] = &shard;
  }
  reply.array(ranges.size());
  for (const auto& [range, shard] : ranges) {
    std::vector<NodeId> members = listed_members(view, *shard);
    std::erase_if(members, [&in_sync = shard->in_sync](const NodeId& id) { return !in_sync.contains(id); });
    reply.array(2 + members.size());
    reply.integer(range.first);
    reply.integer(range.second);
    for (const NodeId& id : members) {
      reply.array(4);
      reply.bulk(view.nodes.at(id).host);
      reply.integer(view.nodes.at(id).cluster_port);
      reply.bulk(id);
      reply.map(0);
    }
  }
  return {};
}

Status cluster_shards(Session& session, Arguments& /*args*/, Reply& reply) {
  const View& view = *CELLAR_TRY(view_for(session));
  reply.array(view.shards.size());
  for (const auto& [number, shard] : view.shards) {
    reply.map(2);
    reply.bulk("slots");
    reply.array(2 * shard.slots.ranges().size());
    for (const auto& [first, last] : shard.slots.ranges()) {
      reply.integer(first);
      reply.integer(last);
    }
    reply.bulk("nodes");
    const std::vector<NodeId> members = listed_members(view, shard);
    reply.array(members.size());
    for (const NodeId& id : members) {
      const NodeRecord& node = view.nodes.at(id);
      const char* health = !view.alive.contains(id) ? "fail" : (shard.in_sync.contains(id) ? "online" : "loading");
      reply.map(7);
      reply.bulk("id");
      reply.bulk(id);
      reply.bulk(session.config().peers_use_tls ? "tls-port" : "port");
      reply.integer(node.cluster_port);
      for (const std::string_view text : {"ip", node.host.c_str(), "endpoint", node.host.c_str(), "role",
                                          id == shard.primary ? "master" : "replica", "replication-offset"}) {
        reply.bulk(text);
      }
      reply.integer(0);
      reply.bulk("health");
      reply.bulk(health);
    }
  }
  return {};
}

Status cluster_nodes(Session& session, Arguments& /*args*/, Reply& reply) {
  const View& view = *CELLAR_TRY(view_for(session));
  const NodeId& self = session.service<Cluster>().id();
  std::string text;
  const auto add = [&](const NodeId& id, const ShardRecord& shard) {
    const NodeRecord& node = view.nodes.at(id);
    const bool is_primary = id == shard.primary;
    const bool is_alive = id == self || view.alive.contains(id);
    text +=
        fmt::format("{} {}:{}@{} {}{}{} {} 0 0 {} {}", id, printable(node.host), node.cluster_port, node.cluster_port,
                    id == self ? "myself," : "", is_primary ? "master" : "slave", is_alive ? "" : ",fail",
                    is_primary ? "-" : shard.primary, shard.epoch, is_alive ? "connected" : "disconnected");
    for (const auto& [first, last] : is_primary ? shard.slots.ranges() : SlotSet().ranges()) {
      text += first == last ? fmt::format(" {}", first) : fmt::format(" {}-{}", first, last);
    }
    text += '\n';
  };
  for (const auto& [number, shard] : view.shards) {
    for (const NodeId& id : listed_members(view, shard)) add(id, shard);
  }
  if (view.shard_of(self) == 0 && view.nodes.contains(self)) add(self, {.primary = self});
  reply.verbatim(text);
  return {};
}

Status cluster_info(Session& session, Arguments& /*args*/, Reply& reply) {
  const View& view = *CELLAR_TRY(view_for(session));
  const ShardRecord* own = session.service<Cluster>().placement()->record();
  size_t served = 0;
  size_t size = 0;
  uint64_t epoch = 0;
  for (const auto& [id, shard] : view.shards) {
    served += view.alive.contains(shard.primary) ? shard.slots.size() : 0;
    size += shard.slots.empty() ? 0 : 1;
    epoch += shard.changes;
  }
  // One shard's trouble stops no other, so clients have no reason to give up on the cluster.
  const size_t assigned = view.is_created() ? kHashSlots : 0;
  reply.verbatim(
      fmt::format("cluster_state:{}\r\ncluster_slots_assigned:{}\r\ncluster_slots_ok:{}\r\ncluster_slots_pfail:"
                  "0\r\ncluster_slots_fail:{}\r\n"
                  "cluster_known_nodes:{}\r\ncluster_size:{}\r\ncluster_current_epoch:{}\r\ncluster_my_epoch:{}\r\n",
                  view.is_created() ? "ok" : "fail", assigned, served, assigned - served, view.nodes.size(), size,
                  epoch, own != nullptr ? own->epoch : 0));
  return {};
}

Status cluster_myid(Session& session, Arguments& /*args*/, Reply& reply) {
  reply.bulk(CELLAR_TRY(cluster_of(session))->id());
  return {};
}

Status cluster_keyslot(Session& session, Arguments& args, Reply& reply) {
  CELLAR_TRY(cluster_of(session));
  reply.integer(slot_of(args.next()));
  return {};
}

template <bool kReadsReplica>
Status choose_reads(Session& session, Arguments& /*args*/, Reply& reply) {
  CELLAR_TRY(cluster_of(session));
  ClusterClient::of(session).reads_replica = kReadsReplica;
  reply.ok();
  return {};
}

// Slots change hands whole, so no client is ever told to ask.
Status asking(Session& session, Arguments& /*args*/, Reply& reply) {
  CELLAR_TRY(cluster_of(session));
  reply.ok();
  return {};
}

constexpr uint32_t kTellsLayout = kLoading | kStale;

constexpr CommandSpec kClusterCommands[] = {
    {"cluster|slots", 2, kTellsLayout, 0, kNoKeys, cluster_slots, "",
     "Returns each range of slots with its nodes in sync."},
    {"cluster|shards", 2, kTellsLayout, 0, kNoKeys, cluster_shards, "", "Returns each shard's slots and nodes."},
    {"cluster|nodes", 2, kTellsLayout, 0, kNoKeys, cluster_nodes, "", "Returns a line for each node of a shard."},
    {"cluster|info", 2, kTellsLayout, 0, kNoKeys, cluster_info, "", "Returns the cluster's state and size."},
    {"cluster|myid", 2, kTellsLayout, 0, kNoKeys, cluster_myid, "", "Returns this node's id."},
    {"cluster|keyslot", 3, kTellsLayout, 0, kNoKeys, cluster_keyslot, "key", "Returns a key's slot."},
    {"readonly", 1, kTellsLayout | kFast, acl::kConnection, kNoKeys, choose_reads<true>, "",
     "Lets a replica answer this connection's reads of its shard, which may then be stale."},
    {"readwrite", 1, kTellsLayout | kFast, acl::kConnection, kNoKeys, choose_reads<false>, "", "Undoes READONLY."},
    {"asking", 1, kFast, acl::kConnection, kNoKeys, asking, "", "Does nothing, since no redirect here is an ASK."},
};

}  // namespace
}  // namespace cluster

CommandSpecs cluster_commands() { return cluster::kClusterCommands; }

}  // namespace cellar
