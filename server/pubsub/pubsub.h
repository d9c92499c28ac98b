#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "base/function_ref.h"
#include "base/mutex.h"
#include "server/core/slots.h"
#include "server/pubsub/inbox.h"

// Published messages, and MONITOR's lines. A publisher fills each subscriber's Inbox under one lock, so all subscribers
// see one order.
namespace cellar {

enum class Topic : uint8_t {
  kChannel,
  kPattern,
  kShardChannel,  // a name apart from the other channels', which no pattern matches
  kCommands,      // MONITOR; its one name is empty
};
inline constexpr std::array kTopics = {Topic::kChannel, Topic::kPattern, Topic::kShardChannel, Topic::kCommands};

// Who subscribes to what. Thread-safe.
class PubSub {
 public:
  static constexpr auto kSlot = NodeSlot::kPubSub;

  explicit PubSub(const Node& node) : node_(node) {}

  // `topic` is kChannel or kShardChannel. Returns how many subscriptions it reached.
  size_t publish(std::string_view channel, std::string_view message, Topic topic = Topic::kChannel);
  bool has_monitors() const { return has_monitors_.load(std::memory_order_relaxed); }
  void tell_monitors(std::string_view line);
  // For pushing to another client, which need not subscribe to anything. It is closed once that client has gone.
  std::shared_ptr<Inbox> reach(uint64_t session_id);

  // How many names have subscribers.
  size_t names(Topic topic) const;
  void for_each_name(Topic topic, FunctionRef<void(std::string_view)> visit) const;
  size_t subscribers(Topic topic, std::string_view name) const;
  // How many clients have a channel or a pattern.
  size_t clients() const { return clients_.load(std::memory_order_relaxed); }

 private:
  friend class Subscriber;
  using Audiences = std::map<std::string, std::set<Inbox*>, std::less<>>;

  Audiences& audiences(Topic topic) REQUIRES(mutex_) { return audiences_[static_cast<size_t>(topic)]; }
  const Audiences& audiences(Topic topic) const REQUIRES(mutex_) { return audiences_[static_cast<size_t>(topic)]; }
  std::shared_ptr<Inbox> open_inbox(uint64_t session_id);
  void close_inbox(uint64_t session_id);

  const Node& node_;
  mutable Mutex mutex_;
  std::array<Audiences, kTopics.size()> audiences_ GUARDED_BY(mutex_);
  std::map<uint64_t, std::shared_ptr<Inbox>> inboxes_ GUARDED_BY(mutex_);  // by session id
  std::atomic<bool> has_monitors_ = false;
  std::atomic<size_t> clients_ = 0;
};

// One client's subscriptions and inbox. It belongs to its session's thread, and stays until the session goes.
class Subscriber {
 public:
  static constexpr auto kSlot = SessionSlot::kSubscriber;

  using Names = std::set<std::string, std::less<>>;

  // The session's, which is made if it has none.
  static Subscriber& of(Session& session);
  explicit Subscriber(Session& session);
  Subscriber(const Subscriber&) = delete;
  Subscriber& operator=(const Subscriber&) = delete;
  ~Subscriber();

  void join(Topic topic, std::string_view name);
  // Afterwards, what it had been sent is in its output, unless a transaction is running.
  void leave(Topic topic, std::string_view name);
  void leave_all();
  // Moves the inbox to the output. Not in the middle of a reply.
  void deliver();

  const std::shared_ptr<Inbox>& inbox() const { return inbox_; }
  const Names& names(Topic topic) const { return names_[static_cast<size_t>(topic)]; }
  // The count that confirms a change to that topic. Shard channels are counted apart.
  size_t subscriptions(Topic topic) const;
  bool is_monitor() const { return !names(Topic::kCommands).empty(); }

 private:
  void unregister(Topic topic, std::string_view name);
  void update_class();
  void limit_inbox();

  Session& session_;
  const std::shared_ptr<Inbox> inbox_;
  std::array<Names, kTopics.size()> names_;
};

// Whether the session is in RESP2's subscriber mode, where replies and messages could not be told apart.
bool only_listens(const Session& session);

}  // namespace cellar
