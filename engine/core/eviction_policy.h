#pragma once

#include "engine/core/table.h"

namespace cellar {

// Redis's maxmemory-policy. The volatile ones come last, and take only what would expire anyway.
enum class EvictionPolicy : uint8_t {
  kNoEviction,
  kAllKeysLru,
  kAllKeysLfu,
  kAllKeysRandom,
  kVolatileLru,
  kVolatileLfu,
  kVolatileRandom,
  kVolatileTtl
};

inline bool is_volatile(EvictionPolicy policy) { return policy >= EvictionPolicy::kVolatileLru; }

inline bool is_evictable(const Table& table) {
  return table.is_database() || (table.schema().cache && !table.is_unpublished());
}

// The most rows that the policy may evict from a bucket of an evictable table.
inline size_t evictable_rows(const Table& table, const Bucket& bucket, EvictionPolicy policy) {
  if (!is_volatile(policy)) return bucket.index.size();
  if (table.is_database()) return bucket.usage.deadlines;
  return bucket.next_expiry.time() != kNever ? bucket.index.size() : 0;
}

}  // namespace cellar
