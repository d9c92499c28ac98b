#include "engine/core/global_lock.h"

#include <thread>
#include <vector>

#include "tests/support/test.h"

namespace cellar::test {
namespace {

TEST_CASE("the lock keeps a writer apart from everyone, and starves neither readers nor writers") {
  constexpr int kTurns = 500;
  GlobalLock lock;
  int first = 0;  // not atomic, so that ThreadSanitizer checks the lock's ordering
  int second = 0;
  std::atomic<int> torn = 0;
  std::atomic<int> writing = 2;
  std::vector<std::jthread> threads;
  for (int i = 0; i < 2; ++i) {
    threads.emplace_back([&] {
      for (int reads = 0; reads < kTurns || writing > 0; ++reads) {
        lock.enter(GlobalLock::kShared);
        torn += first != second ? 1 : 0;
        lock.leave(GlobalLock::kShared);
      }
    });
    threads.emplace_back([&] {
      for (int turn = 0; turn < kTurns; ++turn) {
        lock.enter(GlobalLock::kExclusive);
        ++first;
        if (turn % 50 == 0) std::this_thread::yield();
        ++second;
        lock.leave(GlobalLock::kExclusive);
      }
      --writing;
    });
  }
  threads.clear();
  CHECK(torn == 0);
  CHECK(first == 2 * kTurns);
}

TEST_CASE("those who wait at the lock may give up on a stalled holder, and leave it usable") {
  const GlobalLock::Mode mode = GENERATE(GlobalLock::kShared, GlobalLock::kExclusive);
  GlobalLock lock;
  lock.enter(GlobalLock::kExclusive);
  bool entered = true;
  std::thread waiter([&] { entered = lock.enter(mode, true); });
  lock.set_stalled();
  waiter.join();
  CHECK_FALSE(entered);
  lock.leave(GlobalLock::kExclusive);
  for (const GlobalLock::Mode next : {GlobalLock::kShared, GlobalLock::kExclusive}) {
    REQUIRE(lock.enter(next, true));
    lock.leave(next);
  }
}

}  // namespace
}  // namespace cellar::test
