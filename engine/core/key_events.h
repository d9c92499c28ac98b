#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

// Redis's keyspace events. Unlike a ChangeEvent, which says how the data changed, one of these says why: it has the
// name that Redis gives to what a command did, such as "lpush", or to what befell a key, such as "expired".
namespace cellar {

struct KeyEvent {
  // The classes of notify-keyspace-events. The numbers are stored in files.
  enum Class : uint8_t {
    kGeneric,
    kString,
    kList,
    kSet,
    kHash,
    kSortedSet,
    kExpired,
    kEvicted,
    kStream,
    kModule,
    kNew,
    kMiss,
  };
  // A bit for each class.
  using Classes = uint16_t;
  static constexpr Classes bit(Class kind) { return static_cast<Classes>(1U << kind); }

  Class kind;
  std::string_view name;
  size_t database;
  std::string_view key;
};

// Is called with the key's bucket locked, so it must be quick.
class KeyEventListener {
 public:
  virtual ~KeyEventListener() = default;
  virtual void on_event(const KeyEvent& event) = 0;
};

// Who wants which of an engine's events. While nobody does, an event costs one load here.
class KeyEvents {
 public:
  bool is_wanted(KeyEvent::Class kind) const {
    return ((heard_.load(std::memory_order_relaxed) | logged()) & KeyEvent::bit(kind)) != 0;
  }

  // Needs the exclusive lock.
  void set_listener(KeyEventListener* listener) { listener_ = listener; }
  // The classes that the listener is told of.
  void set_heard(KeyEvent::Classes classes) { heard_ = classes; }
  // Needs the global lock.
  void tell(const KeyEvent& event) const {
    if (listener_ != nullptr && (heard_ & KeyEvent::bit(event.kind)) != 0) listener_->on_event(event);
  }

  // The classes that go into records. A replica sees only effects, so that is how it learns of events.
  KeyEvent::Classes logged() const { return logged_.load(std::memory_order_relaxed); }
  void set_logged(KeyEvent::Classes classes) { logged_ = classes; }
  // What this engine needs from a primary: a miss is a server's own affair.
  KeyEvent::Classes needed() const { return (heard_ | logged_) & ~KeyEvent::bit(KeyEvent::kMiss); }

 private:
  KeyEventListener* listener_ = nullptr;
  std::atomic<KeyEvent::Classes> heard_ = 0;
  std::atomic<KeyEvent::Classes> logged_ = 0;
};

}  // namespace cellar
