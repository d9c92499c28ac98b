#pragma once

#include <atomic>
#include <thread>

#include "base/function_ref.h"
#include "base/mutex.h"
#include "server/replication/link.h"

namespace cellar {

class LinkAttempt;
class Node;

struct LinkStatus {
  enum State : uint8_t { kDown, kConnecting, kSyncing, kUp };

  State state = kDown;
  uint64_t snapshot_bytes = 0;  // received so far
  int64_t heard_at = 0;         // these two are TimeSource::elapsed()
  int64_t down_since = 0;
  std::string failure;  // why it is not up; safe to print
  // For a replica of a Redis: Redis's replication id, and how much of its stream has been applied and logged.
  std::string redis_id;
  uint64_t redis_offset = 0;
};

// The thread that keeps a replica in step with the primary that the settings name, and sleeps while they name none.
// Thread-safe.
class ReplicaClient {
 public:
  // Takes a link over once its primary has turned out to be a Redis, and returns the failure that ends it.
  using FollowRedis = Status (*)(LinkAttempt& attempt);

  ReplicaClient(Node& node, FollowRedis follow_redis);
  ReplicaClient(const ReplicaClient&) = delete;
  ReplicaClient& operator=(const ReplicaClient&) = delete;
  ~ReplicaClient();

  // Drops the link and reads the settings again. Under the exclusive lock, this also means that nothing more from the
  // old link is applied.
  void restart();
  // Lets the next link replace the data even with that of a primary which has never held it.
  void accept_any_primary() { accepts_any_ = true; }
  // Ends the thread. A job that it gave the store may still refer to this.
  void stop();
  LinkStatus status() const;

 private:
  friend class LinkAttempt;

  void run();
  Status follow(LinkAttempt& attempt);
  void report(uint64_t generation, FunctionRef<void(LinkStatus&)> change);
  void set_down(LinkStatus& status) const;

  Node& node_;
  const FollowRedis follow_redis_;
  Link link_;
  std::atomic<uint64_t> generation_ = 0;  // counts restarts
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> accepts_any_ = false;
  mutable Mutex mutex_;
  LinkStatus status_ GUARDED_BY(mutex_);
  std::thread thread_;
};

}  // namespace cellar
