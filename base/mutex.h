#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "base/thread_annotations.h"

// The standard library's locks, wrapped so that clang's thread-safety analysis can follow them.
namespace cellar {

class CAPABILITY("mutex") Mutex {
 public:
  void lock() ACQUIRE() { mutex_.lock(); }
  bool try_lock() TRY_ACQUIRE(true) { return mutex_.try_lock(); }
  void unlock() RELEASE() { mutex_.unlock(); }
  // Tells the analysis that a callback runs with this held. Nothing is checked at run time.
  void assume_held() const ASSERT_CAPABILITY() {}

 private:
  friend class ConditionVariable;

  std::mutex mutex_;
};

// Holds a Mutex or a SpinLock until the end of the scope, or until unlock().
template <typename Lock>
class SCOPED_CAPABILITY ScopedLock {
 public:
  explicit ScopedLock(Lock& lock) ACQUIRE(lock) : held_(&lock) { lock.lock(); }
  ScopedLock(Lock& lock, std::adopt_lock_t /*tag*/) REQUIRES(lock) : held_(&lock) {}
  ScopedLock(const ScopedLock&) = delete;
  ScopedLock& operator=(const ScopedLock&) = delete;
  ~ScopedLock() RELEASE() {
    if (held_ != nullptr) held_->unlock();
  }

  // The analysis cannot tell which lock `held_` points to.
  void unlock() RELEASE() NO_THREAD_SAFETY_ANALYSIS { std::exchange(held_, nullptr)->unlock(); }

 private:
  Lock* held_;
};

// As std::condition_variable. A predicate that reads guarded members is written `[&]() REQUIRES(mutex_) { ... }`.
class ConditionVariable {
 public:
  void notify_one() { signal_.notify_one(); }
  void notify_all() { signal_.notify_all(); }

  template <typename... Predicate>
  void wait(Mutex& mutex, Predicate... is_ready) REQUIRES(mutex) {
    Borrowed borrowed(mutex);
    signal_.wait(borrowed.lock, is_ready...);
  }
  template <typename... Predicate>
  auto wait_for(Mutex& mutex, std::chrono::nanoseconds timeout, Predicate... is_ready) REQUIRES(mutex) {
    Borrowed borrowed(mutex);
    return signal_.wait_for(borrowed.lock, timeout, is_ready...);
  }

 private:
  // The caller's hold on a mutex, in the form that the standard library wants. It leaves the mutex locked.
  struct Borrowed {
    explicit Borrowed(Mutex& mutex) : lock(mutex.mutex_, std::adopt_lock) {}
    ~Borrowed() { lock.release(); }

    std::unique_lock<std::mutex> lock;
  };

  std::condition_variable signal_;
};

}  // namespace cellar
