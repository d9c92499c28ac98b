#include "tools/cluster/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "tools/cli/text_table.h"
#include "tools/tables/output.h"

namespace cellar::tools::cluster {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Layout::Node, id, address, machine, role, in_sync, up, draining, has_own_data, lag,
                                   used_memory, maxmemory)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Layout::Shard, id, epoch, serving, slots, draining, nodes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Layout::Move, from, to, slots)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Layout, name, etcd, etcd_failure, copies, balancing, failure, shards, spares, moves)

namespace {

std::string state_of(const Layout::Node& node, const Layout::Shard* shard) {
  if (!node.up) return "down";
  if (shard == nullptr && node.has_own_data) return "has its own data";
  if (shard == nullptr) return node.draining ? "drained" : "ready";
  const std::string_view draining = node.draining ? ", draining" : "";
  if (node.role == "primary") return fmt::format("{}{}", shard->serving ? "serving" : "not serving", draining);
  return fmt::format("{}{}", node.in_sync ? "in sync" : "catching up", draining);
}

void add_node_line(const Layout::Node& node, const Layout::Shard* shard, TextTable& table) {
  constexpr size_t kShownDigits = 8;
  const bool is_first = shard != nullptr && &node == shard->nodes.data();
  std::string memory = node.up ? format_bytes(node.used_memory) : "";
  if (node.maxmemory > 0) memory += " of " + format_bytes(node.maxmemory);
  for (const std::string& field :
       {is_first ? std::to_string(shard->id) : "", is_first ? std::to_string(shard->slots) : "",
        node.id.substr(0, kShownDigits), node.address, node.role, state_of(node, shard),
        node.role == "replica" && node.up ? std::to_string(node.lag) : "", memory}) {
    table.add(for_terminal(field));
  }
}

}  // namespace

bool Layout::Shard::is_settled() const {
  return serving && std::all_of(nodes.begin(), nodes.end(), [](const Node& node) { return node.in_sync || !node.up; });
}

Result<Layout> Layout::fetch(Client& client) {
  const Result<Reply> reply = client.call({"CLUSTER", "STATUS"});
  if (reply.status().message().find("cluster support disabled") != std::string_view::npos) {
    return error("the server is no cluster's node; start it with --cluster-etcd and --cluster-name");
  }
  CELLAR_TRY(reply.status());
  try {
    auto layout = nlohmann::json::parse(reply->text).get<Layout>();
    layout.json = reply->text;
    return layout;
  } catch (const nlohmann::json::exception&) {
    return error("the server's status is of another format; use the cellar that came with the server");
  }
}

const Layout::Shard* Layout::shard(uint32_t id) const {
  const auto found = std::find_if(shards.begin(), shards.end(), [&](const Shard& each) { return each.id == id; });
  return found != shards.end() ? &*found : nullptr;
}

const Layout::Shard* Layout::shard_of(std::string_view node) const {
  const auto is_named = [&](const Node& each) { return each.address == node || each.id.starts_with(node); };
  for (const Shard& each : shards) {
    if (std::any_of(each.nodes.begin(), each.nodes.end(), is_named)) return &each;
  }
  return nullptr;
}

std::string Layout::describe() const {
  const std::vector<std::string> headings = {"shard", "slots", "node", "address", "role", "state", "lag", "memory"};
  TextTable table(headings.size());
  for (const std::string& heading : headings) table.add(heading);
  for (const Shard& each : shards) {
    for (const Node& node : each.nodes) add_node_line(node, &each, table);
  }
  for (const Node& node : spares) add_node_line(node, nullptr, table);
  std::string text;
  table.write(text);

  if (shards.empty()) text += "The cluster has not been created; see cellar cluster create\n";
  for (const Move& move : moves) {
    text += fmt::format("Moving {} from shard {} to shard {}\n", counted(move.slots, "slot"), move.from, move.to);
  }
  if (!failure.empty()) text += fmt::format("The last rebalance or drain was given up: {}\n", for_terminal(failure));
  if (!etcd) text += fmt::format("This may be out of date, and failovers must wait: {}\n", for_terminal(etcd_failure));
  return text;
}

std::string Layout::progress() const {
  std::vector<std::string> parts;
  for (const Shard& each : shards) {
    const std::string_view state = each.is_settled() ? "" : each.serving ? " (copying)" : " (no primary)";
    parts.push_back(fmt::format("shard {}: {}{}", each.id, counted(each.slots, "slot"), state));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace cellar::tools::cluster
