#include "server/core/session.h"

namespace cellar {

Session::Session(Worker& worker, uint64_t id, Transport& transport, void (*set_up)(Session&))
    : connected_at(worker.node().time().elapsed()), worker_(worker), id_(id), transport_(transport) {
  set_up(*this);
  const ScopedLock lock(worker_.sessions_mutex_);
  worker_.sessions_[id_] = this;
}

Session::~Session() {
  {
    const ScopedLock lock(worker_.sessions_mutex_);
    worker_.sessions_.erase(id_);
  }
  suspension.reset();
  state.clear();  // while the other members, which features may use as they go, are still there
}

void Session::kill(Session& victim) {
  if (&victim == this) {
    ending = std::max(ending, kAfterReplies);
    return;
  }
  victim.killed = true;
  node().post(victim.id(), [](Session& ended) { ended.ending = kAtOnce; });
}

}  // namespace cellar
