#include "server/cluster/controller.h"

#include <algorithm>

#include "cluster/planner.h"
#include "server/cluster/catalog_editor.h"
#include "server/cluster/membership.h"
#include "server/config/log.h"

namespace cellar::cluster {
namespace {

constexpr int64_t kAnnounceEvery = kMicrosPerSecond;
// A change of a table is normally finished by the node that began it.
constexpr int64_t kFinishChangesAfter = 5 * kMicrosPerSecond;

// The count of writes starts again in an etcd that has been rebuilt.
int64_t next_place(const View& view) {
  int64_t place = view.writes;
  for (const auto& [id, node] : view.nodes) place = std::max(place, node.joined + 1);
  return place;
}

}  // namespace

Controller::Controller(Cluster& cluster)
    : cluster_(cluster), thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Controller::run(const std::stop_token& stop) {
  Metadata& metadata = cluster_.metadata();
  std::string last_failure;
  int64_t announced_at = INT64_MIN / 2;
  for (int64_t pause = 0; sleep_unless_stopped(stop, pause);) {
    const Metadata::Copy copy = metadata.copy();
    const View& view = *copy.view;
    pause = view.cluster.is_balancing || registered_with_.empty() ? 20 : 100;
    if (!copy.health || !cluster_.membership().has_begun()) {
      away_since_.clear();
      continue;
    }
    if (registered_with_.empty() || registered_with_ != view.cluster.id) {
      const Status registered = register_node(view);
      if (!registered && std::exchange(last_failure, registered.message()) != registered.message()) {
        log(LogLevel::kWarning, "cluster: cannot register yet: {}", last_failure);
      }
      continue;
    }
    // A failure shows in the next read too, which reports it.
    if (cluster_.elapsed() - announced_at >= kAnnounceEvery && view.nodes.contains(cluster_.id())) {
      announced_at = cluster_.elapsed();
      static_cast<void>(metadata.announce(cluster_.id(), cluster_.node().run_id()));
    }
    const Members lost = lost_nodes(view);
    if (!is_in_charge(view)) continue;
    finish_changes(view);
    const Change step = plan_next_step(view, lost, cluster_.node().engine().clock().now());
    if (!step.empty()) static_cast<void>(metadata.commit(step));
  }
}

Result<std::string> Controller::own_host() const {
  const std::shared_ptr<const Config> config = cluster_.node().config();
  if (!config->cluster_host.empty()) return config->cluster_host;
  std::string loopback;
  for (std::string address : config->bind) {
    if (address.starts_with('-')) address.erase(0, 1);
    if (address == "*" || address == "::*" || address == "0.0.0.0" || address == "::")
      return cluster_.metadata().own_host();
    if (!address.starts_with("127.") && address != "::1" && address != "localhost") return address;
    if (loopback.empty()) loopback = address;
  }
  if (loopback.empty()) return error("bind has no address");
  return loopback;
}

bool Controller::has_own_data() const {
  Context context(cluster_.node().engine());
  context.hold(GlobalLock::kShared);
  return !cluster_.file().has_joined && context.engine().has_data();
}

Status Controller::register_node(const View& view) {
  const std::shared_ptr<const Config> config = cluster_.node().config();
  Change change(view);
  if (view.cluster.id.empty()) {
    change.put(ClusterRecord{.id = random_hex(32), .secret = random_hex(64)});
    return cluster_.metadata().commit(change).status();
  }
  const auto known = view.nodes.find(cluster_.id());
  NodeRecord own = known != view.nodes.end() ? known->second : NodeRecord{.joined = next_place(view)};
  const NodeRecord before = own;
  own.host = CELLAR_TRY(own_host());
  own.port = config->port != 0 ? config->port : config->tls_port;
  own.cluster_port = config->peer_port;
  own.machine = boot_id();
  own.has_own_data = has_own_data();
  const bool is_elsewhere = own.address() != before.address() || own.cluster_port != before.cluster_port;
  if (is_elsewhere && view.alive.contains(cluster_.id()) && view.alive.at(cluster_.id()) != cluster_.node().run_id()) {
    return error("a node with this folder's id seems to be running at {}", printable(before.address()));
  }
  if (encode(own) != encode(before)) {
    change.put(cluster_.id(), own);
    if (!CELLAR_TRY(cluster_.metadata().commit(change))) return {};
  }
  registered_with_ = view.cluster.id;
  log(LogLevel::kNotice, "cluster: registered in '{}' as {}", config->cluster_name, printable(own.address()));
  return {};
}

bool Controller::is_in_charge(const View& view) const {
  if (!view.nodes.contains(cluster_.id())) return false;
  const std::pair own(view.nodes.at(cluster_.id()).joined, cluster_.id());
  return std::none_of(view.nodes.begin(), view.nodes.end(), [&](const auto& other) {
    return view.alive.contains(other.first) && std::pair(other.second.joined, other.first) < own;
  });
}

Members Controller::lost_nodes(const View& view) {
  const auto patience = static_cast<int64_t>(cluster_.node().config()->replace_after) * kMicrosPerSecond;
  const int64_t now = cluster_.elapsed();
  std::erase_if(away_since_, [&](const auto& entry) {
    return view.alive.contains(entry.first) || !view.nodes.contains(entry.first);
  });
  Members lost;
  for (const auto& [id, node] : view.nodes) {
    if (!view.alive.contains(id) && now - away_since_.try_emplace(id, now).first->second >= patience) lost.insert(id);
  }
  return lost;
}

void Controller::finish_changes(const View& view) {
  const int64_t now = cluster_.elapsed();
  std::map<std::string, int64_t> pending;
  for (const auto& [name, table] : view.tables) {
    if (table->pending.empty()) continue;
    int64_t& since = pending[table->pending] = pending_since_.try_emplace(table->pending, now).first->second;
    if (now - since < kFinishChangesAfter || (finishing_ && !finishing_->is_done)) continue;
    since = now;
    const auto settle = [&cluster = cluster_, table_name = name](const std::stop_token& stop, Reply& /*reply*/) {
      return CatalogEditor(cluster, stop).settle(table_name);
    };
    if (auto started = cluster_.operations().start(settle)) finishing_ = *started;
  }
  pending_since_ = std::move(pending);
}

}  // namespace cellar::cluster
