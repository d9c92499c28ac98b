// Seeded schedules of faults, on two shards whose slots keep moving.

#include <cstdlib>

#include "cluster/moves.h"
#include "tests/support/test.h"
#include "tests/unit/cluster/simulated_node.h"

namespace cellar::test::simulation {
namespace {

class Schedule {
 public:
  Schedule(uint64_t seed, Fence off) : world_(seed, off), random_(world_.random) {
    Records first;
    for (size_t number = 0; number < kNodes; ++number) {
      first.shards[number % kShards].members.insert(SimulatedNode::id_of(number));
    }
    for (size_t shard = 0; shard < kShards; ++shard) {
      first.shards[shard].primary = SimulatedNode::id_of(shard);
      first.shards[shard].in_sync = {first.shards[shard].primary};
      first.shards[shard].slots.add(static_cast<HashSlot>(shard));
    }
    world_.etcd = std::make_shared<Records>(first);
    for (size_t number = 0; number < kNodes; ++number) nodes_.emplace_back(world_, nodes_, number, number % kShards);
    for (SimulatedNode& node : nodes_) node.start();
  }

  // Returns what went wrong, if anything.
  std::string_view run() {
    constexpr int64_t kStormEnds = 25 * kMicrosPerSecond;
    constexpr int64_t kLongestRecovery = 30 * kMicrosPerSecond;
    while (world_.now < kStormEnds && !world_.history.is_violated()) {
      if (world_.now > kMicrosPerSecond && random_.percent(harshness_)) strike();
      if (!world_.etcd->move && random_.percent(eagerness_)) begin_move();
      tick();
    }
    takes_writes_.fill(true);
    const auto has_recovered = [&] {
      return *std::min_element(world_.served_at.begin(), world_.served_at.end()) > mended_at_ &&
             world_.now > kStormEnds;
    };
    while (!world_.history.is_violated() && !has_recovered()) {
      if (world_.now > mended_at_ + kLongestRecovery) return "it did not recover";
      tick();
    }
    return world_.history.is_violated() ? "not linearizable" : "";
  }

 private:
  void tick() {
    world_.now += kTick;
    world_.deliver();
    for (size_t number = 0; number < kNodes; ++number) {
      if (world_.now % kMicrosPerSecond == 0) nodes_[number].sync();
      if (random_.percent(50)) {
        const size_t slot = random_.below(kSlots);
        nodes_[number].request(slot, takes_writes_[number] && random_.percent(50));
      }
      nodes_[number].tick();
    }
  }

  void mend_later(std::function<void()> mend) {
    const int64_t time = world_.now + (random_.percent(40) ? random_.between(0, 20) : random_.between(20, 160)) * kTick;
    mended_at_ = std::max(mended_at_, time);
    world_.in_flight.emplace(time, std::move(mend));
  }

  void cut(size_t from, size_t to, bool both_ways) {
    const auto set = [=, this](bool is_cut) {
      world_.is_cut[from][to] = is_cut;
      if (both_ways) world_.is_cut[to][from] = is_cut;
    };
    set(true);
    mend_later([set] { set(false); });
  }

  void restart_later(SimulatedNode& node) {
    mend_later([&node] { node.start(); });
  }

  void strike() {
    const size_t shard = random_.below(kShards);
    const size_t number = random_.percent(50) ? std::stoul(world_.etcd->shards[shard].primary) : random_.below(kNodes);
    SimulatedNode& node = nodes_[number];
    // A primary that has been cut off shows a stale value only while no write is holding up its replies.
    takes_writes_[number] = random_.percent(60);
    switch (random_.below(9)) {
      case 0: node.crash(); return restart_later(node);
      case 1: node.begin_to_stop(); return restart_later(node);
      case 2: node.paused_until = world_.now + random_.between(1, 120) * kTick; break;
      case 3: {
        const size_t other = random_.below(kNodes + 1);
        return cut(number, other, random_.percent(50));
      }
      case 4: return cut(random_.below(kNodes + 1), number, false);
      case 5:
        for (size_t other = 0, end = kNodes + random_.below(2); other < end; ++other) cut(number, other, true);
        break;
      case 6: world_.slow_until[random_.one_of({number, kEtcd})] = world_.now + random_.between(10, 100) * kTick; break;
      default: return forces_failovers_ ? force_failover(number) : cut_power(node);
    }
    mended_at_ = std::max({mended_at_, node.paused_until, world_.slow_until[number], world_.slow_until[kEtcd]});
  }

