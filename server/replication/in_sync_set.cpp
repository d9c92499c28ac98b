#include "server/replication/in_sync_set.h"

#include <algorithm>

#include "server/replication/stream.h"

namespace cellar {
namespace {

// A member leaves once a write has waited this long for it.
constexpr int64_t kLongestWait = kMicrosPerSecond;
// A replica keeps up while it is no further behind than this.
constexpr int64_t kKeepingUp = kLongestWait / 4;
constexpr int64_t kFirstBackOff = kMicrosPerSecond;
constexpr int64_t kLongestBackOff = 60 * kMicrosPerSecond;
// Two missed heartbeats. It is less than kLongestWait, so that a partition is suspected before any member leaves.
constexpr int64_t kQuiet = 2 * replication::kHeartbeatMillis * kMicrosPerMilli;
constexpr int64_t kCutOffAfter = 2 * kMicrosPerSecond;
// No more than this of a gap between ticks counts as awake time.
constexpr int64_t kLongestTick = 3 * InSyncSet::kTick;
// A gap in which Sentinel could have started a failover.
constexpr int64_t kPause = kMicrosPerSecond;
// What is heard sooner than this after a pause may have been waiting in a socket since before a failover.
constexpr int64_t kStaleAfterPause = kMicrosPerSecond / 2;
// A failover that began during a pause has promoted its replica within this time.
constexpr int64_t kFailoverAfterPause = 10 * kMicrosPerSecond;

static_assert(kQuiet + kLongestTick < kLongestWait);

}  // namespace

void InSyncSet::observe(int64_t now) {
  if (empty()) last_tick_ = now;
  if (now - last_tick_ >= kPause) note_pause();
}

void InSyncSet::note_pause() {
  paused_at_ = awake_;
  heard_since_pause_ = false;
}

void InSyncSet::tick(int64_t now, Sequence log_end, Condition condition) {
  observe(now);
  const int64_t gap = now - std::exchange(last_tick_, now);
  if (condition != Condition::kFit) note_pause();
  if (condition == Condition::kBroken) return;
  awake_ += std::min(gap, kLongestTick);

  const bool may_drop = standing() == Standing::kLeading && !is_unconfirmed_since_pause();
  // No write is waiting any more once the primary has given up, so a replica that returns has its whole time again.
  if (standing() >= Standing::kCutOff) samples_.clear();
  samples_.push_back({awake_, log_end});
  while (samples_.size() > 1 && awake_ - samples_[1].at >= kLongestWait) samples_.pop_front();

  const Sequence overdue = log_end_before(kLongestWait).value_or(0);
  for (Replica& replica : replicas_) {
    if (!keeps_up(replica)) replica.lagged_at = awake_;
    if (!replica.is_wanted) continue;
    replica.joins_at = std::min(replica.joins_at, log_end);
    if (!may_drop || (replica.acknowledged >= overdue && !is_silent(replica, kCutOffAfter))) continue;
    replica.is_wanted = false;
    const bool was_steady = awake_ - replica.joined_at >= kLongestBackOff;
    replica.back_off = std::clamp(was_steady ? 0 : 2 * replica.back_off, kFirstBackOff, kLongestBackOff);
  }
  merge_lost_into_newcomers();
}

// A replica that has crashed may come back as a new process at a new address, and must not then be taken for two.
void InSyncSet::merge_lost_into_newcomers() {
  for (Replica& lost : replicas_) {
    if (lost.link != 0 || lost.is_waited_for() || lost.is_forgotten) continue;
    const auto came_since = [&](const Replica& other) {
      return other.is_newcomer && other.link != 0 && other.first_heard_at >= lost.heard_at &&
             other.first_heard_at > lost.first_heard_at;
    };
    const auto newcomer = std::find_if(replicas_.begin(), replicas_.end(), came_since);
    if (newcomer == replicas_.end()) continue;
    newcomer->is_newcomer = false;
    forget(lost);
  }
  erase_gone();
}

std::optional<Sequence> InSyncSet::log_end_before(int64_t age) const {
  const auto is_old_enough = [&](const Sample& sample) { return awake_ - sample.at >= age; };
  const auto newer = std::partition_point(samples_.begin(), samples_.end(), is_old_enough);
  return newer == samples_.begin() ? std::nullopt : std::optional(std::prev(newer)->log_end);
}

bool InSyncSet::keeps_up(const Replica& replica) const {
  return samples_.empty() || replica.acknowledged >= log_end_before(kKeepingUp).value_or(samples_.front().log_end);
}

InSyncSet::Replica* InSyncSet::find(Link link) {
  const auto found = std::find_if(replicas_.begin(), replicas_.end(), [&](const Replica& r) { return r.link == link; });
  return found == replicas_.end() ? nullptr : &*found;
}

InSyncSet::Replica& InSyncSet::record_for(std::string_view run_id, std::string_view address) {
  for (Replica& replica : replicas_) {
    if (replica.run_id == run_id) return replica;
  }
  Replica fresh{std::string(run_id), std::string(address)};
  fresh.first_heard_at = awake_;
  for (Replica& former : replicas_) {
    // It has restarted, so there is no point in waiting for the process that it was.
    if (former.address != address || !is_quiet(former)) continue;
    forget(former);
    fresh.is_newcomer = false;
  }
  return replicas_.emplace_back(std::move(fresh));
}

void InSyncSet::connect(Link link, std::string_view run_id, std::string_view address, bool resumed, Sequence log_end) {
  if (empty()) samples_ = {{awake_, log_end}};
  Replica& replica = record_for(run_id, address);
  replica.link = link;
  replica.was_promoted = false;
  if (is_fenced_) replica.back_off = 0;
  if (!resumed) {
    replica.acknowledged = 0;
    replica.is_wanted = false;
  }
  note_heard(replica);
  erase_gone();
}

void InSyncSet::note_heard(Replica& replica) {
  replica.heard_at = awake_;
  replica.is_forgotten = false;
  if (paused_at_ && awake_ - *paused_at_ >= kStaleAfterPause) heard_since_pause_ = true;
}

void InSyncSet::hear(Link link, std::optional<bool> promotable) {
  Replica* replica = find(link);
  if (replica == nullptr) return;
  note_heard(*replica);
  replica->is_promotable = promotable.value_or(replica->is_promotable);
  if (!replica->is_promotable) replica->is_wanted = false;
}

void InSyncSet::acknowledge(Link link, Sequence position) {
  Replica* replica = find(link);
  if (replica == nullptr) return;
  note_heard(*replica);
  replica->acknowledged = position;
  if (replica->is_wanted || !replica->is_promotable || !keeps_up(*replica)) return;
  if (awake_ - replica->lagged_at < replica->back_off) return;
  replica->is_wanted = true;
  replica->joined_at = awake_;
  replica->joins_at = kEverything;
}

void InSyncSet::disconnect(Link link) {
  if (Replica* replica = find(link)) replica->link = 0;
  erase_gone();
}

void InSyncSet::leave(Link link, Farewell farewell) {
  Replica* replica = find(link);
  if (replica == nullptr) return;
  replica->link = 0;
  replica->was_promoted = !is_fenced_ && farewell == Farewell::kDetaching && replica->is_waited_for() && paused_at_ &&
                          awake_ - *paused_at_ < kFailoverAfterPause;
  if (!replica->was_promoted) forget(*replica);
  erase_gone();
}

void InSyncSet::forget(Replica& replica) {
  replica.is_forgotten = true;
  replica.is_wanted = replica.was_promoted = false;
}

void InSyncSet::forget_silent() {
  for (Replica& replica : replicas_) {
    if (is_quiet(replica)) forget(replica);
  }
  paused_at_.reset();
  heard_since_pause_ = true;
  erase_gone();
}

void InSyncSet::restart() {
  forget_silent();
  samples_.clear();
  for (Replica& replica : replicas_) {
    replica.acknowledged = 0;
    replica.is_wanted = false;
    replica.back_off = 0;
  }
}

void InSyncSet::erase_gone() {
  std::erase_if(replicas_, [](const Replica& r) { return r.is_forgotten && r.link == 0 && !r.is_member; });
}

std::optional<InSyncSet::Members> InSyncSet::proposal() const {
  const auto is_settled = [](const Replica& replica) { return replica.belongs() == replica.is_member; };
  return std::all_of(replicas_.begin(), replicas_.end(), is_settled) ? std::nullopt : std::optional(wanted());
}

InSyncSet::Members InSyncSet::wanted() const {
  Members members;
  for (const Replica& replica : replicas_) {
    if (replica.belongs()) members.insert(replica.run_id);
  }
  return members;
}

void InSyncSet::adopt(const Members& members) {
  for (Replica& replica : replicas_) replica.is_member = members.contains(replica.run_id);
  erase_gone();
}

Sequence InSyncSet::confirmed() const {
  Sequence lowest = kEverything;
  for (const Replica& replica : replicas_) {
    if (replica.is_waited_for()) lowest = std::min(lowest, replica.acknowledged);
  }
  return lowest;
}

bool InSyncSet::is_quiet(const Replica& replica) const { return replica.link == 0 || is_silent(replica, kQuiet); }

bool InSyncSet::is_unconfirmed_since_pause() const {
  return !is_fenced_ && !heard_since_pause_ && confirmed() != kEverything;
}

InSyncSet::Standing InSyncSet::standing() const {
  if (is_fenced_) return Standing::kLeading;
  size_t counted = 0;
  bool any_promotable = false;
  bool all_quiet = true;
  bool all_cut_off = true;
  for (const Replica& replica : replicas_) {
    if (replica.was_promoted) return Standing::kReplaced;
    if (replica.is_forgotten) continue;
    ++counted;
    any_promotable |= replica.is_promotable;
    all_quiet &= is_quiet(replica);
    all_cut_off &= is_silent(replica, kCutOffAfter);
  }
  // One silent replica has more likely failed than this server has been cut off, unless this server was itself away.
  const bool needs_witness = (counted >= 2 && any_promotable) || (counted >= 1 && is_unconfirmed_since_pause());
  if (!needs_witness || !all_quiet) return Standing::kLeading;
  return all_cut_off ? Standing::kCutOff : Standing::kInDoubt;
}

bool InSyncSet::is_member(Link link) const {
  return std::any_of(replicas_.begin(), replicas_.end(),
                     [&](const Replica& r) { return r.link == link && r.is_member; });
}

bool InSyncSet::has_successor() const {
  const auto could_lead = [&](const Replica& r) { return r.is_member && !is_silent(r, kCutOffAfter); };
  return std::any_of(replicas_.begin(), replicas_.end(), could_lead);
}

bool InSyncSet::all_have(Sequence position) const {
  return std::all_of(replicas_.begin(), replicas_.end(), [&](const Replica& replica) {
    const bool follows = replica.link != 0 && replica.acknowledged > 0 && !is_silent(replica, kCutOffAfter);
    return !follows || replica.acknowledged >= position;
  });
}

}  // namespace cellar
