#include "server/app/server.h"

#include <csignal>

#include "server/acl/acl_log.h"
#include "server/acl/users.h"
#include "server/app/command_registry.h"
#include "server/app/supervisor.h"
#include "server/blocking/waiters.h"
#include "server/cluster/cluster.h"
#include "server/commands/tables/table_request.h"
#include "server/interop/redis_files.h"
#include "server/interop/redis_follower.h"
#include "server/metrics/command_metrics.h"
#include "server/metrics/diagnostics.h"
#include "server/pubsub/keyspace_notifier.h"
#include "server/pubsub/pubsub.h"
#include "server/replication/replication.h"
#include "server/routing/router.h"
#include "server/scripting/functions.h"
#include "server/scripting/scripts.h"
#include "server/tracking/tracking.h"
#include "server/transactions/watches.h"

namespace cellar {
namespace {

// Below this, clients wait the moment that loading takes rather than be told LOADING.
constexpr uint64_t kQuickLoad = 8 * limits::kMiB;

bool is_ready_soon(const std::future<Status>& future) {
  return future.wait_for(std::chrono::milliseconds(2)) == std::future_status::ready;
}

}  // namespace

Server::Server(Config config, TimeSource& time) : Server(std::move(config), time, nullptr) {}

Server::Server(Config config, Store& store) : Server(std::move(config), TimeSource::system(), &store) {}

Server::Server(Config config, TimeSource& time, Store* host_store) : Node(std::move(config), time, host_store) {
  register_commands();
  note_signal_options(*this->config());
  if (this->config()->oom_scoring != Config::kNoScore) adjust_oom_score(*this->config());
  services_.emplace<Users>(*this->config());
  services_.emplace<AclLog>();
  services_.emplace<Waiters>(*this);
  services_.emplace<Watches>(engine());
  services_.emplace<PubSub>(*this);
  services_.emplace<KeyspaceNotifier>(*this);
  services_.emplace<Tracking>(engine());
  services_.emplace<Scripts>();
  services_.emplace<Functions>();
  services_.emplace<Diagnostics>();
  services_.emplace<Replication>(*this, follow_redis);
  if (this->config()->is_clustered()) services_.put(cluster::make_router(services_.emplace<cluster::Cluster>(*this)));
  equip_ = [](Worker& worker) {
    worker.locals.emplace<CommandMetrics>(worker);
    worker.locals.emplace<OfferedKeys>();
    worker.locals.emplace<TableRequest>();
  };
  for (const auto& worker : workers()) equip(*worker);
}

Server::~Server() {
  if (routing() != nullptr) service<cluster::Cluster>().stop();
  service<Replication>().stop();
  if (loaded_.valid()) {
    store().cancel_load();
    loaded_.wait();
  }
}

void Server::on_reconfigure(const Config& before, const Config& after) {
  if (after.log_level != before.log_level) set_log_level(after.log_level);
  service<KeyspaceNotifier>().configure(after.keyspace_events);
  note_signal_options(after);
  if (after.oom_scoring != Config::kNoScore || before.oom_scoring != Config::kNoScore) adjust_oom_score(after);
  if (after.replica_read_only) store().role().refuse_local_writes();
  if (after.password != before.password) service<Users>().apply_requirepass(after);
}

void Server::note_signal_options(const Config& config) {
  on_sigterm_ = config.on_sigterm;
  on_sigint_ = config.on_sigint;
}

void Server::request_stop_for(int signal) { request_stop(signal == SIGINT ? on_sigint_.load() : on_sigterm_.load()); }

Status Server::load_access() {
  Config loaded = *config();
  CELLAR_TRY(load_tls(loaded));
  if (!loaded.acl_file.empty() || !loaded.users.empty()) CELLAR_TRY(service<Users>().load(loaded));
  reconfigure(std::move(loaded));
  return {};
}

Status Server::load() {
  const RedisFiles redis_files = RedisFiles::find(*config());
  CELLAR_TRY(store().load([&](LoadProgress& progress, FirstSnapshot* snapshot) -> Result<bool> {
    if (redis_files.empty()) return false;
    CELLAR_TRY(redis_files.load(*this, progress, snapshot));
    return true;
  }));
  redis_files.warn_that_stale();
  Status reachable = check_databases();
  if (!reachable) request_stop();
  return reachable;
}

Status Server::check_databases() const {
  const size_t allowed = config()->databases;
  Context context(engine());
  context.hold(GlobalLock::kShared);
  for (size_t count = engine().database_count(); count > allowed; --count) {
    if (BucketStats::of(engine().database(count - 1)).rows == 0) continue;
    return error("database {} has keys, so the setting databases must be at least {}", count - 1, count);
  }
  return {};
}

Status Server::start() {
  CELLAR_TRY(store().lock(routing() != nullptr));
  CELLAR_TRY(routing() != nullptr ? service<cluster::Cluster>().start() : cluster::check_is_lone(store().folder()));
  service<Replication>().start();
  loaded_ = std::async(std::launch::async, [this] { return load(); });
  while (!is_ready_soon(loaded_)) {
    if (store().stats().bytes_to_load > kQuickLoad) return {};
  }
  return loaded_.get();
}

bool Server::wait_until_loaded() {
  while (loaded_.valid() && !is_ready_soon(loaded_)) {
    int stop_requests = 0;
    sem_getvalue(&stop_requests_, &stop_requests);
    if (stop_requests > 0) store().cancel_load();
  }
  return store().has_loaded();
}

void Server::wait_for_stop_request() {
  SnapshotScheduler& snapshots = store().snapshots();
  for (;; ++refused_stops) {
    while (sem_wait(&stop_requests_) != 0) {
    }
    stopping_ = true;
    const FinalSave asked = final_save_;
    const bool saves = asked == FinalSave::kSave || (asked == FinalSave::kIfNeeded && snapshots.needs_final_save());
    if (!saves || snapshots.save()) return wind_down();
    if (stop_options_.load().force) {
      final_save_ = FinalSave::kNoSave;
      return wind_down();
    }
    stopping_ = false;
    log(LogLevel::kWarning, "not shutting down, since the data could not be saved; SHUTDOWN NOSAVE stops regardless");
  }
}

void Server::wind_down() {
  if (routing() != nullptr && !stop_options_.load().now) service<cluster::Cluster>().step_down();
  winding_down_ = true;
  // Writes that have been admitted end before this is granted. A script that stalls the lock ends with the connections.
  if (!Context(engine()).hold(GlobalLock::kExclusive, true)) return;
  while (sliced_writes > 0 && final_save_ != FinalSave::kNoSave) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  if (!stop_options_.load().now) service<Replication>().let_replicas_catch_up();
}

Status Server::stop() {
  if (routing() != nullptr) service<cluster::Cluster>().stop();
  service<Replication>().stop();
  if (loaded_.valid()) {
    if (Status loaded = loaded_.get(); !loaded) return loaded.code() == LoadProgress::kCancelled ? Status() : loaded;
  }
  // A snapshot that was asked for has been taken, and lacks only what has changed since.
  const bool is_saved = final_save_ == FinalSave::kSave && store().stats().changes == 0;
  CELLAR_TRY(store().close(is_saved ? FinalSave::kIfNeeded : final_save_.load()));
  return routing() != nullptr ? service<cluster::Cluster>().note_clean_stop() : Status();
}

}  // namespace cellar