  // Nothing is promised if a shard's copies all lose power between two syncs.
  void cut_power(SimulatedNode& node) {
    if (world_.now - power_cut_at_[node.shard()] <= kMicrosPerSecond) return;
    power_cut_at_[node.shard()] = world_.now;
    node.cut_power();
    restart_later(node);
  }

  // As `failover --accept-data-loss` does, which loses nothing if it names a member in sync and no power is cut.
  void force_failover(size_t number) {
    Records changed = *world_.etcd;
    ShardRecord& shard = change_shard(changed, nodes_[number].shard());
    if (!shard.in_sync.contains(SimulatedNode::id_of(number))) return;
    shard.primary = SimulatedNode::id_of(number);
    shard.run.clear();
    shard.heir.clear();
    shard.in_sync = {shard.primary};
    ++shard.epoch;
    world_.swap(*world_.etcd, changed);
  }

  void begin_move() {
    Records changed = *world_.etcd;
    const auto slot = static_cast<HashSlot>(random_.below(kSlots));
    const cluster::ShardId from = changed.shards[0].slots.has(slot) ? 0 : 1;
    change_move(changed) = {from, 1 - from, changed.shards[from].epoch, changed.shards[1 - from].epoch,
                            SlotSet::only(slot)};
    world_.swap(*world_.etcd, changed);
  }

  World world_;
  Random& random_;
  const size_t harshness_ = random_.one_of({2, 5, 10});  // this and the next are chances in a tick, in percent
  const size_t eagerness_ = random_.one_of({0, 2, 30});
  const bool forces_failovers_ = random_.percent(25);
  std::deque<SimulatedNode> nodes_;
  std::array<bool, kNodes> takes_writes_ = {true, true, true, true, true};
  std::array<int64_t, kShards> power_cut_at_ = {};
  int64_t mended_at_ = 0;
};

TEST_CASE("no schedule of faults loses a write, breaks linearizability or stops a shard for good") {
  const char* wanted = std::getenv("CELLAR_SCHEDULES");
  const uint64_t count = wanted != nullptr ? std::stoull(wanted) : 100;
  for (uint64_t start = seed(1); start < seed(1) + count; ++start) {
    CAPTURE(start);
    const std::string fault(Schedule(start, Fence::kNone).run());
    CAPTURE(fault);
    REQUIRE(fault.empty());
  }
}

TEST_CASE("each fence matters: some schedule goes wrong without it, and not with it") {
  // Each search starts at a seed that is known to show it, which only saves time.
  auto [fence, start] = GENERATE(table<Fence, uint64_t>({{Fence::kConfirmation, 2},
                                                         {Fence::kLease, 2},
                                                         {Fence::kLeaseWaitedOut, 289},
                                                         {Fence::kComparison, 8},
                                                         {Fence::kProposedWait, 308},
                                                         {Fence::kSoleSync, 5},
                                                         {Fence::kIntactness, 6},
                                                         {Fence::kMoveHold, 2},
                                                         {Fence::kMoveOutcome, 10},
                                                         {Fence::kMoveEpochs, 464},
                                                         {Fence::kMoveConfirmed, 289}}));
  CAPTURE(fence);
  while (Schedule(start, fence).run() != "not linearizable") REQUIRE(++start < 3000);
  CHECK(Schedule(start, Fence::kNone).run().empty());
}

}  // namespace
}  // namespace cellar::test::simulation
