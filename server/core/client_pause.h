#pragma once

#include "base/mutex.h"
#include "engine/core/engine.h"

namespace cellar {

// What CLIENT PAUSE and FAILOVER hold up. While writes are paused, nothing expires or is evicted either, so replicas
// can catch up with data that stands still. Thread-safe. A pause that begins under the exclusive lock finds no command
// running.
class ClientPause {
 public:
  enum Scope : uint8_t { kWrites, kEverything };

  explicit ClientPause(Engine& engine) : engine_(engine) {}

  // It never shortens a pause that has begun.
  void pause(Scope scope, Timestamp until);
  void unpause();
  // A pause of writes with no end, which unpause() leaves in force.
  void hold_writes();
  void release_writes();

  bool holds_writes(Timestamp now) const { return engine_.is_paused(now); }
  bool holds_everything(Timestamp now) const { return now < everything_until_.load(std::memory_order_relaxed); }

 private:
  void publish() REQUIRES(mutex_) { engine_.paused_until = is_held_ ? kNever : writes_until_; }

  Engine& engine_;
  Mutex mutex_;
  Timestamp writes_until_ GUARDED_BY(mutex_) = 0;
  bool is_held_ GUARDED_BY(mutex_) = false;
  std::atomic<Timestamp> everything_until_ = 0;
};

}  // namespace cellar
