#pragma once

#include <atomic>
#include <optional>
#include <thread>

#include "base/mutex.h"
#include "server/replication/link.h"
#include "server/replication/replicas.h"

namespace cellar {

// Carries out FAILOVER, on a thread of its own: it holds writes back until a replica has them all, promotes that
// replica, and only then makes this server its replica. So a failure on the way leaves this server the primary.
class Failover {
 public:
  enum State : uint8_t { kNone, kWaitingForSync, kInProgress };
  struct Plan {
    Address target;              // if it is not set, any replica will do
    int64_t timeout_millis = 0;  // for catching up; 0 is for ever
    bool is_forced = false;      // the target is promoted even if it has not caught up by then
  };

  explicit Failover(Node& node);
  Failover(const Failover&) = delete;
  Failover& operator=(const Failover&) = delete;
  ~Failover() { stop(); }

  // These two need the exclusive lock, and fail with Redis's errors.
  Status start(const Plan& plan);
  Status abort();
  State state() const { return state_; }
  // Ends the thread. No lock may be held.
  void stop();

 private:
  void run();
  void set_plan(std::optional<Plan> plan);
  void end();
  Result<Replica> wait_for_successor(const Plan& plan);
  Status promote(const Replica& successor);

  Node& node_;
  Link link_;  // it is interrupted whenever the plan changes
  std::atomic<State> state_ = kNone;
  std::atomic<bool> stopping_ = false;
  Mutex mutex_;
  std::optional<Plan> plan_ GUARDED_BY(mutex_);
  std::thread thread_;
};

}  // namespace cellar
