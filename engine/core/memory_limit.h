#pragma once

#include <atomic>
#include <cstddef>
#include <string_view>

#include "base/status.h"

// A write is admitted while memory is under Engine::max_memory, so it can pass that by about its own size. These are
// for operations that add much more than they were sent. Records that are being applied never use them.
namespace cellar {

class Context;
class Engine;

// Fails with OOM unless `bytes` more fit, once eviction has removed all that it may. `what` is the message's subject.
// Working that out needs the exclusive lock or a claim, so it may return Status::retry_exclusively(). Buckets may be
// locked.
Status check_room(Context& context, size_t bytes, std::string_view what);

// Memory that a long job has been promised and has yet to take. Until then it counts against the limit, so that other
// writes cannot take it first.
class Reservation {
 public:
  Reservation() = default;
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { release(); }

  // Needs the exclusive lock.
  void add(Engine& engine, size_t bytes);
  // Any thread may call these.
  void take(size_t bytes);
  void release() { take(SIZE_MAX); }

 private:
  Engine* engine_ = nullptr;
  std::atomic<size_t> left_ = 0;
};

}  // namespace cellar
