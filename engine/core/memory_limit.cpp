#include "engine/core/memory_limit.h"

#include "base/limits.h"
#include "engine/core/context.h"

namespace cellar {
namespace {

// About how much the policy allows to be evicted. It needs the exclusive lock or a claim, and waits for no bucket:
// under a claim, if another thread is changing one, all of the data has the benefit of the doubt.
size_t evictable_bytes(const Context& context) {
  const Engine& engine = context.engine();
  const EvictionPolicy policy = engine.eviction_policy;
  size_t total = 0;
  for (const auto& [id, table] : engine.everything()) {
    if (policy == EvictionPolicy::kNoEviction || !is_evictable(*table)) continue;
    for (Bucket& bucket : table->buckets()) {
      const bool must_lock = context.has_claim() && !context.has_claimed(bucket);
      if (must_lock && !bucket.lock.try_lock_shared()) return SIZE_MAX;
      const size_t rows = evictable_rows(*table, bucket, policy);
      if (rows > 0) total += bucket.bytes() / bucket.index.size() * rows;
      if (must_lock) bucket.lock.unlock_shared();
    }
  }
  return total;
}

}  // namespace

Status check_room(Context& context, size_t bytes, std::string_view what) {
  // Any write may pass the limit by this much.
  constexpr size_t kOrdinaryWrite = 64 * limits::kKiB;
  const Engine& engine = context.engine();
  const size_t limit = engine.max_memory;
  if (limit == 0 || bytes <= kOrdinaryWrite || context.repeats_another_server()) return {};
  context.publish_memory();
  size_t taken = engine.committed_memory();
  if (taken + bytes > limit && engine.eviction_policy != EvictionPolicy::kNoEviction) {
    // A cache is always full, and should not stop its other threads for what eviction soon makes up.
    constexpr size_t kSmallShare = 32;
    if (!context.is_exclusive() && bytes <= limit / kSmallShare) return {};
    if (!context.is_exclusive() && !context.has_claim()) return Status::retry_exclusively();
    taken -= std::min(taken, evictable_bytes(context));
  }
  if (taken + bytes <= limit) return {};
  return {"OOM", fmt::format("{} needs {} more bytes, and maxmemory leaves room for {}; raise it or delete some data",
                             what, bytes, limit - std::min(limit, taken))};
}

void Reservation::add(Engine& engine, size_t bytes) {
  engine_ = &engine;
  left_ += bytes;
  engine.reserved_memory_ += bytes;
}

void Reservation::take(size_t bytes) {
  size_t left = left_;
  while (left > 0 && !left_.compare_exchange_weak(left, left - std::min(left, bytes))) {
  }
  if (left > 0) engine_->reserved_memory_ -= std::min(left, bytes);
}

}  // namespace cellar
