#include "server/cluster/operations.h"

namespace cellar::cluster {
namespace {

constexpr size_t kMostOperations = 256;

class OperationWait final : public Suspension {
 public:
  explicit OperationWait(std::shared_ptr<Operations::Running> running) : running_(std::move(running)) {
    time.emplace();
  }

  Result<Progress> resume(Session& /*session*/, Reply& reply) override {
    if (!running_->is_done) return kWaiting;
    CELLAR_TRY(running_->outcome);
    reply.bytes().append(running_->reply.bytes().view());
    return kDone;
  }

 private:
  std::shared_ptr<Operations::Running> running_;
};

}  // namespace

Result<std::shared_ptr<Operations::Running>> Operations::start(Work work, bool resp3, std::function<void()> on_done) {
  const ScopedLock lock(mutex_);
  threads_.remove_if([](const Thread& each) { return each.running->is_done.load(); });
  if (is_stopped_) return Status("CLUSTERDOWN", "this node is stopping");
  if (threads_.size() == kMostOperations) return Status("TRYAGAIN", "too many changes to the cluster are under way");
  const auto running = std::make_shared<Running>();
  running->reply.set_resp3(resp3);
  auto run = [running, work = std::move(work), on_done = std::move(on_done)](const std::stop_token& stop) mutable {
    running->outcome = std::exchange(work, nullptr)(stop, running->reply);
    running->is_done = true;
    if (on_done) on_done();
  };
  threads_.push_back({running, std::jthread(std::move(run))});
  return running;
}

Result<std::unique_ptr<Suspension>> Operations::reply_by(Session& session, Work work) {
  const auto wake = [&node = session.node(), id = session.id()] { node.wake(id); };
  session.origin = Session::kOtherNodes;
  return std::make_unique<OperationWait>(CELLAR_TRY(start(std::move(work), session.reply.resp3(), wake)));
}

void Operations::stop() {
  std::list<Thread> ending;
  const ScopedLock lock(mutex_);
  is_stopped_ = true;
  for (Thread& each : threads_) each.thread.request_stop();
  ending.swap(threads_);
}

}  // namespace cellar::cluster
