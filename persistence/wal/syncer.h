#pragma once

#include <thread>

#include "base/mutex.h"
#include "persistence/wal/sync_policy.h"
#include "persistence/wal/wal.h"

namespace cellar {

// The thread that syncs a log as its policy asks, one sync covering every writer that is waiting. Thread-safe.
class Syncer {
 public:
  // `on_synced` is called on that thread after each sync that somebody waits for, whether or not it worked.
  Syncer(Wal& wal, TimeSource& time, std::function<void()> on_synced);
  Syncer(const Syncer&) = delete;
  Syncer& operator=(const Syncer&) = delete;
  ~Syncer();

  // Starts the thread.
  void start();
  void set_policy(SyncPolicy policy) { policy_ = policy; }
  // While this is on, the policy is kAlways whatever it has been set to.
  void insist(bool insists) { insists_ = insists; }
  // The entries below this are as safe as the policy promises.
  Sequence safe() const { return policy_ == SyncPolicy::kAlways || insists_ ? wal_.synced() : wal_.written(); }
  // Asks for the entries so far to be synced.
  void request();

 private:
  void run();

  Wal& wal_;
  TimeSource& time_;
  std::function<void()> on_synced_;
  std::atomic<SyncPolicy> policy_ = SyncPolicy::kEverySecond;
  std::atomic<bool> insists_ = false;
  int64_t last_sync_ = 0;
  Mutex mutex_;
  ConditionVariable signal_;
  bool requested_ GUARDED_BY(mutex_) = false;
  bool stopping_ GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace cellar
