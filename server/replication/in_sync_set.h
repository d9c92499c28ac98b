#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "persistence/files/format.h"

namespace cellar {

// Decides which replicas a primary's replies wait for, and whether the primary has probably been replaced. It is a
// state machine with no I/O, clock or lock: its owner reports events and times. docs/replication.md gives the rules.
//
// It only proposes members; they count once an arbiter has agreed and adopt() is called. Replies wait for a replica
// from before it is proposed until after its removal is agreed, so every member has every acknowledged write.
//
// Its timers run on "awake time", which stands still while the primary is not ticking.
class InSyncSet {
 public:
  using Link = uint64_t;                  // one connection of a replica
  using Members = std::set<std::string>;  // run ids
  static constexpr Sequence kEverything = UINT64_MAX;
  static constexpr int64_t kTick = 50 * kMicrosPerMilli;

  enum class Farewell : uint8_t {
    kStopping,
    kDetaching,  // it has been promoted, or given another primary
  };
  enum class Standing : uint8_t {
    kLeading,
    kInDoubt,   // the replicas have just fallen silent; new writes should wait for the outcome
    kCutOff,    // they have stayed silent
    kReplaced,  // one was detached around a pause or a full disk of this server, as a failover does
  };

  // The state of the primary's own storage.
  enum class Condition : uint8_t {
    kFit,
    kUnfit,   // it cannot store writes, and so has been asking Sentinel to replace it
    kBroken,  // it cannot send its log to its replicas either
  };

  // With `is_fenced`, the arbiter keeps a replaced primary from acknowledging anything. The set then makes no guess
  // about that, and knows a replica by a name that outlasts its process.
  explicit InSyncSet(bool is_fenced = false) : is_fenced_(is_fenced) {}

  // Call every kTick while !empty(), but only if the primary has been able to answer since the last call: a longer gap
  // is taken for a pause. `log_end` is how far replicas can read.
  void tick(int64_t now, Sequence log_end, Condition condition = Condition::kFit);
  // Call before any of the events below, so that a pause is noticed even before the next tick.
  void observe(int64_t now);

  // A replica that has not `resumed` is about to lose its data to a full sync.
  void connect(Link link, std::string_view run_id, std::string_view address, bool resumed, Sequence log_end);
  // A replica is never a member until it has said that it may be promoted.
  void hear(Link link, std::optional<bool> promotable);
  void acknowledge(Link link, Sequence position);
  void disconnect(Link link);
  void leave(Link link, Farewell farewell);
  // An administrator says that this server is the primary, whatever has become of the silent replicas.
  void forget_silent();
  // After a change of role, when entries' numbers may be used again.
  void restart();

  // The members that there should be; and the same, if those are not the present ones.
  Members wanted() const;
  std::optional<Members> proposal() const;
  void adopt(const Members& members);

  bool empty() const { return replicas_.empty(); }
  // Every replica that is waited for has the entries below this.
  Sequence confirmed() const;
  Standing standing() const;
  bool is_member(Link link) const;
  // Whether one could take this server's place and lose nothing.
  bool has_successor() const;
  // Whether every replica that is following the log, member or not, has the entries below `position`.
  bool all_have(Sequence position) const;

 private:
  struct Replica {
    bool is_waited_for() const { return is_wanted || is_member; }
    bool belongs() const { return is_wanted && (is_member || acknowledged >= joins_at); }

    std::string run_id;
    std::string address;
    Link link = 0;  // 0 while it is not connected
    bool is_promotable = false;
    bool is_forgotten = false;  // it counts for nothing unless it is heard again
    bool was_promoted = false;  // it has probably been promoted in this server's place
    bool is_newcomer = true;    // it has not been taken for the return of a lost one
    bool is_wanted = false;
    bool is_member = false;
    Sequence acknowledged = 0;
    // Replies below this may have been sent without waiting for it, so it is not proposed until it has got there.
    Sequence joins_at = kEverything;
    int64_t first_heard_at = 0;
    int64_t heard_at = 0;
    int64_t lagged_at = 0;
    int64_t joined_at = 0;
    int64_t back_off = 0;  // how long it must keep up before it is wanted again
  };
  struct Sample {
    int64_t at;
    Sequence log_end;
  };

  Replica* find(Link link);
  Replica& record_for(std::string_view run_id, std::string_view address);
  void note_pause();
  void merge_lost_into_newcomers();
  void note_heard(Replica& replica);
  void forget(Replica& replica);
  void erase_gone();
  bool is_silent(const Replica& replica, int64_t duration) const { return awake_ - replica.heard_at >= duration; }
  bool is_quiet(const Replica& replica) const;
  bool is_unconfirmed_since_pause() const;
  // Where the log ended at least that long ago; nothing if it is not known so far back.
  std::optional<Sequence> log_end_before(int64_t age) const;
  bool keeps_up(const Replica& replica) const;

  bool is_fenced_;
  std::vector<Replica> replicas_;
  std::deque<Sample> samples_;
  int64_t awake_ = 0;
  int64_t last_tick_ = 0;             // real time
  std::optional<int64_t> paused_at_;  // the end of the last pause
  bool heard_since_pause_ = true;
};

}  // namespace cellar
