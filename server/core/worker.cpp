#include "server/core/worker.h"

#include "database/store.h"
#include "server/commands/tables/table_request.h"
#include "server/metrics/command_metrics.h"

namespace cellar {

Worker::Worker(Server& server)
    : server_(server),
      context_(server.engine()),
      metrics_(std::make_unique<CommandMetrics>(*this)),
      table_request_(std::make_unique<TableRequest>()) {
  refresh_config();
}

Worker::~Worker() = default;

void Worker::set_store(Store* store) {
  writer_ = store != nullptr ? std::make_unique<StoreWriter>(*store, context_) : nullptr;
}

void Worker::with_spare_context(FunctionRef<void()> work) {
  Context spare(server_.engine());
  current_context_ = &spare;
  work();
  current_context_ = &context_;
}

void Worker::refresh_config() {
  const uint64_t version = server_.config_version();
  if (std::exchange(config_version_, version) != version) config_ = server_.config();
}

void Worker::post(std::function<void()> task) {
  const std::lock_guard lock(mailbox_mutex_);
  mailbox_.push_back(std::move(task));
  if (doorbell_ && mailbox_.size() == 1) doorbell_();
}

void Worker::run_posted() {
  std::vector<std::function<void()>> tasks;
  {
    const std::lock_guard lock(mailbox_mutex_);
    tasks.swap(mailbox_);
  }
  for (const auto& task : tasks) task();
}

void Worker::set_doorbell(std::function<void()> ring) {
  const std::lock_guard lock(mailbox_mutex_);
  doorbell_ = std::move(ring);
  if (doorbell_) doorbell_();
}

Session* Worker::find(uint64_t id) const {
  const auto found = sessions_.find(id);
  return found == sessions_.end() ? nullptr : found->second;
}

void Worker::for_each_session(FunctionRef<void(Session&)> visit) const {
  const std::lock_guard lock(sessions_mutex_);
  for (const auto& [id, session] : sessions_) visit(*session);
}

}  // namespace cellar
