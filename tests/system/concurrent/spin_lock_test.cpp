#include "base/spin_lock.h"

#include <chrono>
#include <cstdint>
#include <thread>

#include "tests/support/test.h"

namespace cellar::test {
namespace {

TEST_CASE("readers share a bucket's lock, and keep a writer out until the last has left") {
  SpinLock lock;
  lock.lock_shared();
  REQUIRE(lock.try_lock_shared());
  lock.unlock_shared();
  REQUIRE_FALSE(lock.try_lock());
  lock.unlock_shared();
  REQUIRE(lock.try_lock());
  CHECK_FALSE(lock.try_lock_shared());
  lock.unlock();
}

TEST_CASE("a wait for a bucket's lock is counted, and taking a free one is not") {
  const bool is_reader = GENERATE(false, true);
  SpinLock lock;
  const auto pass_through = [&] {
    is_reader ? lock.lock_shared() : lock.lock();
    is_reader ? lock.unlock_shared() : lock.unlock();
  };
  const uint64_t before = LockWait::total_microseconds();
  pass_through();
  CHECK(LockWait::total_microseconds() == before);

  // A waiter that the system sets aside until the lock is free has not waited, so this may take another try.
  for (int tries = 0; tries < 100 && LockWait::total_microseconds() == before; ++tries) {
    lock.lock();
    std::thread waiter(pass_through);
    while (!lock.is_awaited()) std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    lock.unlock();
    waiter.join();
  }
  CHECK(LockWait::total_microseconds() > before);
}

}  // namespace
}  // namespace cellar::test
