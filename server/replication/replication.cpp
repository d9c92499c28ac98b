#include "server/replication/replication.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "database/store.h"
#include "server/blocking/waiters.h"
#include "server/core/session.h"

namespace cellar {

void Replication::start() {
  if (!node_.config()->primary.is_set() && !node_.config()->is_clustered()) return;
  Context context(node_.engine());
  context.hold(GlobalLock::kExclusive);
  follow();
}

void Replication::let_replicas_catch_up() {
  const auto longest_wait = std::chrono::seconds(node_.config()->shutdown_timeout);
  Store& store = node_.store();
  if (sync_.ask([](const InSyncSet& set) { return set.empty(); })) return;
  static_cast<void>(store.sync());  // closing the store reports a failure
  const Sequence end = store.safe();
  const auto deadline = std::chrono::steady_clock::now() + longest_wait;
  while (!sync_.ask([&](const InSyncSet& set) { return set.all_have(end); })) {
    if (std::chrono::steady_clock::now() > deadline) {
      return log(LogLevel::kWarning, "stopping although a replica has not caught up in {} s", longest_wait.count());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void Replication::stop() {
  if (failover_) failover_->stop();
  sync_.stop();
  if (replica_client_) replica_client_->stop();
}

void Replication::follow() {
  sync_.change_role(false);
  node_.store().role().follow();
  if (!replica_client_) replica_client_ = std::make_unique<ReplicaClient>(node_, follow_redis_);
}

Failover& Replication::failover() {
  if (!failover_) failover_ = std::make_unique<Failover>(node_);
  return *failover_;
}

Status Replication::change_primary(const Address& primary) {
  if (primary == node_.config()->primary) {
    if (!primary.is_set()) {
      sync_.update([](InSyncSet& set) { set.forget_silent(); });
    } else if (replica_client_->status().state != LinkStatus::kUp) {
      replica_client_->accept_any_primary();
    }
    return {};
  }
  if (node_.is_embedded()) return error("an embedded database cannot be a replica");
  take_role(!primary.is_set(), primary);
  return {};
}

void Replication::take_role(bool leads, const Address& primary) {
  Config config = *node_.config();
  config.primary = primary;
  node_.reconfigure(std::move(config));
  if (replica_client_) replica_client_->restart();
  if (!leads) {
    follow();
    replica_client_->accept_any_primary();
    if (primary.is_set()) log(LogLevel::kNotice, "now a replica of {}", primary.name());
  } else {
    sync_.change_role(true);
    node_.store().role().lead();
    local_writes_.clear();
    log(LogLevel::kNotice, "now a primary");
  }
  ++term_;
  replicas_.forget_acknowledgements();
  node_.service<Waiters>().wake_all(node_);
}

Position Replication::position() const { return node_.store().role().position(); }

Replication::ShownPosition Replication::shown_position() const {
  if (const LinkStatus link = is_replica() ? replica_client_->status() : LinkStatus(); !link.redis_id.empty()) {
    return {printable(link.redis_id), static_cast<int64_t>(link.redis_offset)};
  }
  const Position own = node_.store().role().followed_position();
  return {fmt::format("{:02x}", fmt::join(own.history, "")), offset_of(own.next)};
}

void Replication::allow_local_write(Session& session) {
  if (!is_replica() || !session.context().is_exclusive() || !session.can_read()) return;
  // A Redis's replica makes its own entries anyway.
  node_.store().role().allow_local_writes(replica_client_->status().redis_id.empty());
}

Status Replication::check_fresh() const {
  if (!is_replica() || replica_client_->status().state == LinkStatus::kUp) return {};
  return {"MASTERDOWN", "Link with MASTER is down and replica-serve-stale-data is set to 'no'."};
}

Status Replication::check_write(const Config& config) const {
  if (is_replica()) return {};
  if (config.wait_for_replicas) CELLAR_TRY(sync_.refusal());
  if (config.max_replica_lag == 0 || replicas_.within_lag(config.max_replica_lag) >= config.min_replicas) return {};
  return {"NOREPLICAS", "Not enough good replicas to write."};
}

// A failed disk drops the replicas too, and the write should hear of that cause at once.
bool Replication::heeds_doubt(const Config& config) const {
  return config.wait_for_replicas && node_.store().durability().takes_writes();
}

Status Replication::check_fit_to_lead() const {
  if (is_replica()) return {};
  Status refusal = node_.store().durability().takes_writes();
  return !refusal && sync_.ask([](const InSyncSet& set) { return set.has_successor(); }) ? refusal : Status();
}

void Replication::relay(Session& session, Topic topic, std::string_view channel, std::string_view message) const {
  if (!session.writer().has_audience()) return;
  Buffer entry;
  entry.put_string(channel);
  entry.append(message);
  session.writer().queue_message(topic == Topic::kShardChannel ? EntryKind::kShardMessage : EntryKind::kMessage,
                                 std::move(entry));
}

}  // namespace cellar
