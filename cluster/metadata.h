#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "base/clock.h"
#include "base/mutex.h"
#include "cluster/view.h"

namespace cellar::cluster {

// A node's copy of the cluster's records, and its way to change them. The copy only ever moves forward: it stays as it
// is while etcd is away, and when etcd has gone backward. Thread-safe. What calls etcd waits for it.
//
// A watch only says when to read again, and the records are read each second regardless. So a watch that breaks or
// falls silent costs a delay and no more.
class Metadata {
 public:
  struct Copy {
    std::shared_ptr<const View> view;
    int64_t read_at = INT64_MIN / 2;    // TimeSource::elapsed() as the last quorum read that succeeded began
    int64_t failed_at = INT64_MIN / 2;  // the same for the last that failed
    Status health;                      // of the last
  };

  // `on_read` is called after each read, on whichever thread made it.
  Metadata(const EtcdSettings& settings, TimeSource& time, std::shared_ptr<const View> kept,
           std::function<void()> on_read);
  ~Metadata() { stop(); }

  void start();
  void stop();

  Copy copy() const;
  // Has it read again soon. It does not wait.
  void ring();
  Result<std::shared_ptr<const View>> read();

  // Returns whether the change was made, and reads again. See Etcd::swap() for what a failure means.
  Result<bool> commit(const Change& change);
  // Plans a change on the latest records and commits it, again and again while others get in first. It fails with
  // CLUSTERDOWN if nothing was changed, and with kUncertain if something may have been.
  Status update(FunctionRef<Result<Change>(const View&)> plan);
  // Puts `newest` in place of all that etcd holds, as a new generation.
  Status rebuild(const View& newest);

  // Says that the node is alive, for some seconds more.
  Status announce(const NodeId& node, const std::string& run);
  void withdraw(const NodeId& node);
  std::string own_host() const;

 private:
  Result<std::shared_ptr<const View>> fetch(const std::shared_ptr<const View>& known) REQUIRES(etcd_mutex_);
  void keep_reading();

  const EtcdSettings settings_;
  TimeSource& time_;
  const std::function<void()> on_read_;

  mutable Mutex etcd_mutex_;  // held for a call to etcd
  Etcd etcd_ GUARDED_BY(etcd_mutex_);
  Revision revision_ GUARDED_BY(etcd_mutex_) = 0;  // of the copy; 0 if the next read must be of everything
  int64_t lease_ GUARDED_BY(etcd_mutex_) = 0;

  mutable Mutex mutex_;
  ConditionVariable bell_;
  Copy copy_ GUARDED_BY(mutex_);
  bool is_rung_ GUARDED_BY(mutex_) = false;
  std::atomic<bool> stopping_ = false;
  std::thread reader_;
  std::thread watcher_;
};

}  // namespace cellar::cluster
