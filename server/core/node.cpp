#include "server/core/node.h"

#include <unistd.h>

#include "engine/redis/encoding_limits.h"
#include "server/core/session.h"

namespace cellar {
namespace {

std::string random_run_id() {
  uint32_t words[5] = {};
  CELLAR_ASSERT(getentropy(words, sizeof words) == 0);
  std::string id;
  for (const uint32_t word : words) id += fmt::format("{:08x}", word);
  return id;
}

StoreOptions store_options(const Node& node, const Config& config, TimeSource& time) {
  StoreOptions options{.dir = config.dir, .settings = config, .time = &time};
  options.report = [](Severity severity, std::string_view line) {
    log(severity == Severity::kWarning ? LogLevel::kWarning : LogLevel::kNotice, "{}", line);
  };
  options.wake = [&node] { node.wake_workers(); };
  return options;
}

void configure_store(Store& store, const Config& config) {
  Engine& engine = store.engine();
  engine.max_tables = config.max_tables;
  engine.max_memory = config.memory_limit();
  // Nothing is evicted for a limit that nobody chose.
  engine.eviction_policy = config.max_memory ? config.eviction_policy : EvictionPolicy::kNoEviction;
  store.configure(config);
}

void set_encoding_limits(const Config& config) {
  encoding_limits.hash.entries = config.packed_hash_entries;
  encoding_limits.hash.longest = config.packed_hash_bytes;
  encoding_limits.set.entries = config.packed_set_entries;
  encoding_limits.set.longest = config.packed_set_bytes;
  encoding_limits.sorted_set.entries = config.packed_sorted_entries;
  encoding_limits.sorted_set.longest = config.packed_sorted_bytes;
  encoding_limits.integers = config.packed_integers;
  encoding_limits.list = config.packed_list_size;
}

}  // namespace

Node::Node(Config config, TimeSource& time, Store* host_store)
    : time_(time),
      own_engine_(host_store == nullptr ? std::make_unique<Engine>(time) : nullptr),
      own_store_(own_engine_ ? std::make_unique<Store>(*own_engine_, store_options(*this, config, time)) : nullptr),
      store_(own_store_ ? *own_store_ : *host_store),
      config_(std::make_shared<const Config>(std::move(config))),
      run_id_(random_run_id()),
      started_(time.elapsed()) {
  sem_init(&stop_requests_, 0, 0);
  configure_store(store_, *config_);
  set_encoding_limits(*config_);
  if (own_engine_) own_engine_->add_databases(config_->databases);
  for (size_t i = 0; i < config_->threads; ++i) workers_.push_back(std::make_unique<Worker>(*this, i));
}

Node::~Node() {
  // The store's threads wake the workers until it has gone, and the workers' writers must go before it does.
  for (const auto& worker : workers_) worker->leave_store();
  own_store_.reset();
  sem_destroy(&stop_requests_);
}

std::shared_ptr<const Config> Node::config() const {
  const ScopedLock lock(config_mutex_);
  return config_;
}

void Node::reconfigure(Config config) {
  const ScopedLock lock(config_mutex_);
  configure_store(store_, config);
  set_encoding_limits(config);
  on_reconfigure(*config_, config);
  config_ = std::make_shared<const Config>(std::move(config));
  ++config_version_;
}

void Node::post(uint64_t session_id, std::function<void(Session&)> task) const {
  Worker& worker = worker_of(session_id);
  worker.post([&worker, session_id, task = std::move(task)] {
    if (Session* session = worker.find(session_id)) {
      task(*session);
      session->wake();
    }
  });
}

void Node::wake(uint64_t session_id) const {
  post(session_id, [](Session&) {});
}

// Each loop looks at the replies that it holds at the end of an iteration.
void Node::wake_workers() const {
  for (const auto& worker : workers_) worker->post([] {});
}

}  // namespace cellar
