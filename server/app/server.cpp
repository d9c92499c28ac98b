#include "server/app/server.h"

#include <unistd.h>

#include "database/store.h"
#include "server/acl/users.h"
#include "server/blocking/waiters.h"
#include "server/core/client_memory.h"
#include "server/core/session.h"
#include "server/metrics/diagnostics.h"
#include "server/pubsub/pubsub.h"
#include "server/replication/replication.h"
#include "server/scripting/scripts.h"
#include "server/transactions/watches.h"

namespace cellar {
namespace {

// Below this, clients wait the moment that loading takes rather than be told LOADING.
constexpr uint64_t kQuickLoad = 8 * limits::kMiB;

template <typename Future>
bool is_ready_soon(const Future& future) {
  return future.wait_for(std::chrono::milliseconds(2)) == std::future_status::ready;
}

std::string random_run_id() {
  uint32_t words[5] = {};
  CELLAR_ASSERT(getentropy(words, sizeof words) == 0);
  std::string id;
  for (const uint32_t word : words) id += fmt::format("{:08x}", word);
  return id;
}

void set_limits(Engine& engine, const Config& config) {
  engine.max_tables = config.max_tables;
  engine.max_memory = config.memory_limit();
  // Nothing is evicted for a limit that nobody chose.
  engine.eviction_policy = config.max_memory ? config.eviction_policy : EvictionPolicy::kNoEviction;
}

}  // namespace

Server::Server(Config config, TimeSource& time) : Server(std::move(config), time, nullptr) {}

Server::Server(Config config, Engine& engine, Store& store) : Server(std::move(config), TimeSource::system(), &engine) {
  store_ = &store;
  store.configure(*config_);
  for (const auto& worker : workers_) worker->set_store(store_);
}

Server::Server(Config config, TimeSource& time, Engine* host_engine)
    : time_(time),
      own_engine_(host_engine == nullptr ? std::make_unique<Engine>(time) : nullptr),
      engine_(host_engine == nullptr ? *own_engine_ : *host_engine),
      waiters_(std::make_unique<Waiters>()),
      watches_(std::make_unique<Watches>(engine_)),
      pubsub_(std::make_unique<PubSub>()),
      scripts_(std::make_unique<Scripts>()),
      diagnostics_(std::make_unique<Diagnostics>()),
      client_memory_(std::make_unique<ClientMemory>()),
      replication_(std::make_unique<Replication>(*this)),
      config_(std::make_shared<const Config>(std::move(config))),
      users_(std::make_unique<Users>(*config_)),
      run_id_(random_run_id()),
      started_(time.elapsed()) {
  sem_init(&stop_requests_, 0, 0);
  set_limits(engine_, *config_);
  for (size_t i = 0; i < config_->threads; ++i) workers_.push_back(std::make_unique<Worker>(*this));
}

Server::~Server() {
  replication_->stop();
  if (loaded_.valid()) {
    store_->cancel_load();
    loaded_.wait();
  }
  for (const auto& worker : workers_) worker->set_store(nullptr);
  own_store_.reset();
  sem_destroy(&stop_requests_);
}

Status Server::load_access() {
  Config config = *config_;
  CELLAR_TRY(load_tls(config));
  if (!config.acl_file.empty()) CELLAR_TRY(users_->load(config));
  config_ = std::make_shared<const Config>(std::move(config));
  ++config_version_;
  return {};
}

Status Server::start() {
  StoreOptions options{.dir = config_->dir, .settings = *config_, .time = &time_};
  options.report = [](Severity severity, std::string_view line) {
    log(severity == Severity::kWarning ? LogLevel::kWarning : LogLevel::kNotice, "{}", line);
  };
  options.wake = [this] { wake_workers(); };
  own_store_ = std::make_unique<Store>(engine_, std::move(options));
  store_ = own_store_.get();
  CELLAR_TRY(store_->lock());
  for (const auto& worker : workers_) worker->set_store(store_);
  replication_->start();
  loaded_ = std::async(std::launch::async, [this] { return store_->load(); });
  while (!is_ready_soon(loaded_)) {
    if (store_->stats().bytes_to_load > kQuickLoad) return {};
  }
  return loaded_.get();
}

// Each loop looks at the replies that it holds at the end of an iteration.
void Server::wake_workers() const {
  for (const auto& worker : workers_) worker->post([] {});
}

bool Server::wait_until_loaded() {
  while (loaded_.valid() && !is_ready_soon(loaded_)) {
    int stop_requests = 0;
    sem_getvalue(&stop_requests_, &stop_requests);
    if (stop_requests > 0) store_->cancel_load();
  }
  return store_->has_loaded();
}

Status Server::stop() {
  replication_->stop();
  if (loaded_.valid()) {
    if (Status loaded = loaded_.get(); !loaded) return loaded.code() == Store::kCancelled ? Status() : loaded;
  }
  // A snapshot that was asked for has been taken, and lacks only what has changed since.
  const bool is_saved = final_save_ == FinalSave::kSave && store_->stats().changes == 0;
  return store_->close(is_saved ? FinalSave::kIfNeeded : final_save_.load());
}

std::shared_ptr<const Config> Server::config() const {
  const std::lock_guard lock(config_mutex_);
  return config_;
}

Status Server::reconfigure(Config config) {
  const std::lock_guard lock(config_mutex_);
  set_limits(engine_, config);
  set_log_level(config.log_level);
  if (config.password != config_->password) users_->apply_requirepass(config);
  if (store_) store_->configure(config);
  config_ = std::make_shared<const Config>(std::move(config));
  ++config_version_;
  return {};
}

void Server::post(uint64_t session_id, std::function<void(Session&)> task) const {
  Worker& worker = worker_of(session_id);
  worker.post([&worker, session_id, task = std::move(task)] {
    if (Session* session = worker.find(session_id)) {
      task(*session);
      session->wake();
    }
  });
}

void Server::wake(uint64_t session_id) const {
  post(session_id, [](Session&) {});
}

void Server::wind_down() {
  winding_down_ = true;
  // Writes that have been admitted end before this is granted. A script that stalls the global lock ends with the
  // connections.
  if (!Context(engine_).hold(GlobalLock::kExclusive, true)) return;
  while (sliced_writes > 0 && final_save_ != FinalSave::kNoSave) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  replication_->let_replicas_catch_up();
}

void Server::wait_for_stop_request() {
  for (;; ++refused_stops) {
    while (sem_wait(&stop_requests_) != 0) {
    }
    stopping_ = true;
    const FinalSave asked = final_save_;
    const bool saves = asked == FinalSave::kSave || (asked == FinalSave::kIfNeeded && store_->needs_final_save());
    if (!saves || store_->save()) return wind_down();
    stopping_ = false;
    log(LogLevel::kWarning, "not shutting down, since the data could not be saved; SHUTDOWN NOSAVE stops regardless");
  }
}

}  // namespace cellar
