#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "base/mutex.h"
#include "server/core/slots.h"

// Output that a client has not asked for: published messages, and MONITOR's lines.
//
// A publisher puts a message in each subscriber's inbox, under one lock, so all subscribers see one order. The
// subscriber's own thread moves it to the output, when woken and also before each command. So a reply never overtakes
// a message that was published before its request was sent.
namespace cellar {

class Session;
class Subscriber;

enum class Topic : uint8_t {
  kChannel,
  kPattern,
  kCommands,  // MONITOR; its one name is empty
};

// Who subscribes to what. Thread-safe.
class PubSub {
 public:
  static constexpr auto kSlot = NodeSlot::kPubSub;

  // Returns how many subscriptions it reached.
  size_t publish(std::string_view channel, std::string_view message);
  bool has_monitors() const { return has_monitors_.load(std::memory_order_relaxed); }
  void tell_monitors(std::string_view line);

  // How many names have subscribers.
  size_t names(Topic topic) const;
  void for_each_name(Topic topic, FunctionRef<void(std::string_view)> visit) const;
  size_t subscribers(Topic topic, std::string_view name) const;
  // How many clients have a channel or a pattern.
  size_t clients() const { return clients_.load(std::memory_order_relaxed); }

 private:
  friend class Subscriber;
  using Audiences = std::map<std::string, std::set<Subscriber*>, std::less<>>;

  Audiences& audiences(Topic topic) REQUIRES(mutex_) { return audiences_[static_cast<size_t>(topic)]; }
  const Audiences& audiences(Topic topic) const REQUIRES(mutex_) { return audiences_[static_cast<size_t>(topic)]; }

  mutable Mutex mutex_;
  std::array<Audiences, 3> audiences_ GUARDED_BY(mutex_);
  std::atomic<bool> has_monitors_ = false;
  std::atomic<size_t> clients_ = 0;
};

// One client's subscriptions and inbox. It belongs to its session's thread.
class Subscriber {
 public:
  static constexpr auto kSlot = SessionSlot::kSubscriber;

  using Names = std::set<std::string, std::less<>>;

  // The session's, which is made if it has none.
  static Subscriber& of(Session& session);
  explicit Subscriber(Session& session) : session_(session) {}
  Subscriber(const Subscriber&) = delete;
  Subscriber& operator=(const Subscriber&) = delete;
  ~Subscriber();

  void join(Topic topic, std::string_view name);
  // Afterwards, what it had been sent is in its output, unless a transaction is running.
  void leave(Topic topic, std::string_view name);
  void leave_all();
  // Moves the inbox to the output. Not in the middle of a reply.
  void deliver();

  const Names& names(Topic topic) const { return names_[static_cast<size_t>(topic)]; }
  size_t subscriptions() const { return names(Topic::kChannel).size() + names(Topic::kPattern).size(); }
  bool is_monitor() const { return !names(Topic::kCommands).empty(); }

 private:
  friend class PubSub;
  using Message = std::shared_ptr<const std::string>;  // in RESP2

  void receive(const Message& message);
  void unregister(Topic topic, std::string_view name);
  void update_class();

  Session& session_;
  std::array<Names, 3> names_;

  Mutex inbox_mutex_;
  std::vector<Message> inbox_ GUARDED_BY(inbox_mutex_);
  size_t inbox_bytes_ GUARDED_BY(inbox_mutex_) = 0;
  std::atomic<size_t> inbox_limit_ = 0;  // the client's thread may be too busy to apply its output limit
  bool overflowed_ GUARDED_BY(inbox_mutex_) = false;
};

// Whether the session is in RESP2's subscriber mode, where replies and messages could not be told apart.
bool only_listens(const Session& session);

}  // namespace cellar
