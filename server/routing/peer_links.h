#pragma once

#include <uv.h>

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "net/outbound_client.h"
#include "protocol/reply_reader.h"
#include "server/cluster/cluster.h"
#include "server/core/worker.h"

namespace cellar::cluster {

// What became of a request that was given to a link.
struct Delivery {
  enum Fate : uint8_t {
    kAnswered,
    kTurnedBack,  // it has not been run: the link never opened, or the peer said kReroute
    kUnknown,     // the link broke after it was sent
  };

  Fate fate;
  std::string_view text;  // the reply; or else the reason, which starts with a slot if the peer named one
};

class Recipient {
 public:
  virtual ~Recipient() = default;
  // Is called on the worker's thread, holding no lock. It must not use any link.
  virtual void receive(size_t tag, const Delivery& delivery) = 0;
};

// A pipelined connection from one worker to the cluster port of a node, which may be its own.
class PeerLink {
 public:
  PeerLink(Cluster& cluster, uv_loop_t* loop, const View& view, NodeId node);

  // `context` is the CPEER AS request that these need, or empty. Of the replies to `count` requests, the recipient gets
  // the last. Nothing goes out before the worker's loop is about to sleep and the earlier requests have been answered,
  // so that many clients share one write.
  void send(std::string_view context, std::string_view requests, size_t count, std::shared_ptr<Recipient> recipient,
            size_t tag = 0);
  // Settles all that is waiting. The link is of no more use.
  void close(std::string_view reason);

  const NodeId& node() const { return node_; }
  bool is_closed() const { return is_closed_; }
  bool is_busy() const { return !waiting_.empty(); }
  size_t unanswered_bytes() const { return unanswered_bytes_; }

 private:
  friend class PeerLinks;

  struct Waiting {
    std::shared_ptr<Recipient> recipient;  // null if the reply is of no interest
    size_t bytes;
    uint32_t tag;
    uint32_t skipped;  // how many replies come before its own
  };

  void flush();
  void take_input();

  const NodeId node_;
  const std::string address_;
  bool is_open_ = false;  // the peer has accepted this node
  bool is_closed_ = false;
  bool is_taken_ = false;  // by one client
  int64_t quiet_since_;    // while it is busy, and nothing vouches for its node
  std::string context_;
  Buffer unsent_;
  std::deque<Waiting> waiting_;
  size_t sent_ = 0;  // of those
  size_t unanswered_bytes_ = 0;
  Buffer input_;
  ReplyFramer framer_;
  OutboundClient client_;
};

// One worker's links. Quick requests of all its clients share one to each node. What may take long gets one to itself.
class PeerLinks {
 public:
  static constexpr auto kSlot = WorkerSlot::kPeerLinks;

  // The worker must have a loop.
  static PeerLinks& of(Worker& worker);

  explicit PeerLinks(Worker& worker);
  PeerLinks(const PeerLinks&) = delete;
  PeerLinks& operator=(const PeerLinks&) = delete;
  ~PeerLinks();

  PeerLink& shared(const View& view, const NodeId& node);
  // The same, with no search by name for a view that it has seen.
  PeerLink& shared_to_primary(const Placement& placement, ShardId shard);
  // Null for a node that is not alive and has just failed to answer.
  PeerLink* shared_if_likely(const View& view, const NodeId& node);

  // It is the caller's until give_back(), which closes it if it is busy or `has_state`. It expires once it has closed.
  std::weak_ptr<PeerLink> take(const View& view, const NodeId& node);
  static void give_back(const std::weak_ptr<PeerLink>& taken, bool has_state = false);

 private:
  void before_sleeping();
  void check_links();

  Cluster& cluster_;
  uv_loop_t* loop_;
  uv_prepare_t* flusher_ = new uv_prepare_t;  // libuv frees these two, later
  uv_timer_t* timer_ = new uv_timer_t;
  std::map<NodeId, std::unique_ptr<PeerLink>> shared_;
  std::vector<std::shared_ptr<PeerLink>> private_;
  std::map<NodeId, int64_t> failed_at_;
  uint64_t cached_serial_ = 0;
  std::map<ShardId, PeerLink*> by_shard_;
};

}  // namespace cellar::cluster
