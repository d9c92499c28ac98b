#pragma once

#include <atomic>
#include <thread>

#include "base/fault.h"
#include "base/function_ref.h"
#include "base/mutex.h"
#include "server/replication/in_sync_set.h"

namespace cellar {

class Node;
class Worker;

// Runs a server's InSyncSet: it reports the time to the set, agrees to the members that the set proposes, and publishes
// the results to the serving threads. In a cluster, etcd agrees instead, and the cluster reports that as an event.
// Thread-safe.
class SyncMonitor {
 public:
  explicit SyncMonitor(Node& node);
  SyncMonitor(const SyncMonitor&) = delete;
  SyncMonitor& operator=(const SyncMonitor&) = delete;
  ~SyncMonitor() { stop(); }

  // Ends its thread, before the store is closed.
  void stop();

  // Reports an event. `own` is the calling thread's worker, if it is about to look at its waiting replies anyway.
  void update(FunctionRef<void(InSyncSet&)> event, const Worker* own = nullptr);
  bool ask(FunctionRef<bool(const InSyncSet&)> question) const;
  // On becoming a replica, the writes that have not been confirmed never will be.
  void change_role(bool is_primary);
  // For a cluster's primary: sets refusal(), or with success clears it.
  void refuse(const Status& refusal);

  // The rest takes no lock in the usual case.

  // Every replica in sync has the entries below the result. If that is short of `wanted`, the worker is woken when it
  // rises, or when refusal() begins to fail.
  Sequence confirmed(const Worker& worker, Sequence wanted) const;
  Sequence confirmed() const { return confirmed_; }
  // Fails while writes must be refused, and those that are not confirmed must not be acknowledged.
  Status refusal() const { return refusal_.get(); }
  bool refuses_writes() const { return refusal_.is_set(); }
  // Whether new writes should wait until it is known whether they must be refused.
  bool is_in_doubt() const { return standing_.load(std::memory_order_relaxed) == InSyncSet::Standing::kInDoubt; }

 private:
  void run();
  void settle_members() REQUIRES(mutex_);
  bool publish_standing() REQUIRES(mutex_);

  Node& node_;
  const bool is_own_arbiter_;
  std::atomic<Sequence> confirmed_ = InSyncSet::kEverything;
  std::atomic<InSyncSet::Standing> standing_ = InSyncSet::Standing::kLeading;
  Fault refusal_;
  // For each worker: whether it has replies that wait for replicas, so that it must be woken when they confirm more.
  mutable std::vector<std::atomic<bool>> is_waiting_;

  mutable Mutex mutex_;
  ConditionVariable signal_;
  InSyncSet set_ GUARDED_BY(mutex_);
  size_t members_ GUARDED_BY(mutex_) = 0;
  bool is_primary_ GUARDED_BY(mutex_) = true;
  bool stopping_ GUARDED_BY(mutex_) = false;
  std::thread thread_;  // started under mutex_ for the first replica, and never once stopping_ is set
};

}  // namespace cellar
