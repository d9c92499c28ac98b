#include "server/pubsub/keyspace_notifier.h"

namespace cellar {

KeyspaceNotifier::KeyspaceNotifier(Node& node) : engine_(node.engine()), pubsub_(node.service<PubSub>()) {
  set_listener(this);
  configure(node.config()->keyspace_events);
}

KeyspaceNotifier::~KeyspaceNotifier() {
  configure({});
  set_listener(nullptr);
}

void KeyspaceNotifier::set_listener(KeyEventListener* listener) {
  Context context(engine_);
  context.hold(GlobalLock::kExclusive);
  engine_.key_events().set_listener(listener);
}

void KeyspaceNotifier::configure(const KeyspaceEventFlags& flags) {
  by_key_ = flags.by_key;
  by_event_ = flags.by_event;
  engine_.key_events().set_heard(flags.by_key || flags.by_event ? flags.classes : 0);
}

void KeyspaceNotifier::on_event(const KeyEvent& event) {
  if (pubsub_.clients() == 0) return;
  const auto publish = [&](std::string_view space, std::string_view name, std::string_view message) {
    pubsub_.publish(fmt::format("__{}@{}__:{}", space, event.database, name), message);
  };
  if (by_key_) publish("keyspace", event.key, event.name);
  if (by_event_) publish("keyevent", event.name, event.key);
}

}  // namespace cellar
