#pragma once

#include <memory>
#include <optional>
#include <string>

#include "protocol/reply.h"
#include "server/core/worker.h"

namespace cellar {

struct Command;

// What a session needs from its connection.
class Transport {
 public:
  Transport(int socket, std::string peer, std::string local)
      : descriptor(socket), peer_address(std::move(peer)), local_address(std::move(local)) {}
  virtual ~Transport() = default;
  // Asks, from the session's own thread, for a turn: to send output, resume a Suspension or close.
  virtual void wake() = 0;
  // The same, after a delay. A later call replaces an earlier one.
  virtual void wake_after(int64_t milliseconds) = 0;
  // Gives the thread's other clients a turn, in the middle of a script that has stalled the global lock.
  virtual void serve_others() {}

  // The rest may be read from any thread.
  bool is_local() const {
    return peer_address.starts_with("127.0.0.1:") || peer_address.starts_with("[::1]:") ||
           local_address.ends_with(":0");
  }
  const int descriptor;
  const std::string peer_address;  // ip:port, or path:0 for a Unix socket
  const std::string local_address;
  Counter input_size;
  Counter output_size;
  Counter last_active;                     // TimeSource::elapsed() at the last input
  std::atomic<bool> is_postponed = false;  // its next request is waiting to be admitted
};

// What the slow log needs to know of a command that works in slices, once it ends.
struct SlicedTime {
  uint64_t ticks = 0;
  std::vector<std::string> request;  // as the slow log shows it
};

// The kinds of reply in some output, which decide what it must wait for before it is sent
// (server/dispatch/commit_progress.h).
struct OutputContents {
  bool shows_data = false;
  bool acknowledges_write = false;
};

// A command that has not replied yet. Its session runs nothing else until it does, and destroys it if the client goes,
// unless it must_finish().
class Suspension {
 public:
  enum Progress : uint8_t {
    kDone,     // it has replied
    kAgain,    // resume after other clients have had a turn
    kWaiting,  // resume when the session is woken, which may also happen for other reasons
  };

  virtual ~Suspension() = default;
  // Called under the shared global lock. A failure is its reply.
  virtual Result<Progress> resume(Session& session, Reply& reply) = 0;
  // Called instead, without the global lock, while a script has stalled the lock. Returns whether it has replied.
  virtual bool give_way(Session& /*session*/, Reply& /*reply*/) { return false; }
  // For CLIENT UNBLOCK, on any thread under the exclusive lock: a command that is waiting for others must fail with
  // `outcome` when it is resumed, or time out if that is no failure. Returns false if it is not such a command.
  virtual bool interrupt(const Status& /*outcome*/) { return false; }
  // Whether it is a write that is partly done.
  virtual bool must_finish() const { return false; }

  // Only for a command that works in slices, rather than waits.
  std::optional<SlicedTime> time;
  // In a cluster: whatever keeps its rows from being removed, should their slots move meanwhile.
  std::shared_ptr<const void> pin;
};

// One client, as commands see it. It lives on its worker's thread.
class Session {
 public:
  // `set_up` gives it the state that it must have before other threads can see it.
  Session(Worker& worker, uint64_t id, Transport& transport, void (*set_up)(Session&));
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  uint64_t id() const { return id_; }
  Worker& worker() const { return worker_; }
  Node& node() const { return worker_.node(); }
  template <typename Service>
  Service& service() const {
    return node().service<Service>();
  }
  Writer& writer() const { return worker_.writer(); }
  Context& context() const { return worker_.context(); }
  Engine& engine() const { return context().engine(); }
  const Config& config() const { return worker_.config(); }
  Transport& transport() const { return transport_; }
  void wake() const { transport_.wake(); }

  // Ends another session at once, or this one after its replies. Call it from Worker::for_each_session(), under the
  // exclusive lock.
  void kill(Session& victim);

  // The selected database.
  Table& database() const { return engine().database(database_number); }

  // Fails with LOADING or MISCONF unless the data may be used.
  Status can_read() const { return writer().admit({Access::kRead}); }
  // For commands whose reply can far outgrow the data: fails once it has passed the client's output limit.
  Status check_reply_size(const Reply& to) const {
    const size_t limit = config().output_limits[output_class].hard;
    if (limit == 0 || to.bytes().size() <= limit) return {};
    return error("the reply would pass client-output-buffer-limit; ask for less at once");
  }

  Reply reply;  // output that has yet to be sent
  size_t database_number = 0;
  std::string name;
  std::string library_name;
  std::string library_version;
  const int64_t connected_at;  // TimeSource::elapsed()
  OutputLimit::Class output_class = OutputLimit::kNormal;
  // The command that is running or suspended, or else the last.
  const Command* command = nullptr;
  // Inside a transaction or a script, where nothing may suspend.
  bool atomic = false;
  bool in_script = false;
  // Its suspension is waiting to be woken.
  bool blocked = false;
  // What CLIENT REPLY asked for. Pushes are sent regardless.
  enum Replies : uint8_t { kSent, kOneDropped, kTwoDropped, kDropped };
  Replies replies = kSent;
  // CLIENT NO-EVICT and NO-TOUCH.
  bool no_evict = false;
  bool no_touch = false;
  // Another thread has ended it, so it must run nothing more.
  std::atomic<bool> killed = false;
  // Of `reply`.
  OutputContents output_contents;
  // The next five are for a cluster.
  // Where the running command's reply comes from, which decides what it must wait for.
  enum Origin : uint8_t {
    kThisNode,
    kOwnShard,  // even a read must never show what a failover could take back
    kOtherNodes,
  };
  Origin origin = kThisNode;
  // The slots that a command on many rows or keys is to see, as its shard's part of the whole. Null for all.
  std::shared_ptr<const SlotSet> slots;
  // How many replies that belong in `reply` have yet to come from other nodes. None of it is sent meanwhile.
  size_t gaps = 0;
  bool is_peer = false;
  // Its command has let go of the global lock to take it exclusively, and failed, since slots may have moved meanwhile.
  bool needs_routing = false;
  // A handler sets this instead of replying.
  std::unique_ptr<Suspension> suspension;

  // What features keep for this client, such as its login or its transaction.
  Slots<SessionSlot> state;

  enum Ending : uint8_t { kOpen, kAfterReplies, kAtOnce };
  Ending ending = kOpen;

 private:
  Worker& worker_;
  uint64_t id_;
  Transport& transport_;
};

}  // namespace cellar
