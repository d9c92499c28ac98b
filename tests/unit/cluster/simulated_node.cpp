#include "tests/unit/cluster/simulated_node.h"

#include <algorithm>

#include "cluster/moves.h"

namespace cellar::test::simulation {

SimulatedNode::SimulatedNode(World& world, std::deque<SimulatedNode>& all, size_t number, size_t shard)
    : world_(world),
      all_(all),
      number_(number),
      shard_(shard),
      clock_offset_(world.random.between(10, 1000) * kMicrosPerSecond),
      clock_drift_(world.random.between(-2, 2)),
      view_(world.etcd) {}

void SimulatedNode::start() {
  const std::string run = fmt::format("{}.{}", number_, ++runs_);
  process_.emplace(Process{run, Agent(id_of(number_), run, is_intact_, now())});
}

void SimulatedNode::cut_power() {
  crash();
  log_.resize(synced_);
  is_intact_ = !world_.has(Fence::kIntactness);
}

void SimulatedNode::begin_to_stop() {
  if (process_) process_->is_stopping = true;
}

std::function<void()> SimulatedNode::in_this_process(std::function<void()> work) {
  return [this, run = runs_, work = std::move(work)] {
    if (!process_ || run != runs_) return;
    world_.now < paused_until ? process_->unread.push_back(work) : work();
  };
}

void SimulatedNode::send(SimulatedNode& to, std::function<void()> work) {
  world_.send(number_, to.number_, to.in_this_process(std::move(work)));
}

void SimulatedNode::tick() {
  if (!process_ || world_.now < paused_until) return;
  for (const auto& work : std::exchange(process_->unread, {})) work();
  if (process_->plan.wants_read || world_.random.percent(10)) read_records();
  if (leads() && !process_->replicas.empty()) process_->replicas.tick(now(), log_end());
  if (now() >= process_->busy_until) step();
  if (process_->agent.beats() && now() >= process_->beat_at) beat();
  if (process_->plan.role == Agent::kFollowing && now() >= process_->pull_at) pull();
  if (now() >= process_->busy_until) go_on_with_move();
  release_replies();
}

void SimulatedNode::read_records() {
  const auto answer = std::make_shared<View>();
  const auto take = in_this_process([this, answer, began = now()] {
    if ((*answer)->revision < view_->revision) return;
    view_ = *answer;
    process_->read_at = std::max(process_->read_at, began);
  });
  world_.send(number_, kEtcd, [this, answer, take] {
    *answer = world_.etcd;
    world_.send(kEtcd, number_, take);
  });
}

// It waits for the answer for a limited time. The swap may be made long after that.
void SimulatedNode::propose(const Records& changed) {
  process_->busy_until = now() + 1500 * kMicrosPerMilli;
  const auto answered = in_this_process([this] {
    process_->busy_until = std::min(process_->busy_until, now() + 2 * kTick);
    read_records();
  });
  world_.send(number_, kEtcd, [this, before = view_, changed, answered] {
    world_.swap(*before, changed);
    world_.send(kEtcd, number_, answered);
  });
}

void SimulatedNode::step() {
  Process& own = *process_;
  ShardRecord seen = record();
  seen.is_handed_over |= !world_.has(Fence::kLeaseWaitedOut);
  own.agent.see(seen, view_->revisions[shard_], now());
  const Agent::Plan plan = own.agent.plan({.now = now(),
                                           .read_at = own.read_at,
                                           .log_end = log_end(),
                                           .is_linked = own.is_linked && own.epoch == seen.epoch,
                                           .caught_up = own.replicas.wanted(),
                                           .is_quiet = own.replicas.confirmed() >= log_end(),
                                           .is_stopping = own.is_stopping});
  take_role(plan);
  own.replicas.adopt(world_.has(Fence::kProposedWait) ? plan.waited_for : seen.in_sync);
  own.installed = view_;
  is_intact_ = own.agent.is_intact();
  if (plan.is_alone && world_.has(Fence::kSoleSync)) sync();
  if (!plan.proposal) return;
  Records changed = *view_;
  change_shard(changed, shard_) = *plan.proposal;
  propose(changed);
}

void SimulatedNode::take_role(const Agent::Plan& plan) {
  Process& own = *process_;
  const bool has_led = leads();
  const uint64_t epoch = plan.role == Agent::kIdle ? 0 : record().epoch;
  own.plan = plan;
  if (leads() == has_led && own.epoch == epoch) return;
  own.epoch = epoch;
  own.replicas = InSyncSet(true);
  own.waiting.clear();
  own.links.clear();
  own.link = 0;
  own.is_linked = false;
  own.pull_at = 0;
}

void SimulatedNode::beat() {
  process_->beat_at = now() + Agent::kBeatEvery;
  for (SimulatedNode& member : all_) {
    if (&member == this || member.shard_ != shard_) continue;
    const Agent::Beat beat{process_->installed->shards[shard_].epoch, log_end()};
    send(member, [this, &member, beat, sent_at = now(), run = runs_] {
      std::optional<Agent::Answer> answer = member.process_->agent.answer(beat, member.now());
      if (!answer || run != runs_) return;
      answer->is_fit = !member.process_->is_stopping;
      member.send(*this,
                  [=, this, &member] { process_->agent.hear(id_of(member.number_), beat.epoch, sent_at, *answer); });
    });
  }
}

// A pull that gets no answer breaks the link.
void SimulatedNode::pull() {
  Process& own = *process_;
  if (own.link == 0 || own.pull_at != 0) {
    own.link = world_.random.bits() | 1;
    own.is_linked = false;
  }
  own.pull_at = now() + kMicrosPerSecond / 2;
  SimulatedNode& primary = node_named(own.installed->shards[shard_].primary);
  send(primary, [this, &primary, link = own.link, epoch = own.epoch, log = log_] {
    primary.serve_pull(*this, link, epoch, log);
  });
}

void SimulatedNode::serve_pull(SimulatedNode& replica, InSyncSet::Link link, uint64_t epoch, const Log& theirs) {
  Process& own = *process_;
  if (!leads() || own.epoch != epoch) return;
  const bool resumes = theirs.size() <= log_.size() && std::equal(theirs.begin(), theirs.end(), log_.begin());
  own.replicas.observe(now());
  if (own.links.insert(link).second) {
    own.replicas.connect(link, id_of(replica.number_), id_of(replica.number_), resumes, log_end());
    own.replicas.hear(link, true);
  }
  if (resumes) own.replicas.acknowledge(link, theirs.size());
  send(replica, [&replica, link, resumes, log = log_] {
    if (replica.process_->link != link) return;
    replica.log_ = log;
    if (!resumes) replica.sync();
    replica.process_->is_linked = true;
    replica.process_->pull_at = 0;
  });
}

void SimulatedNode::release_replies() {
  Process& own = *process_;
  if (own.plan.is_alone && world_.has(Fence::kSoleSync)) sync();
  const Sequence confirmed = world_.has(Fence::kConfirmation) ? own.replicas.confirmed() : log_end();
  for (Waiting& each : std::exchange(own.waiting, {})) {
    each.end <= confirmed ? each.reply() : own.waiting.push_back(std::move(each));
  }
}

bool SimulatedNode::holds(size_t slot) const {
  const Records& records = *process_->installed;
  const bool is_overdue = now() - process_->move_began > kMicrosPerSecond && !world_.has(Fence::kMoveOutcome);
  return records.move && records.move_revision == process_->move && records.move->slots.has(slot) && !is_overdue &&
         world_.has(Fence::kMoveHold);
}

void SimulatedNode::request(size_t slot, bool writes) {
  in_this_process([=, this, floor = world_.history.known(slot)] {
    const Process& own = *process_;
    if (own.plan.role != Agent::kLeading || !own.installed->shards[shard_].slots.has(slot) || holds(slot)) return;
    if (now() >= own.agent.lease_end() && world_.has(Fence::kLease)) return;
    if (writes) {
      log_.push_back(log_.back());
      log_.back()[slot] = world_.history.appended_to(log_.back()[slot]);
    }
    once_confirmed([=, this, list = log_.back()[slot]] {
      world_.history.complete(slot, floor, list);
      if (writes) world_.served_at[slot] = world_.now;
    });
  })();
}

bool SimulatedNode::is_open(const Records& records, Revision move) const {
  if (!records.move || records.move_revision != move) return false;
  return !world_.has(Fence::kMoveEpochs) ||
         cluster::epochs_stand(*records.move, records.shards[records.move->from], records.shards[records.move->to]);
}

void SimulatedNode::go_on_with_move() {
  Process& own = *process_;
  const Records& records = *own.installed;
  if (!records.move || records.move->from != shard_ || own.installed != view_) return;
  const MoveRecord& move = *records.move;
  const bool may_finish = is_open(records, records.move_revision);
  if (own.move != records.move_revision) {
    // It serves the slot for as long as it is copying. Once it has begun, it ends the move whatever its role.
    if (own.plan.role != Agent::kLeading || !world_.random.percent(15)) return;
    own.move = records.move_revision;
    own.move_began = now();
    own.is_sent = false;
    if (!may_finish) return;
    const size_t slot = move.slots.first();
    SimulatedNode& target = node_named(records.shards[move.to].primary);
    send(target,
         [this, &target, id = own.move, slot, list = log_.back()[slot]] { target.take_rows(*this, id, slot, list); });
  }
  if (may_finish && !own.is_sent && now() - own.move_began < 3 * kMicrosPerSecond) return;
  Records changed = records;
  change_move(changed).reset();
  if (may_finish && own.is_sent) {
    cluster::finish_move(move, 1, change_shard(changed, move.from), change_shard(changed, move.to));
  } else {
    cluster::abort_move(move, change_shard(changed, move.to));
  }
  propose(changed);
}

void SimulatedNode::take_rows(SimulatedNode& source, Revision move, size_t slot, List list) {
  if (process_->plan.role != Agent::kLeading || now() >= process_->agent.lease_end()) return;
  // The server reads the records again before it answers.
  if (process_->installed->move_revision < move) {
    return send(*this, [=, this, &source] { take_rows(source, move, slot, list); });
  }
  if (!is_open(*process_->installed, move)) return;
  log_.push_back(log_.back());
  log_.back()[slot] = list;
  const auto answer = [this, &source, move] {
    send(source, [&source, move] {
      source.once_confirmed([&source, move] { source.process_->is_sent |= source.process_->move == move; });
    });
  };
  world_.has(Fence::kMoveConfirmed) ? once_confirmed(answer) : answer();
}

}  // namespace cellar::test::simulation
