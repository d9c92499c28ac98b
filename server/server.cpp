#include "server/server.h"

#include <unistd.h>

#include "persistence/janitor.h"
#include "server/session/blocking.h"
#include "server/session/session.h"

namespace cellar {
namespace {

std::string random_run_id() {
  uint32_t words[5] = {};
  CELLAR_ASSERT(getentropy(words, sizeof words) == 0);
  std::string id;
  for (const uint32_t word : words) id += fmt::format("{:08x}", word);
  return id;
}

}  // namespace

Server::Server(Config config, TimeSource& time)
    : time_(time),
      engine_(time),
      waiters_(std::make_unique<Waiters>()),
      config_(std::make_shared<const Config>(std::move(config))),
      run_id_(random_run_id()),
      started_(time.elapsed()) {
  sem_init(&stop_requests_, 0, 0);
  engine_.max_tables = config_->max_tables;
  for (size_t i = 0; i < config_->threads; ++i) workers_.push_back(std::make_unique<Worker>(*this));
}

Server::~Server() { sem_destroy(&stop_requests_); }

Status Server::start() {
  janitor_ = std::make_unique<Janitor>(engine_, nullptr);
  return {};
}

std::shared_ptr<const Config> Server::config() const {
  const std::lock_guard lock(config_mutex_);
  return config_;
}

Status Server::reconfigure(Config config) {
  const std::lock_guard lock(config_mutex_);
  engine_.max_tables = config.max_tables;
  set_log_level(config.log_level);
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

void Server::wait_for_stop_request() {
  while (sem_wait(&stop_requests_) != 0) {
  }
}

}  // namespace cellar
