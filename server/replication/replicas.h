#pragma once

#include <atomic>
#include <map>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "engine/core/key_events.h"
#include "persistence/files/format.h"

namespace cellar {

class Node;

struct Replica {
  std::string run_id;
  std::string host;
  size_t port = 0;
  bool online = false;        // it has all the data, and follows the log
  Sequence acknowledged = 0;  // it has applied and logged every entry below this
  Sequence synced = 0;        // those below this would also survive its power cut
  int64_t heard_at = 0;       // TimeSource::elapsed()
  uint64_t session_id = 0;
  KeyEvent::Classes events = 0;  // that it publishes, or passes on to its own replicas
};

// A server's connected replicas, by session id, and the clients that wait for them. Thread-safe.
class Replicas {
 public:
  // What a client waits for: that `count` replicas have every entry below `position`.
  struct Wanted {
    bool is_held_by(const Replica& replica) const {
      return replica.acknowledged >= position && (!on_disk || replica.synced >= position);
    }

    Sequence position;
    size_t count;
    bool on_disk;
  };

  explicit Replicas(Node& node) : node_(node) {}

  // An earlier connection of the same replica is closed, so that it never counts twice.
  void add(uint64_t session_id, Replica replica);
  void remove(uint64_t session_id);
  // A replica that is not yet online has been heard from. One that is online is judged by its acknowledgements.
  void note_loading(uint64_t session_id);
  void acknowledge(uint64_t session_id, Sequence position);
  // The log carries the keyspace events that any replica wants.
  void note_state(uint64_t session_id, Sequence synced, KeyEvent::Classes events);
  // For a change of role, after which numbers may be used again. It wakes every waiter.
  void forget_acknowledgements();

  std::vector<Replica> list() const;
  // How many have what is wanted.
  size_t holding(const Wanted& wanted) const;
  // How many are online, and were heard from no more than this many whole seconds ago.
  size_t within_lag(size_t seconds) const;
  int64_t lag_of(const Replica& replica) const;

  // Until stop_waiting(), the session is woken when that is so.
  void wait_for(uint64_t session_id, const Wanted& wanted);
  void stop_waiting(uint64_t session_id);

  std::atomic<uint64_t> full_syncs = 0;
  std::atomic<uint64_t> resumed_syncs = 0;
  std::atomic<uint64_t> refused_resumptions = 0;

 private:
  size_t count_holding(const Wanted& wanted) const REQUIRES(mutex_);
  void log_wanted_events() REQUIRES(mutex_);
  // Sets one of a replica's positions, and wakes those who waited for that.
  void advance(Replica& replica, Sequence Replica::*member, Sequence position) REQUIRES(mutex_);

  Node& node_;
  mutable Mutex mutex_;
  std::map<uint64_t, Replica> replicas_ GUARDED_BY(mutex_);
  std::map<uint64_t, Wanted> waiters_ GUARDED_BY(mutex_);
};

}  // namespace cellar
