#include "server/cluster/cluster.h"

#include <algorithm>
#include <condition_variable>

#include "base/text.h"
#include "server/cluster/controller.h"
#include "server/cluster/membership.h"
#include "server/cluster/mover.h"
#include "server/cluster/operations.h"
#include "server/config/log.h"
#include "server/replication/replication.h"

namespace cellar::cluster {
namespace {

EtcdSettings etcd_settings_of(const Config& config) {
  return {config.etcd_members(), fmt::format("/cellar/{}/", config.cluster_name),
          config.etcd_user,      config.etcd_password,
          config.etcd_ca_file,   config.etcd_cert_file,
          config.etcd_key_file};
}

}  // namespace

Cluster::Cluster(Node& node)
    : node_(node),
      placement_(std::make_shared<Placement>(Placement{std::make_shared<View>()})),
      operations_(std::make_unique<Operations>()) {
  node.engine().own_slots.emplace();
}

Cluster::~Cluster() { stop(); }

Status Cluster::start() {
  const std::shared_ptr<const Config> config = node_.config();
  const Folder& folder = node_.store().folder();
  const NodeFile found =
      CELLAR_TRY(NodeFile::read(folder)).value_or(NodeFile{.id = random_hex(40), .cluster_name = config->cluster_name});
  if (found.cluster_name != config->cluster_name) {
    return error("{} belongs to the cluster '{}', not to '{}'. Nothing was changed; give this node a folder of its own",
                 folder.shown(), printable(found.cluster_name), config->cluster_name);
  }
  {
    const ScopedLock lock(file_mutex_);
    file_ = found;
  }
  id_ = node_.service<Replication>().name = found.id;
  membership_ = std::make_unique<Membership>(*this);
  metadata_ = std::make_unique<Metadata>(etcd_settings_of(*config), node_.time(), CELLAR_TRY(View::of(found.records)),
                                         [this] { membership_->ring(); });
  if (const Status read = metadata_->read().status(); read.code() == kForeign) {
    return error("{}. Nothing was changed", read.message());
  }
  metadata_->start();
  membership_->start();
  mover_ = std::make_unique<Mover>(*this);
  controller_ = std::make_unique<Controller>(*this);
  return {};
}

void Cluster::step_down() {
  if (controller_) membership_->step_down();
}

void Cluster::stop() {
  if (!controller_) return;
  controller_.reset();
  mover_.reset();
  operations_->stop();
  membership_->stop();
  metadata_->withdraw(id_);
  metadata_->stop();
}

Status Cluster::note_clean_stop() {
  // Until the store has loaded, the file still describes the last run's log.
  if (!membership_ || !membership_->has_begun()) return {};
  return update_file([&](NodeFile& file) {
    file.boot.clear();
    file.synced = node_.store().log_end();
  });
}

std::shared_ptr<const Placement> Cluster::latest() const {
  const ScopedLock lock(mutex_);
  return placement_;
}

Result<bool> Cluster::is_fresh(int64_t time) const {
  if (installed_read_at > time) return true;
  const Metadata::Copy copy = metadata_->copy();
  if (copy.read_at > time) return false;
  metadata_->ring();
  if (copy.health) return false;
  return Status("CLUSTERDOWN", fmt::format("this needs etcd: {}", copy.health.message()));
}

void Cluster::wait_until_installed(const std::stop_token& stop) const {
  const int64_t read_at = metadata_->copy().read_at;
  for (int left = 1000; left > 0 && installed_read_at < read_at && sleep_unless_stopped(stop, 1);) --left;
}

void Cluster::suspect_view() {
  // The watch is usually quicker, and every waiting request would ask.
  constexpr int64_t kLeastPause = 100 * kMicrosPerMilli;
  if (elapsed() - suspected_at_ < kLeastPause) return;
  suspected_at_ = elapsed();
  metadata_->ring();
}

bool Cluster::is_reading(const SlotSet& slots) {
  const ScopedLock lock(mutex_);
  return std::any_of(retired_.begin(), retired_.end(), [&](const std::weak_ptr<const Placement>& each) {
    const std::shared_ptr<const Placement> old = each.lock();
    return old && !(old->served & slots).empty();
  });
}

void Cluster::install(std::shared_ptr<const View> view, ShardId shard, bool is_leading) {
  const auto next = std::make_shared<Placement>(Placement{std::move(view), shard, is_leading, placement_->serial + 1});
  if (is_leading) {
    const auto held = next->view->moves.find(held_move_);
    next->served = next->record()->slots - (held != next->view->moves.end() ? held->second.slots : SlotSet());
  }
  node_.engine().own_slots = next->served;
  {
    const ScopedLock lock(mutex_);
    retired_.push_back(std::exchange(placement_, next));
    std::erase_if(retired_, [](const auto& old) { return old.expired(); });
  }
  if (on_install) on_install(*next);
}

void Cluster::hold_slots_of(uint64_t move) {
  held_move_ = move;
  install(placement_->view, placement_->shard, placement_->is_leading);
}

Status Cluster::wait_until_confirmed(Writer& writer, uint64_t epoch, const std::stop_token& stop) const {
  const Sequence end = CELLAR_TRY(writer.flush());
  CELLAR_TRY(writer.wait_until_safe());
  for (const SyncMonitor& sync = node_.service<Replication>().sync();;) {
    const bool is_confirmed = sync.confirmed() >= end;
    const std::shared_ptr<const Placement> now = latest();
    if (!now->is_leading || now->record()->epoch != epoch) return error("this node no longer leads its shard");
    if (is_confirmed) return {};
    if (!sleep_unless_stopped(stop, 1)) return error("this node is stopping");
  }
}

Status Cluster::update_file(FunctionRef<void(NodeFile&)> change) {
  const ScopedLock lock(file_mutex_);
  change(file_);
  return file_.write(node_.store().folder());
}

NodeFile Cluster::file() const {
  const ScopedLock lock(file_mutex_);
  return file_;
}

Status check_is_lone(const Folder& folder) {
  if (!folder.files().exists(folder.path_of(NodeFile::kName))) return {};
  return error(
      "{} is the folder of a cluster's node, so give --cluster-etcd and --cluster-name. To serve its part of the "
      "data alone, for good, remove {}",
      folder.shown(), NodeFile::kName);
}

bool sleep_unless_stopped(const std::stop_token& stop, int64_t milliseconds) {
  std::mutex own;
  std::unique_lock asleep(own);
  return !std::condition_variable_any().wait_for(asleep, stop, std::chrono::milliseconds(milliseconds),
                                                 [&] { return stop.stop_requested(); });
}

}  // namespace cellar::cluster
