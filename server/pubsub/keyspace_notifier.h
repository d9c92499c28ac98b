#pragma once

#include "server/core/node.h"
#include "server/pubsub/pubsub.h"

namespace cellar {

// Publishes the engine's keyspace events on the channels that notify-keyspace-events asks for. Thread-safe.
class KeyspaceNotifier final : public KeyEventListener {
 public:
  static constexpr auto kSlot = NodeSlot::kKeyspaceNotifier;

  // These two take the exclusive lock.
  explicit KeyspaceNotifier(Node& node);
  ~KeyspaceNotifier() override;

  void configure(const KeyspaceEventFlags& flags);
  void on_event(const KeyEvent& event) override;

 private:
  void set_listener(KeyEventListener* listener);

  Engine& engine_;
  PubSub& pubsub_;
  std::atomic<bool> by_key_ = false;
  std::atomic<bool> by_event_ = false;
};

}  // namespace cellar
