// The rules of the in-sync set, in simulated time.
#include "server/replication/in_sync_set.h"

#include <map>

#include "tests/support/test.h"

namespace cellar::test {
namespace {

using Standing = InSyncSet::Standing;
using Farewell = InSyncSet::Farewell;

// A primary that takes a write on every tick. Links are numbered from 1.
struct Simulation {
  enum Behaviour : uint8_t { kKeepsUp, kBusy, kSilent };

  void add(InSyncSet::Link link, bool promotable = true, const std::string& address = "") {
    set.observe(now);
    set.connect(link, std::to_string(link), address.empty() ? std::to_string(link) : address, true, log_end);
    set.hear(link, promotable);
    behaviour[link] = kKeepsUp;
  }
  void drop(InSyncSet::Link link) {
    behaviour.erase(link);
    set.disconnect(link);
  }
  void leave(InSyncSet::Link link, Farewell farewell) {
    behaviour.erase(link);
    set.observe(now);
    set.leave(link, farewell);
    arbitrate();
  }
  void arbitrate() {
    if (const auto members = set.proposal(); members && arbiter_is_up) set.adopt(*members);
  }
  void run(int64_t milliseconds) {
    for (const int64_t end = now + milliseconds * kMicrosPerMilli; now < end;) {
      set.tick(now += InSyncSet::kTick, log_end += takes_writes ? 1 : 0, condition);
      for (const auto& [link, does] : behaviour) {
        if (does == kKeepsUp) set.acknowledge(link, log_end);
        if (does == kBusy) set.hear(link, std::nullopt);
      }
      arbitrate();
    }
  }
  void pause(int64_t seconds) { now += seconds * kMicrosPerSecond; }
  bool holds_replies() const { return set.confirmed() < log_end; }

