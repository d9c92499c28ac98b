#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/clock.h"
#include "cluster/records.h"

namespace cellar::cluster {

// One node's part in its shard: whether it leads or follows, whom its replies wait for, and when it takes over. The
// scheme is PacificA's, with etcd as the arbiter. It is a state machine with no I/O, clock or lock: its owner reports
// what it sees, and carries out the plans. docs/cluster-design.md gives the reasons.
//
// A member is *intact* unless it may have lost entries that it once confirmed, as after a power cut.
class ShardAgent {
 public:
  static constexpr int64_t kBeatEvery = 250 * kMicrosPerMilli;
  // Each answer to a beat promises not to serve for this long, counted from when the beat was sent.
  static constexpr int64_t kLease = 2 * kMicrosPerSecond;
  // The primary does without a replica that has not answered for this long, and a replica without the primary.
  static constexpr int64_t kDropAfter = 1500 * kMicrosPerMilli;
  static constexpr int64_t kTakeOverAfter = 3 * kMicrosPerSecond;

  struct Beat {
    uint64_t epoch;
    Sequence log_end;
  };
  struct Answer {
    bool is_intact = false;
    bool is_fit = false;
  };

  struct Observed {
    int64_t now = 0;
    int64_t read_at = 0;  // when the quorum read began that last showed the record
    Sequence log_end = 0;
    bool is_loaded = true;
    bool is_fit = true;      // its disk takes writes
    bool is_linked = false;  // it has the data of the primary that it was last told to follow, and is pulling the rest
    // For a primary.
    Members caught_up;     // those that replies are waiting for, and that have all that was acknowledged
    bool is_quiet = true;  // no write is under way, and the replicas have confirmed all
    bool is_stopping = false;
  };

  enum Role : uint8_t {
    kIdle,  // it neither serves nor confirms anything
    kFollowing,
    kLeading,
    kYielding,  // it still waits for its replicas, but starts no command
  };
  // To be carried out in this order.
  struct Plan {
    Role role = kIdle;
    Members waited_for;     // by a primary's replies
    bool is_alone = false;  // it may be the whole in-sync set, so its log must be synced now, and before each reply
    bool wants_read = false;
    std::optional<ShardRecord> proposal;  // to be swapped for the record that it last saw
  };

  ShardAgent(NodeId self, std::string run, bool is_intact, int64_t now)
      : self_(std::move(self)), run_(std::move(run)), is_intact_(is_intact), promised_at_(now), heard_at_(now) {}

  // Records must come in order. Another shard's, or none, needs leave() first.
  void see(const ShardRecord& record, Revision revision, int64_t now);
  void leave();
  Plan plan(const Observed& observed);

  // A primary beats to all the other members.
  bool beats() const { return is_elected(); }
  // Nothing if the sender is not the primary that this follows.
  std::optional<Answer> answer(Beat beat, int64_t now);
  void hear(const NodeId& member, uint64_t epoch, int64_t sent_at, Answer answer);

  // No other node serves the shard before this time. A command that arrived earlier may run here.
  int64_t lease_end() const;
  bool is_intact() const { return is_intact_; }

 private:
  struct Heard {
    int64_t sent_at;
    Answer answer;
  };

  bool is_elected() const {
    return record_ && record_->primary == self_ && record_->run == run_ && record_->heir.empty();
  }
  Members waited_for() const;
  const Answer* fresh_answer(const NodeId& member, int64_t now) const;
  Plan plan_as_primary(const Observed& observed);
  Plan plan_as_replica(const Observed& observed);
  std::optional<NodeId> successor(const Observed& observed) const;
  ShardRecord next_epoch() const;

  const NodeId self_;
  const std::string run_;
  bool is_intact_;
  std::optional<ShardRecord> record_;
  Revision revision_ = 0;

  // A swap whose answer was lost can still be made, until the record's revision changes. So what has been proposed at
  // this revision binds the node until then.
  Members proposed_;
  bool has_proposed_alone_ = false;
  bool is_campaigning_ = false;
  std::optional<ShardRecord> handover_;

  // As a replica.
  int64_t promised_at_;  // an earlier run may have promised until this one began
  int64_t heard_at_;
  std::optional<Sequence> catch_up_to_;  // to be intact again

  // As a primary.
  bool is_leading_ = false;
  std::optional<int64_t> yielding_since_;
  std::map<NodeId, Heard> heard_;
};

}  // namespace cellar::cluster
