#include "engine/gate.h"

#include <thread>
#include <vector>

#include "tests/support/test.h"

namespace cellar::test {
namespace {

TEST_CASE("the gate keeps a writer apart from everyone, and starves neither readers nor writers") {
  constexpr int kTurns = 500;
  Gate gate;
  int first = 0;  // not atomic, so that ThreadSanitizer checks the gate's ordering
  int second = 0;
  std::atomic<int> torn = 0;
  std::atomic<int> writing = 2;
  std::vector<std::jthread> threads;
  for (int i = 0; i < 2; ++i) {
    threads.emplace_back([&] {
      for (int reads = 0; reads < kTurns || writing > 0; ++reads) {
        gate.enter(Gate::kShared);
        torn += first != second ? 1 : 0;
        gate.leave(Gate::kShared);
      }
    });
    threads.emplace_back([&] {
      for (int turn = 0; turn < kTurns; ++turn) {
        gate.enter(Gate::kExclusive);
        ++first;
        if (turn % 50 == 0) std::this_thread::yield();
        ++second;
        gate.leave(Gate::kExclusive);
      }
      --writing;
    });
  }
  threads.clear();
  CHECK(torn == 0);
  CHECK(first == 2 * kTurns);
}

TEST_CASE("those who wait at the gate may give up on a stalled holder, and leave it usable") {
  const Gate::Mode mode = GENERATE(Gate::kShared, Gate::kExclusive);
  Gate gate;
  gate.enter(Gate::kExclusive);
  bool entered = true;
  std::thread waiter([&] { entered = gate.enter(mode, true); });
  gate.set_stalled();
  waiter.join();
  CHECK_FALSE(entered);
  gate.leave(Gate::kExclusive);
  for (const Gate::Mode next : {Gate::kShared, Gate::kExclusive}) {
    REQUIRE(gate.enter(next, true));
    gate.leave(next);
  }
}

}  // namespace
}  // namespace cellar::test
