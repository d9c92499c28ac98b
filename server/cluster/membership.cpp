#include "server/cluster/membership.h"

#include <fmt/format.h>

#include <algorithm>

#include "cluster/catalog.h"
#include "server/cluster/peer_call.h"
#include "server/config/log.h"
#include "server/replication/replication.h"

namespace cellar::cluster {
namespace {

constexpr int64_t kStepMillis = 50;
// A primary that must drop a replica, and cannot get etcd to agree, starts no command after the first of these. After
// the second it gives up on the replies that are waiting.
constexpr int64_t kAdmitWhileStalled = 200 * kMicrosPerMilli;
constexpr int64_t kWaitWhileStalled = 3 * kMicrosPerSecond;

// What is left of another shard, or of another time, must not become part of a shard that starts empty.
class NoData final : public Replacement {
 public:
  explicit NoData(Engine& engine) : engine_(engine) {}

  Status check(FunctionRef<Status()> /*go_on*/) override { return {}; }
  Result<Position> load(Progress /*progress*/) override {
    Context context(engine_);
    context.hold(GlobalLock::kExclusive);
    engine_.clear(context);
    engine_.drop_libraries(context);
    return Position{history_after(kNoHistory)};
  }

 private:
  Engine& engine_;
};

std::string names_of(const View& view, const Members& members) {
  std::vector<std::string> names;
  for (const NodeId& id : members)
    names.push_back(view.nodes.contains(id) ? printable(view.nodes.at(id).address()) : id);
  return fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace

Membership::Membership(Cluster& cluster) : cluster_(cluster), node_(cluster.node()) {
  node_.service<Replication>().log_in = [this](Link& link, const Config& /*config*/) { return introduce(link); };
}

Membership::~Membership() { stop(); }

void Membership::start() {
  heartbeats_ = std::make_unique<Heartbeats>(cluster_);
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void Membership::stop() {
  thread_.request_stop();
  ring();
  if (thread_.joinable()) thread_.join();
  heartbeats_.reset();
}

void Membership::ring() {
  const ScopedLock lock(mutex_);
  is_rung_ = true;
  bell_.notify_one();
}

void Membership::step_down() {
  constexpr int64_t kLongest = 2 * kMicrosPerSecond;
  // Until the other nodes have heard, their requests still come here, and must be sent on.
  constexpr auto kLinger = std::chrono::milliseconds(200);
  const auto could_hand_over = [&] {
    const ScopedLock lock(mutex_);
    return agent_ && agent_->beats() && seen_->shard(shard_)->in_sync.size() > 1 && cluster_.metadata().copy().health;
  };
  is_stopping_ = true;
  if (!could_hand_over()) return;
  ring();
  for (const int64_t end = cluster_.elapsed() + kLongest; could_hand_over() && cluster_.elapsed() < end;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  std::this_thread::sleep_for(kLinger);
}

void Membership::run(const std::stop_token& stop) {
  while (!node_.store().has_loaded()) {
    if (!sleep_unless_stopped(stop, 2)) return;
  }
  Writer writer(node_.store(), Writer::kUser);
  std::string last_failure;
  while (!stop.stop_requested()) {
    const Status begun = has_begun_ ? Status() : begin();
    const Result<int64_t> pause = begun ? step(writer) : begun;
    const std::string failure(pause.status().message());
    if (!pause && failure != last_failure) log(LogLevel::kWarning, "cluster: {}", failure);
    last_failure = failure;
    const ScopedLock lock(mutex_);
    bell_.wait_for(mutex_, std::chrono::milliseconds(pause ? *pause : kStepMillis),
                   [&]() REQUIRES(mutex_) { return is_rung_; });
    is_rung_ = false;
  }
}

Status Membership::begin() {
  const NodeFile before = cluster_.file();
  const bool keeps_log = node_.config()->appendonly;
  kept_intact_ = !before.has_joined || (keeps_log && before.has_whole_log(node_.store().log_end()));
  CELLAR_TRY(cluster_.update_file([&](NodeFile& file) {
    file.is_intact = kept_intact_;
    file.keeps_log = keeps_log;
    file.boot = boot_id();
  }));
  if (!kept_intact_)
    log(LogLevel::kNotice, "cluster: this node may have lost writes, so it leads only if no intact one can");
  log(LogLevel::kNotice, "cluster: this is node {}", cluster_.id());
  const ScopedLock lock(mutex_);
  agent_.emplace(cluster_.id(), node_.run_id(), kept_intact_, cluster_.elapsed());
  has_begun_ = true;
  return {};
}

// A copy of a running node's folder has the same id, and must not pass for it. It cannot register its own address.
ShardId Membership::own_shard(const View& view) const {
  const auto own = view.nodes.find(cluster_.id());
  const auto alive = view.alive.find(cluster_.id());
  if (own == view.nodes.end() || own->second.cluster_port != node_.config()->peer_port) return 0;
  const bool may_be_another = alive != view.alive.end() && alive->second != node_.run_id();
  return may_be_another && own->second.machine != boot_id() ? 0 : view.shard_of(cluster_.id());
}

// A node must not act on a record of its shard's members that a restart would make it forget. Other changes can wait.
Status Membership::keep(const std::shared_ptr<const View>& view, ShardId shard, bool is_intact) {
  constexpr int64_t kKeepEvery = kMicrosPerSecond;
  const auto members_in = [&](const View* any) {
    const ShardRecord* record = any != nullptr ? any->shard(shard) : nullptr;
    return record != nullptr ? std::tuple(record->epoch, record->members, record->in_sync)
                             : std::tuple<uint64_t, Members, Members>();
  };
  const bool is_due = kept_ && kept_->writes != view->writes && cluster_.elapsed() - kept_at_ >= kKeepEvery &&
                      cluster_.latest()->view == view;
  if (kept_ && !is_due && is_intact == kept_intact_ && members_in(kept_.get()) == members_in(view.get())) return {};
  CELLAR_TRY(cluster_.update_file([&](NodeFile& file) {
    file.has_joined |= shard != 0;
    file.is_intact = is_intact;
    file.synced = role_.leads ? node_.store().synced() : 0;  // a replica's log may start again
    file.records = view->entries;
  }));
  kept_intact_ = is_intact;
  kept_at_ = cluster_.elapsed();
  kept_ = view;
  return {};
}

Status Membership::empty_store() {
  return node_.store().role().replace(std::make_shared<NoData>(node_.engine()), [] { return true; }).get();
}

Result<int64_t> Membership::step(Writer& writer) {
  const Metadata::Copy copy = cluster_.metadata().copy();
  const View& view = *copy.view;
  const ShardId shard = own_shard(view);
  const ShardRecord* record = view.shard(shard);
  const Revision revision = view.revision_of(Change::key_of<ShardRecord>(shard));
  const auto is_intact = [&] {
    const ScopedLock lock(mutex_);
    return agent_->is_intact();
  };
  const Status kept = keep(copy.view, shard, is_intact());

  const bool founds =
      record != nullptr && record->primary == cluster_.id() && record->run.empty() && !record->keeps_data;
  if (founds && emptied_for_ != revision) {
    CELLAR_TRY(put_into_effect(writer, copy.view, shard, ShardAgent::kIdle));
    CELLAR_TRY(empty_store());
    emptied_for_ = revision;
  }
  const ShardAgent::Plan plan = decide(copy, shard, !node_.store().is_loading());
  // With a full disk, a primary must still be able to hand over or step aside.
  const bool is_bound = !kept && plan.role == ShardAgent::kFollowing;
  const Status effective = put_into_effect(writer, copy.view, shard, is_bound ? ShardAgent::kIdle : plan.role);
  if (cluster_.latest()->view == copy.view) cluster_.installed_read_at = copy.read_at;

  node_.store().insist_on_sync(plan.is_alone);
  // A failed log refuses writes by itself.
  if (plan.is_alone && (!is_alone_ || plan.proposal)) static_cast<void>(node_.store().sync());
  if (std::exchange(is_alone_, plan.is_alone) != plan.is_alone) node_.wake_workers();
  if (plan.wants_read) cluster_.metadata().ring();
  // A candidate must have stopped pulling first.
  if (plan.proposal && (effective || plan.role != ShardAgent::kIdle)) {
    Change change(view);
    change.put(shard, *plan.proposal);
    CELLAR_TRY(cluster_.metadata().commit(change));
  }
  CELLAR_TRY(effective);
  CELLAR_TRY(kept);
  CELLAR_TRY(copy.health);
  return plan.role == ShardAgent::kYielding ? 1 : kStepMillis;
}

ShardAgent::Plan Membership::decide(const Metadata::Copy& copy, ShardId shard, bool is_loaded) {
  Replication& replication = node_.service<Replication>();
  Store& store = node_.store();
  ShardAgent::Observed observed{.read_at = copy.read_at,
                                .is_loaded = is_loaded,
                                .is_fit = static_cast<bool>(store.durability().takes_writes()),
                                .is_stopping = is_stopping_};
  const ShardRecord* record = copy.view->shard(shard);
  observed.is_linked = record != nullptr && role_.epoch == record->epoch && role_.primary.is_set() &&
                       replication.replica_client().status().state == LinkStatus::kUp;
  observed.log_end = store.log_end();
  observed.is_quiet = node_.sliced_writes == 0 && replication.sync().confirmed() >= observed.log_end;

  // In one event, since a replica that the set stopped waiting for in between must not be proposed.
  ShardAgent::Plan plan;
  replication.sync().update([&](InSyncSet& set) {
    const ScopedLock lock(mutex_);
    observed.now = cluster_.elapsed();
    if (std::exchange(shard_, shard) != shard) agent_->leave();
    seen_ = copy.view;
    if (record != nullptr)
      agent_->see(*record, copy.view->revision_of(Change::key_of<ShardRecord>(shard)), observed.now);
    observed.caught_up = set.wanted();
    plan = agent_->plan(observed);
    // A primary that has been replaced goes on waiting for its replicas, until its role has changed.
    if (plan.role >= ShardAgent::kLeading || !role_.leads) set.adopt(plan.waited_for);
    watch_for_stall(plan, observed.caught_up, observed.now);
    publish_lease();
  });

  if (plan.role >= ShardAgent::kLeading && std::exchange(waited_for_, plan.waited_for) != plan.waited_for) {
    log(LogLevel::kNotice, "cluster: replicas in sync: {}",
        plan.waited_for.empty() ? "none" : names_of(*copy.view, waited_for_));
  }
  if (role_.leads && plan.role >= ShardAgent::kLeading) {
    ScopedLock lock(mutex_);
    const bool gives_up = stalled_since_ && observed.now - *stalled_since_ >= kWaitWhileStalled;
    lock.unlock();
    replication.sync().refuse(
        gives_up ? Status(kUncertain,
                          "this primary reaches neither a replica in sync nor etcd, so another may have its place")
                 : Status());
  }
  return plan;
}

void Membership::watch_for_stall(const ShardAgent::Plan& plan, const Members& caught_up, int64_t now) {
  const bool is_waiting =
      !std::includes(caught_up.begin(), caught_up.end(), plan.waited_for.begin(), plan.waited_for.end());
  stalled_since_ = is_waiting ? std::optional(stalled_since_.value_or(now)) : std::nullopt;
  is_stalled_ = is_waiting && now - *stalled_since_ >= kAdmitWhileStalled;
}

void Membership::publish_lease() { cluster_.lease_end = is_stalled_ ? 0 : agent_->lease_end(); }

Status Membership::put_into_effect(Writer& writer, const std::shared_ptr<const View>& view, ShardId shard,
                                   ShardAgent::Role planned) {
  const ShardRecord* record = view->shard(shard);
  Role role{planned >= ShardAgent::kLeading, planned == ShardAgent::kIdle ? 0 : record->epoch};
  if (planned == ShardAgent::kFollowing && view->nodes.contains(record->primary)) {
    role.primary = {view->nodes.at(record->primary).host, view->nodes.at(record->primary).cluster_port};
  }
  const bool serves = planned == ShardAgent::kLeading;
  if (const auto now = cluster_.latest();
      role == role_ && now->view == view && now->shard == shard && now->is_leading == serves) {
    return {};
  }

  Context& context = writer.context();
  if (!context.hold(GlobalLock::kExclusive, true)) return error("a script keeps a change from taking effect");
  if (role != role_) {
    // Blocked clients are sent on before the change of role would fail them.
    cluster_.install(view, shard, false);
    node_.service<Replication>().take_role(role.leads, role.primary);
    if (role.leads) log(LogLevel::kNotice, "cluster: leading shard {} in epoch {}", shard, role.epoch);
    role_ = role;
    applied_catalog_ = {-1, 0};
  }
  Status applied;
  if (const std::pair catalog(view->catalog_revision, view->tables.size()); serves && catalog != applied_catalog_) {
    applied = apply_catalog(context, *view, [&] { return writer.admit({Access::kChange, Access::kSliceBytes}); });
    if (applied) applied_catalog_ = catalog;
  }
  cluster_.install(view, shard, serves && applied);
  context.release();
  static_cast<void>(writer.flush());  // a failed log refuses writes by itself
  return applied;
}

// The primary then checks that it leads this epoch, since its address alone may by now be anybody's.
Status Membership::introduce(Link& link) const {
  const std::shared_ptr<const Placement> placement = cluster_.latest();
  const ShardRecord* record = placement->record();
  if (record == nullptr) return Link::interrupted();
  CELLAR_TRY(link.call(
      {"CPEER", "HELLO", std::to_string(kProtocolVersion), placement->view->cluster.secret, record->primary}));
  return link.call({"CPEER", "FOLLOW", std::to_string(placement->shard), std::to_string(record->epoch)}).status();
}

std::optional<Heartbeats::Round> Membership::next_beats() const {
  const ScopedLock lock(mutex_);
  if (!agent_ || !agent_->beats()) return std::nullopt;
  return Heartbeats::Round{seen_, shard_};
}

void Membership::hear(const NodeId& member, uint64_t epoch, int64_t sent_at, ShardAgent::Answer answer) {
  const ScopedLock lock(mutex_);
  agent_->hear(member, epoch, sent_at, answer);
  publish_lease();
}

std::optional<ShardAgent::Answer> Membership::answer(ShardId shard, ShardAgent::Beat beat, Revision revision) {
  const std::shared_ptr<const Placement> placement = cluster_.latest();
  const bool is_fit = !is_stopping_ && node_.store().durability().takes_writes();
  const ScopedLock lock(mutex_);
  const int64_t now = cluster_.elapsed();
  std::optional<ShardAgent::Answer> given = agent_ && shard == shard_ ? agent_->answer(beat, now) : std::nullopt;
  if (!given) return given;
  given->is_fit = is_fit;
  if (placement->shard == shard && given->is_intact && placement->record()->in_sync.contains(cluster_.id()) &&
      placement->view->revision_of(Change::key_of<ShardRecord>(shard)) >= revision) {
    stale_reads_until_ = now + ShardAgent::kDropAfter;
  }
  return given;
}

}  // namespace cellar::cluster
