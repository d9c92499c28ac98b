#include "tools/cluster/cluster.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <thread>

#include "base/number.h"
#include "base/text.h"
#include "tools/cli/text_table.h"
#include "tools/cluster/backup.h"
#include "tools/cluster/layout.h"
#include "tools/tables/definition.h"
#include "tools/tables/output.h"

namespace cellar::tools {
namespace cluster {
namespace {

struct ClusterFlags {
  std::string action;
  std::string subject;
  uint64_t copies = 0;
  std::string from;
  bool json = false;
  bool accepts_loss = false;
};

// The cluster does the work, so it goes on if this is interrupted. It is judged only on layouts that show the request.
Result<Layout> await_layout(Client& client, const std::function<Result<bool>(const Layout&)>& is_done) {
  using Steady = std::chrono::steady_clock;
  constexpr auto kLongestTrouble = std::chrono::seconds(30);
  std::string shown;
  for (Steady::time_point healthy_at = Steady::now();; std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    Layout layout = CELLAR_TRY(Layout::fetch(client));
    if (CELLAR_TRY(is_done(layout))) return layout;
    if (std::exchange(shown, layout.progress()) != layout.progress()) fmt::print(stderr, "{}\n", shown);
    const auto down = std::find_if(layout.shards.begin(), layout.shards.end(),
                                   [](const Layout::Shard& shard) { return !shard.serving; });
    if (layout.etcd && down == layout.shards.end()) healthy_at = Steady::now();
    if (Steady::now() - healthy_at < kLongestTrouble) continue;
    return error("{}. The request is recorded, and the cluster goes on with it when it can",
                 layout.etcd ? fmt::format("shard {} has no primary", down->id) : for_terminal(layout.etcd_failure));
  }
}

Result<bool> is_at_rest(const Layout& layout) {
  return !layout.shards.empty() && !layout.balancing && layout.moves.empty() &&
         std::all_of(layout.shards.begin(), layout.shards.end(), std::mem_fn(&Layout::Shard::is_settled));
}

Result<bool> is_balanced(const Layout& layout) {
  if (!layout.failure.empty()) return error("{}. No data was lost", for_terminal(layout.failure));
  return is_at_rest(layout);
}

Status show(const Layout& layout) {
  std::string text = layout.describe();
  return write_out(text);
}

void warn_of_shared_machines(const Layout& layout) {
  std::vector<uint32_t> crowded;
  for (const Layout::Shard& shard : layout.shards) {
    std::set<std::string> machines;
    for (const Layout::Node& node : shard.nodes) machines.insert(node.machine);
    if (machines.size() < shard.nodes.size()) crowded.push_back(shard.id);
  }
  if (crowded.empty()) return;
  fmt::print(stderr, "There are too few machines, so copies share one in shard {}. Its loss would take them all\n",
             fmt::join(crowded, ", "));
}

Status create(const ClusterFlags& flags, const Endpoint& given) {
  constexpr uint64_t kUsualCopies = 2;
  Words request = {"CLUSTER", "CREATE", std::to_string(flags.copies != 0 ? flags.copies : kUsualCopies)};
  Endpoint server = given;
  if (!flags.from.empty()) {
    const Result<Endpoint> from = parse_uri("redis://" + flags.from);
    if (!from || flags.from.find_first_of("/@?") != std::string::npos) {
      return error("--from takes HOST:PORT, not '{}'", printable(flags.from));
    }
    server.host = from->host;
    server.port = from->port;
    server.socket.clear();
    request.emplace_back("KEEP");
  }
  Client client = CELLAR_TRY(Client::connect(server));
  CELLAR_TRY(Layout::fetch(client));
  CELLAR_TRY(call(client, request));
  const Layout layout = CELLAR_TRY(await_layout(client, is_at_rest));
  warn_of_shared_machines(layout);
  if (!flags.from.empty() && layout.shards.size() > 1) {
    fmt::print(stderr, "The first shard has all the data; cellar cluster rebalance spreads it\n");
  }
  return show(layout);
}

Status rebalance(Client& client) {
  CELLAR_TRY(client.call({"CLUSTER", "REBALANCE"}));
  const Layout layout = CELLAR_TRY(await_layout(client, is_balanced));
  warn_of_shared_machines(layout);
  return show(layout);
}

Status drain(Client& client, const std::string& node) {
  CELLAR_TRY(client.call({"CLUSTER", "DRAIN", node}));
  const Layout layout = CELLAR_TRY(await_layout(client, [&](const Layout& now) -> Result<bool> {
    const Layout::Shard* shard = now.shard_of(node);
    return CELLAR_TRY(is_balanced(now)) && (shard == nullptr || (shard->draining && shard->slots == 0));
  }));
  fmt::print(stderr, "No rows depend on {0} now. Before stopping it: cellar cluster forget {0}\n", for_terminal(node));
  return show(layout);
}

Status fail_over(Client& client, const Layout& before, const ClusterFlags& flags) {
  const int64_t number = parse_integer(flags.subject).value_or(0);
  const Layout::Shard* old = number > 0 && number <= UINT32_MAX ? before.shard(static_cast<uint32_t>(number)) : nullptr;
  if (old == nullptr)
    return error("there is no shard '{}'; cellar cluster status lists them", printable(flags.subject));
  Words request = {"CLUSTER", "FAILOVER", flags.subject};
  if (flags.accepts_loss) request.emplace_back("ACCEPTLOSS");
  CELLAR_TRY(call(client, request));
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  return show(CELLAR_TRY(await_layout(client, [&](const Layout& now) -> Result<bool> {
    const Layout::Shard* shard = now.shard(old->id);
    if (shard != nullptr && shard->epoch > old->epoch && shard->serving) return true;
    if (std::chrono::steady_clock::now() < deadline) return false;
    return error("shard {} has not changed its primary within a minute; the nodes' logs say why", old->id);
  })));
}

Status check_flags(const ClusterFlags& flags) {
  constexpr std::pair<std::string_view, std::string_view> kSubjects[] = {
      {"create", ""},        {"status", ""},    {"rebalance", ""},  {"drain", "NODE"}, {"forget", "NODE"},
      {"failover", "SHARD"}, {"backup", "DIR"}, {"restore", "DIR"}, {"recover", ""}};
  const auto* known = std::find_if(std::begin(kSubjects), std::end(kSubjects),
                                   [&](const auto& each) { return each.first == flags.action; });
  if (known == std::end(kSubjects)) return error("there is no action '{}'; see --help", printable(flags.action));
  if (flags.subject.empty() && !known->second.empty()) return error("{} needs a {}", flags.action, known->second);
  if (!flags.subject.empty() && known->second.empty()) return error("{} takes no argument", flags.action);
  if (flags.action != "create" && (flags.copies != 0 || !flags.from.empty())) {
    return error("--copies and --from are for create");
  }
  if (flags.action != "status" && flags.json) return error("--json is for status");
  if (flags.action != "failover" && flags.accepts_loss) return error("--accept-data-loss is for failover");
  return {};
}

Status run_action(const ClusterFlags& flags, const Endpoint& server) {
  CELLAR_TRY(check_flags(flags));
  if (flags.action == "create") return create(flags, server);
  Client client = CELLAR_TRY(Client::connect(server));
  const Layout layout = CELLAR_TRY(Layout::fetch(client));
  if (flags.action == "rebalance") return rebalance(client);
  if (flags.action == "drain") return drain(client, flags.subject);
  if (flags.action == "failover") return fail_over(client, layout, flags);
  if (flags.action == "backup") return back_up(client, flags.subject);
  if (flags.action == "restore") return restore(client, flags.subject);
  if (flags.action == "forget") CELLAR_TRY(client.call({"CLUSTER", "FORGET", flags.subject}));
  if (flags.action == "recover") CELLAR_TRY(client.call({"CLUSTER", "RECOVER"}));
  if (flags.action != "status") return show(CELLAR_TRY(Layout::fetch(client)));
  std::string text = flags.json ? layout.json + "\n" : layout.describe();
  return write_out(text);
}

}  // namespace
}  // namespace cluster

Tool cluster_tool() {
  const auto flags = std::make_shared<cluster::ClusterFlags>();
  return {
      .name = "cluster",
      .summary = "Create, inspect, grow, shrink, back up and mend a cluster",
      .options = {{"ACTION", "", &flags->action, "One of those below", true},
                  {"ARGUMENT", "", &flags->subject, "The action's NODE, SHARD or DIR"},
                  {"--copies", "N", Count{&flags->copies, 1, 16}, "For create: the nodes in each shard (2)"},
                  {"--from", "HOST:PORT", &flags->from, "For create: the node whose data the cluster starts with"},
                  {"--json", "", &flags->json, "For status: print JSON"},
                  {"--accept-data-loss", "", &flags->accepts_loss,
                   "For failover: let a node lead although it may lack writes"}},
      .notes =
          "Actions, which any node takes:\n"
          "  create          form shards of the nodes that have registered\n"
          "  status          show the shards, roles, lag, memory and moves\n"
          "  rebalance       form shards of the spare nodes, and spread the slots evenly\n"
          "  drain NODE      take a node's work away; NODE is its address, or the start of its id\n"
          "  forget NODE     remove a node that has been drained or lost\n"
          "  failover SHARD  give a shard another primary\n"
          "  backup DIR      write all the data, as of one instant, to a new folder\n"
          "  restore DIR     load a backup into an empty cluster of any size\n"
          "  recover         put the nodes' copy of the records back into etcd\n",
      .example = "cellar cluster status -h 10.0.0.1",
      .run = [flags](const Endpoint& server) { return cluster::run_action(*flags, server); },
  };
}

}  // namespace cellar::tools
