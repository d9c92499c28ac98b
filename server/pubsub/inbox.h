#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "base/mutex.h"

namespace cellar {

class Node;
class Session;

// One piece of output that a client has not asked for.
struct Push {
  enum Kind : uint8_t {
    kEncoded,    // `bytes` is RESP2; an array becomes a push in RESP3
    kResp3Only,  // the same, but a RESP2 client gets nothing
    // The rest are invalidations for client-side caching, whose form depends on the client's state when it gets them.
    kKey,        // `bytes` is a key
    kBroadcast,  // the same, to be sent in one list with the others that have its prefix
    kEveryKey,
  };

  Kind kind;
  std::shared_ptr<const std::string> bytes = nullptr;
  size_t prefix_size = 0;
};

// The pushes on their way to one client. Any thread may add to it, and the client's own thread moves them to the
// output, when woken and also before each command. So a reply never overtakes a push that was made before its request
// was sent.
class Inbox {
 public:
  Inbox(const Node& node, uint64_t session_id) : node_(node), session_id_(session_id) {}

  // Returns false if the client has gone.
  bool receive(const Push& push);
  void close();
  // Drops what has not been delivered.
  void clear();
  // The client's thread may be too busy to apply its output limit, so the inbox does too. 0 is no limit.
  void set_limit(size_t bytes) { limit_.store(bytes, std::memory_order_relaxed); }
  // On the client's thread, and not in the middle of a reply.
  void deliver(Session& session);

 private:
  const Node& node_;
  const uint64_t session_id_;
  std::atomic<size_t> limit_ = 0;
  std::atomic<bool> has_pushes_ = false;

  Mutex mutex_;
  std::vector<Push> pushes_ GUARDED_BY(mutex_);
  size_t bytes_ GUARDED_BY(mutex_) = 0;
  bool has_overflowed_ GUARDED_BY(mutex_) = false;
  bool is_closed_ GUARDED_BY(mutex_) = false;
};

}  // namespace cellar
