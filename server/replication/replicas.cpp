#include "server/replication/replicas.h"

#include <algorithm>

#include "server/core/session.h"

namespace cellar {

void Replicas::add(uint64_t session_id, Replica replica) {
  const ScopedLock lock(mutex_);
  std::erase_if(replicas_, [&](const auto& other) {
    if (other.second.run_id != replica.run_id) return false;
    node_.post(other.first, [](Session& stale) { stale.ending = Session::kAtOnce; });
    return true;
  });
  replica.heard_at = node_.time().elapsed();
  replica.session_id = session_id;
  replicas_[session_id] = std::move(replica);
}

void Replicas::remove(uint64_t session_id) {
  const ScopedLock lock(mutex_);
  replicas_.erase(session_id);
  log_wanted_events();
}

void Replicas::note_loading(uint64_t session_id) {
  const ScopedLock lock(mutex_);
  const auto found = replicas_.find(session_id);
  if (found != replicas_.end() && !found->second.online) found->second.heard_at = node_.time().elapsed();
}

void Replicas::acknowledge(uint64_t session_id, Sequence position) {
  const ScopedLock lock(mutex_);
  const auto found = replicas_.find(session_id);
  if (found == replicas_.end()) return;
  Replica& replica = found->second;
  replica.online = true;
  replica.heard_at = node_.time().elapsed();
  advance(replica, &Replica::acknowledged, position);
}

void Replicas::note_state(uint64_t session_id, Sequence synced, KeyEvent::Classes events) {
  const ScopedLock lock(mutex_);
  const auto found = replicas_.find(session_id);
  if (found == replicas_.end()) return;
  advance(found->second, &Replica::synced, synced);
  if (std::exchange(found->second.events, events) != events) log_wanted_events();
}

void Replicas::log_wanted_events() {
  KeyEvent::Classes wanted = 0;
  for (const auto& [id, replica] : replicas_) wanted |= replica.events;
  node_.engine().key_events().set_logged(wanted);
}

void Replicas::advance(Replica& replica, Sequence Replica::*member, Sequence position) {
  const Sequence before = std::exchange(replica.*member, position);
  for (const auto& [waiter, wanted] : waiters_) {
    if (before < wanted.position && count_holding(wanted) >= wanted.count) node_.wake(waiter);
  }
}

void Replicas::forget_acknowledgements() {
  const ScopedLock lock(mutex_);
  for (auto& [id, replica] : replicas_) replica.acknowledged = 0;
  for (const auto& [waiter, wanted] : waiters_) node_.wake(waiter);
}

std::vector<Replica> Replicas::list() const {
  const ScopedLock lock(mutex_);
  std::vector<Replica> all;
  all.reserve(replicas_.size());
  for (const auto& [id, replica] : replicas_) all.push_back(replica);
  return all;
}

size_t Replicas::count_holding(const Wanted& wanted) const {
  const auto holds = [&](const auto& entry) { return wanted.is_held_by(entry.second); };
  return static_cast<size_t>(std::count_if(replicas_.begin(), replicas_.end(), holds));
}

size_t Replicas::holding(const Wanted& wanted) const {
  const ScopedLock lock(mutex_);
  return count_holding(wanted);
}

int64_t Replicas::lag_of(const Replica& replica) const {
  return (node_.time().elapsed() - replica.heard_at) / kMicrosPerSecond;
}

size_t Replicas::within_lag(size_t seconds) const {
  const auto is_good = [&](const auto& entry) {
    return entry.second.online && lag_of(entry.second) <= static_cast<int64_t>(seconds);
  };
  const ScopedLock lock(mutex_);
  return static_cast<size_t>(std::count_if(replicas_.begin(), replicas_.end(), is_good));
}

void Replicas::wait_for(uint64_t session_id, const Wanted& wanted) {
  const ScopedLock lock(mutex_);
  waiters_[session_id] = wanted;
}

void Replicas::stop_waiting(uint64_t session_id) {
  const ScopedLock lock(mutex_);
  waiters_.erase(session_id);
}

}  // namespace cellar
