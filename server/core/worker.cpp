#include "server/core/worker.h"

namespace cellar {

Worker::Worker(Node& node, size_t number, Writer::Source source)
    : node_(node),
      number_(number),
      writer_(std::make_unique<Writer>(node.store(), source)),
      spare_writer_(std::make_unique<Writer>(node.store(), Writer::kUser)),
      current_writer_(writer_.get()) {
  refresh_config();
}

Worker::~Worker() = default;

void Worker::leave_store() {
  writer_.reset();
  spare_writer_.reset();
}

void Worker::with_spare_writer(FunctionRef<void()> work) {
  current_writer_ = spare_writer_.get();
  work();
  current_writer_ = writer_.get();
}

void Worker::refresh_config() {
  const uint64_t version = node_.config_version();
  if (std::exchange(config_version_, version) != version) config_ = node_.config();
}

void Worker::post(std::function<void()> task) {
  const ScopedLock lock(mailbox_mutex_);
  mailbox_.push_back(std::move(task));
  if (doorbell_ && mailbox_.size() == 1) doorbell_();
}

void Worker::run_posted() {
  std::vector<std::function<void()>> tasks;
  {
    const ScopedLock lock(mailbox_mutex_);
    tasks.swap(mailbox_);
  }
  for (const auto& task : tasks) task();
}

void Worker::set_doorbell(std::function<void()> ring) {
  const ScopedLock lock(mailbox_mutex_);
  doorbell_ = std::move(ring);
  if (doorbell_) doorbell_();
}

Session* Worker::find(uint64_t id) const {
  const auto found = sessions_.find(id);
  return found == sessions_.end() ? nullptr : found->second;
}

bool Worker::visit_session(uint64_t id, FunctionRef<void(Session&)> visit) const {
  const ScopedLock lock(sessions_mutex_);
  Session* session = find(id);
  if (session != nullptr) visit(*session);
  return session != nullptr;
}

void Worker::for_each_session(FunctionRef<void(Session&)> visit) const {
  const ScopedLock lock(sessions_mutex_);
  for (const auto& [id, session] : sessions_) visit(*session);
}

}  // namespace cellar
