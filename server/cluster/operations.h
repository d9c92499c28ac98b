#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <stop_token>
#include <thread>

#include "base/mutex.h"
#include "protocol/reply.h"
#include "server/core/session.h"

namespace cellar::cluster {

// Work that waits for etcd or for several nodes in turn, such as a change of a table. Each has a thread of its own, so
// that it can be written as plain steps, and runs to its end even if its client leaves. Thread-safe.
class Operations {
 public:
  using Work = std::function<Status(const std::stop_token& stop, Reply& reply)>;

  struct Running {
    std::atomic<bool> is_done = false;
    // These may be read once it is done.
    Status outcome;
    Reply reply;
  };

  // Fails if too many are running. `on_done` is called on the work's thread.
  Result<std::shared_ptr<Running>> start(Work work, bool resp3 = false, std::function<void()> on_done = {});
  // The same, for the reply to the session's command.
  Result<std::unique_ptr<Suspension>> reply_by(Session& session, Work work);
  // Calls them all off, and waits for their threads.
  void stop();

 private:
  struct Thread {
    std::shared_ptr<Running> running;
    std::jthread thread;
  };

  Mutex mutex_;
  std::list<Thread> threads_ GUARDED_BY(mutex_);
  bool is_stopped_ GUARDED_BY(mutex_) = false;
};

}  // namespace cellar::cluster
