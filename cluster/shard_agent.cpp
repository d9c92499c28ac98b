#include "cluster/shard_agent.h"

#include <algorithm>

namespace cellar::cluster {
namespace {

// Clocks need not agree, but may run at slightly different speeds.
constexpr int64_t kLeaseMargin = ShardAgent::kLease / 20;
// A replica stops pulling for a takeover only if etcd has answered this lately. Otherwise it would stop a shard that
// could have gone on without etcd.
constexpr int64_t kFreshRead = 500 * kMicrosPerMilli;
constexpr int64_t kLongestYield = kMicrosPerSecond;

}  // namespace

void ShardAgent::see(const ShardRecord& record, Revision revision, int64_t now) {
  if (record_ && revision == revision_ && record == *record_) return;
  if (!record_ || record.epoch != record_->epoch || record.heir != record_->heir) {
    leave();
    heard_at_ = now;
  }
  record_ = record;
  revision_ = revision;
  proposed_.clear();
  has_proposed_alone_ = is_campaigning_ = false;
  handover_.reset();
}

void ShardAgent::leave() {
  record_.reset();
  catch_up_to_.reset();
  is_leading_ = false;
  yielding_since_.reset();
  heard_.clear();
}

ShardAgent::Plan ShardAgent::plan(const Observed& observed) {
  if (!record_) return {};
  return is_elected() ? plan_as_primary(observed) : plan_as_replica(observed);
}

std::optional<ShardAgent::Answer> ShardAgent::answer(Beat beat, int64_t now) {
  if (!record_ || beat.epoch != record_->epoch || record_->primary == self_ || is_campaigning_) return std::nullopt;
  promised_at_ = heard_at_ = now;
  if (!catch_up_to_) catch_up_to_ = beat.log_end;
  return Answer{is_intact_};
}

void ShardAgent::hear(const NodeId& member, uint64_t epoch, int64_t sent_at, Answer answer) {
  if (!is_elected() || epoch != record_->epoch) return;
  const auto found = heard_.find(member);
  if (found == heard_.end() || found->second.sent_at <= sent_at) heard_[member] = {sent_at, answer};
}

Members ShardAgent::waited_for() const {
  Members all = record_->in_sync;
  all.insert(proposed_.begin(), proposed_.end());
  all.erase(self_);
  return all;
}

int64_t ShardAgent::lease_end() const {
  if (!is_leading_ || yielding_since_) return 0;
  int64_t end = kNever;
  for (const NodeId& member : waited_for()) {
    end = std::min(end, heard_.contains(member) ? heard_.at(member).sent_at + kLease : 0);
  }
  return end;
}

const ShardAgent::Answer* ShardAgent::fresh_answer(const NodeId& member, int64_t now) const {
  const auto found = heard_.find(member);
  return found != heard_.end() && now - found->second.sent_at < kDropAfter ? &found->second.answer : nullptr;
}

// The new primary starts alone, so no other member's log need agree with its own. They join again by catching up.
ShardRecord ShardAgent::next_epoch() const {
  ShardRecord next = *record_;
  ++next.epoch;
  ++next.changes;
  next.primary = self_;
  next.run = run_;
  next.in_sync = {self_};
  next.claims.clear();
  next.successor.clear();
  next.heir.clear();
  // Its log may end before the removal of rows that have moved away.
  if (!is_intact_) next.stale = ~next.slots;
  next.is_handed_over = !record_->heir.empty() || record_->epoch == 0;
  return next;
}

std::optional<NodeId> ShardAgent::successor(const Observed& observed) const {
  for (const NodeId& member : record_->in_sync) {
    const Answer* answer = fresh_answer(member, observed.now);
    if (answer == nullptr || !answer->is_intact || !answer->is_fit || !record_->members.contains(member)) continue;
    if (member == record_->successor || observed.is_stopping || !observed.is_fit) return member;
  }
  return std::nullopt;
}

ShardAgent::Plan ShardAgent::plan_as_primary(const Observed& observed) {
  if (!is_leading_) {
    const bool is_free = record_->is_handed_over || observed.now - promised_at_ >= kLease + kLeaseMargin;
    if (!is_free || !observed.is_loaded) return {.is_alone = true};
    is_leading_ = is_intact_ = true;
  }

  Plan plan{.role = kLeading};
  // Giving up the lease is safe only if it can be settled, for which etcd must be there.
  const std::optional<NodeId> next = successor(observed);
  plan.wants_read = next && !yielding_since_ && observed.now - observed.read_at >= kFreshRead;
  if (handover_ || (next && !plan.wants_read)) {
    plan.role = kYielding;
    const bool has_yielded = yielding_since_.has_value();
    if (!has_yielded) yielding_since_ = observed.now;
    if (!handover_ && has_yielded && (observed.is_quiet || observed.now - *yielding_since_ >= kLongestYield)) {
      // The in-sync set stays whole, since the heir's log may not be synced yet.
      handover_ = record_;
      handover_->heir = *next;
    }
    plan.proposal = handover_;
  } else {
    yielding_since_.reset();
    ShardRecord wanted = *record_;
    wanted.claims.clear();
    wanted.in_sync = {self_};
    for (const NodeId& member : observed.caught_up) {
      const Answer* answer = fresh_answer(member, observed.now);
      if (answer == nullptr || !answer->is_intact || !record_->members.contains(member)) continue;
      // One that joins while etcd is away could not be dropped again.
      if (record_->in_sync.contains(member) || observed.now - observed.read_at < kFreshRead) {
        wanted.in_sync.insert(member);
      } else {
        plan.wants_read = true;
      }
    }
    if (!wanted.in_sync.contains(wanted.successor)) wanted.successor.clear();
    if (wanted != *record_ || !proposed_.empty()) {
      proposed_.insert(wanted.in_sync.begin(), wanted.in_sync.end());
      has_proposed_alone_ |= wanted.in_sync.size() == 1;
      plan.proposal = std::move(wanted);
    }
  }
  plan.waited_for = waited_for();
  plan.is_alone = has_proposed_alone_ || record_->in_sync.size() == 1;
  return plan;
}

ShardAgent::Plan ShardAgent::plan_as_replica(const Observed& observed) {
  // One that is not intact confirms nothing until it is out of the in-sync set. So its claim never falls behind its
  // log.
  const bool is_sidelined = !is_intact_ && record_->in_sync.contains(self_);
  if (!is_sidelined && catch_up_to_ && observed.is_linked && observed.log_end >= *catch_up_to_) is_intact_ = true;

  // A record that names this node names a process that has ended, or an epoch that this one has given up.
  const bool was_primary = record_->primary == self_;
  Plan plan{.role = was_primary || is_sidelined || is_campaigning_ ? kIdle : kFollowing, .is_alone = is_campaigning_};
  const int64_t patience = observed.is_fit ? kTakeOverAfter : 2 * kTakeOverAfter;
  const bool is_next = record_->heir.empty() ? was_primary : record_->heir == self_;
  const bool is_vacant = is_campaigning_ || is_next || observed.now - heard_at_ >= patience;
  if (!is_vacant || !observed.is_loaded || !record_->in_sync.contains(self_)) return plan;

  plan.wants_read = !is_campaigning_ && observed.now - observed.read_at >= kFreshRead;
  if (plan.wants_read) return plan;
  if (!is_campaigning_ && !is_intact_ && record_->in_sync.size() > 1) {
    // Some other member may be intact. If none is, all must say how much they have, and the longest log leads.
    ShardRecord claimed = *record_;
    claimed.claims[self_] = observed.log_end;
    if (claimed != *record_) {
      plan.proposal = std::move(claimed);
      return plan;
    }
    const auto has_no_more = [&](const NodeId& member) {
      return claimed.claims.contains(member) && claimed.claims.at(member) <= observed.log_end;
    };
    if (!std::all_of(claimed.in_sync.begin(), claimed.in_sync.end(), has_no_more)) return plan;
  }
  is_campaigning_ = true;
  return {.role = kIdle, .is_alone = true, .proposal = next_epoch()};
}

}  // namespace cellar::cluster
