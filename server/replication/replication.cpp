#include "server/replication/replication.h"

#include "database/store.h"
#include "server/blocking/waiters.h"
#include "server/core/session.h"

namespace cellar {

void Replication::start() {
  if (!server_.config()->primary.is_set()) return;
  Context context(server_.engine());
  context.hold(GlobalLock::kExclusive);
  follow();
}

void Replication::let_replicas_catch_up() {
  constexpr auto kLongestWait = std::chrono::seconds(10);
  Store& store = *server_.store();
  if (sync_.ask([](const InSyncSet& set) { return set.empty(); })) return;
  static_cast<void>(store.sync());  // closing the store reports a failure
  const Sequence end = store.safe();
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  while (!sync_.ask([&](const InSyncSet& set) { return set.all_have(end); })) {
    if (std::chrono::steady_clock::now() > deadline) {
      return log(LogLevel::kWarning, "stopping although a replica has not caught up in {} s", kLongestWait.count());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void Replication::stop() {
  sync_.stop();
  if (replica_client_) replica_client_->stop();
}

void Replication::follow() {
  is_replica_ = true;
  sync_.change_role(false);
  server_.store()->follow();
  if (!replica_client_) replica_client_ = std::make_unique<ReplicaClient>(server_);
}

Status Replication::change_primary(const Address& primary) {
  Config config = *server_.config();
  if (primary == config.primary) {
    if (!primary.is_set()) {
      sync_.update([](InSyncSet& set) { set.forget_silent(); });
    } else if (replica_client_->status().state != LinkStatus::kUp) {
      replica_client_->accept_any_primary();
    }
    return {};
  }
  if (server_.store() == nullptr || server_.is_embedded()) return error("an embedded database cannot be a replica");
  config.primary = primary;
  CELLAR_TRY(server_.reconfigure(std::move(config)));
  if (replica_client_) replica_client_->restart();
  if (primary.is_set()) {
    follow();
    replica_client_->accept_any_primary();
    log(LogLevel::kNotice, "now a replica of {}", primary.name());
  } else {
    is_replica_ = false;
    sync_.change_role(true);
    server_.store()->lead();
    log(LogLevel::kNotice, "now a primary");
  }
  ++term_;
  replicas_.forget_acknowledgements();
  server_.waiters().wake_all(server_);
  return {};
}

Position Replication::position() const { return server_.store() != nullptr ? server_.store()->position() : Position(); }

Status Replication::check_write(const Config& config) const {
  if (is_replica()) return {"READONLY", "You can't write against a read only replica."};
  if (config.wait_for_replicas) CELLAR_TRY(sync_.refusal());
  if (config.max_replica_lag == 0 || replicas_.within_lag(config.max_replica_lag) >= config.min_replicas) return {};
  return {"NOREPLICAS", "Not enough good replicas to write."};
}

// A failed disk drops the replicas too, and the write should hear of that cause at once.
bool Replication::heeds_doubt(const Config& config) const {
  return config.wait_for_replicas && server_.store()->write_refusal();
}

Status Replication::check_fit_to_lead() const {
  if (server_.store() == nullptr || is_replica()) return {};
  Status refusal = server_.store()->write_refusal();
  return !refusal && sync_.ask([](const InSyncSet& set) { return set.has_successor(); }) ? refusal : Status();
}

void Replication::relay(Session& session, std::string_view channel, std::string_view message) const {
  if (server_.store() == nullptr || !server_.store()->has_audience()) return;
  Buffer entry;
  entry.put_string(channel);
  entry.append(message);
  StoreWriter& writer = *session.worker().writer();
  writer.queue_message(std::move(entry));
  if (!session.atomic) writer.log_messages();
}

}  // namespace cellar
