#include "server/replication/replication.h"

#include "persistence/store.h"
#include "server/session/blocking.h"
#include "server/session/session.h"

namespace cellar {

void Replication::start() {
  if (!server_.config()->primary.is_set()) return;
  Context context(server_.engine());
  context.hold(Gate::kExclusive);
  follow();
}

void Replication::stop() {
  if (follower_) follower_->stop();
}

void Replication::follow() {
  is_replica_ = true;
  server_.store()->follow();
  if (!follower_) follower_ = std::make_unique<Follower>(server_);
}

Status Replication::change_primary(const Address& primary) {
  Config config = *server_.config();
  if (primary == config.primary) return {};
  if (server_.store() == nullptr || server_.is_embedded()) return error("an embedded database cannot be a replica");
  config.primary = primary;
  CELLAR_TRY(server_.reconfigure(std::move(config)));
  if (follower_) follower_->restart();
  if (primary.is_set()) {
    follow();
    log(LogLevel::kNotice, "now a replica of {}", primary.name());
  } else {
    is_replica_ = false;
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
  if (config.max_replica_lag == 0 || replicas_.within_lag(config.max_replica_lag) >= config.min_replicas) return {};
  return {"NOREPLICAS", "Not enough good replicas to write."};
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