  InSyncSet set;
  int64_t now = 0;
  Sequence log_end = 1;
  bool arbiter_is_up = true;
  bool takes_writes = true;
  InSyncSet::Condition condition = InSyncSet::Condition::kFit;
  std::map<InSyncSet::Link, Behaviour> behaviour;
};

}  // namespace

TEST_CASE_METHOD(Simulation, "a member that lags holds replies for a second, and rejoins ever more slowly") {
  add(1);
  run(200);
  for (const int64_t back_off : {1000, 2000, 4000}) {
    REQUIRE(set.is_member(1));
    behaviour[1] = kBusy;
    run(950);
    CHECK(holds_replies());
    run(150);
    CHECK_FALSE(holds_replies());
    behaviour[1] = kKeepsUp;
    run(back_off - 100);
    CHECK_FALSE(set.is_member(1));
    run(300);
  }
  CHECK(set.is_member(1));
}

TEST_CASE_METHOD(Simulation, "a replica that may not be promoted is never waited for") {
  add(1, false);
  add(2);
  run(200);
  CHECK_FALSE(set.is_member(1));
  behaviour[1] = kBusy;
  run(100);
  CHECK_FALSE(holds_replies());
  set.hear(2, false);
  arbitrate();
  CHECK(set.confirmed() == InSyncSet::kEverything);
}

TEST_CASE_METHOD(Simulation, "replies wait for a lagging member until the arbiter has agreed to its removal") {
  add(1);
  run(200);
  arbiter_is_up = false;
  behaviour[1] = kBusy;
  run(5000);
  CHECK(holds_replies());
  CHECK(set.proposal() == InSyncSet::Members());
  arbiter_is_up = true;
  arbitrate();
  CHECK_FALSE(holds_replies());
}

TEST_CASE_METHOD(Simulation, "a pause of the primary is not held against a replica") {
  add(1);
  run(200);
  behaviour[1] = kBusy;
  run(100);
  pause(30);
  run(600);
  behaviour[1] = kKeepsUp;
  run(100);
  CHECK(set.is_member(1));
  CHECK(set.standing() == Standing::kLeading);

  // It has been heard since, so it is only its own failure from now on.
  drop(1);
  run(1100);
  CHECK_FALSE(holds_replies());
}

TEST_CASE_METHOD(Simulation, "after a pause, replies are never released for want of a replica") {
  add(1);
  run(200);
  pause(5);
  // What it sent before the pause is read only now.
  set.observe(now);
  set.acknowledge(1, log_end);
  if (GENERATE(true, false)) {
    behaviour[1] = kSilent;
  } else {
    drop(1);
  }
  for (int i = 0; i < 100; ++i) {
    run(100);
    REQUIRE(holds_replies());
  }
  CHECK(set.standing() == Standing::kCutOff);
  set.forget_silent();
  arbitrate();
  CHECK(set.standing() == Standing::kLeading);
  CHECK_FALSE(holds_replies());
}

TEST_CASE_METHOD(Simulation, "a member that is detached around a pause has taken over, even if another still follows") {
  add(1);
  add(2);
  run(200);
  pause(5);
  run(GENERATE(0, 2000));
  const Farewell farewell = GENERATE(Farewell::kDetaching, Farewell::kStopping);
  leave(1, farewell);
  run(5000);
  CHECK(set.standing() == (farewell == Farewell::kDetaching ? Standing::kReplaced : Standing::kLeading));
  CHECK(holds_replies() == (farewell == Farewell::kDetaching));
}

TEST_CASE_METHOD(Simulation, "a primary that hears from neither of two replicas is cut off until one returns") {
  add(1);
  add(2);
  run(200);
  behaviour = {{1, kSilent}, {2, kSilent}};
  run(900);
  CHECK(set.standing() == Standing::kInDoubt);
  run(5000);
  CHECK(set.standing() == Standing::kCutOff);
  CHECK(holds_replies());
  behaviour[2] = kKeepsUp;
  run(1200);
  CHECK(set.standing() == Standing::kLeading);
  CHECK_FALSE(holds_replies());
  CHECK(set.is_member(2));
}

TEST_CASE_METHOD(Simulation, "a replica that died long before a pause of an idle primary does not stop writes") {
  add(1);
  run(200);
  takes_writes = false;
  drop(1);
  run(2500);
  pause(5);
  run(5000);
  CHECK(set.standing() == Standing::kLeading);
}

TEST_CASE_METHOD(Simulation, "a member that is detached while the primary's disk is full has taken over") {
  add(1);
  run(200);
  condition = InSyncSet::Condition::kUnfit;
  run(2000);
  leave(1, Farewell::kDetaching);
  condition = InSyncSet::Condition::kFit;
  run(60'000);
  CHECK(set.standing() == Standing::kReplaced);
}

TEST_CASE_METHOD(Simulation, "two replicas that are only busy do not stop writes") {
  add(1);
  add(2);
  run(200);
  behaviour = {{1, kBusy}, {2, kBusy}};
  run(5000);
  CHECK(set.standing() == Standing::kLeading);
  CHECK_FALSE(holds_replies());
}

TEST_CASE_METHOD(Simulation, "a replica that left cleanly, or was replaced, is not counted as silent") {
  add(1, true, "here");
  run(200);
  SECTION("left") {
    add(2);
    leave(1, GENERATE(Farewell::kDetaching, Farewell::kStopping));
  }
  SECTION("restarted at once") {
    drop(1);
    add(2, true, "here");
  }
  SECTION("came back elsewhere") {
    drop(1);
    run(1200);
    add(2, true, "there");
  }
  SECTION("came back elsewhere before any write") {
    takes_writes = false;
    drop(1);
    add(2, true, "there");
    run(2500);
    takes_writes = true;
  }
  run(200);
  CHECK_FALSE(holds_replies());
  drop(2);
  run(5000);
  CHECK(set.standing() == Standing::kLeading);
  CHECK_FALSE(holds_replies());
}

}  // namespace cellar::test
