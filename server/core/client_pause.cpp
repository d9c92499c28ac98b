#include "server/core/client_pause.h"

namespace cellar {

void ClientPause::pause(Scope scope, Timestamp until) {
  const ScopedLock lock(mutex_);
  writes_until_ = std::max(writes_until_, until);
  if (scope == kEverything) everything_until_ = std::max(everything_until_.load(), until);
  publish();
}

void ClientPause::unpause() {
  const ScopedLock lock(mutex_);
  everything_until_ = writes_until_ = 0;
  publish();
}

void ClientPause::hold_writes() {
  const ScopedLock lock(mutex_);
  is_held_ = true;
  publish();
}

void ClientPause::release_writes() {
  const ScopedLock lock(mutex_);
  is_held_ = false;
  publish();
}

}  // namespace cellar
