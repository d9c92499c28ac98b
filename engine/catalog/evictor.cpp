#include "engine/catalog/evictor.h"

#include "engine/catalog/background_jobs.h"
#include "engine/core/bucket_lock.h"
#include "engine/redis/key.h"
#include "engine/tables/row_writer.h"

namespace cellar {
namespace {

constexpr size_t kNeighbours = 16;
constexpr uint8_t kRecentUses = 4;      // the most that count under -lru
constexpr uint64_t kLfuAgingOdds = 16;  // -lfu ages one time in this many

bool is_lru(EvictionPolicy policy) {
  return policy == EvictionPolicy::kAllKeysLru || policy == EvictionPolicy::kVolatileLru;
}
bool is_lfu(EvictionPolicy policy) {
  return policy == EvictionPolicy::kAllKeysLfu || policy == EvictionPolicy::kVolatileLfu;
}

struct Candidate {
  Row* row;
  int64_t worth;  // the least goes
};

// Collects some rows that the policy may evict, from `cursor` on. It finds none only if the bucket has none.
size_t gather(const Engine& engine, const Table& table, Bucket& bucket, EvictionPolicy policy, uint64_t cursor,
              Candidate (&found)[kNeighbours]) {
  size_t count = 0;
  size_t seen = 0;
  const auto consider = [&](Row* row) {
    ++seen;
    const Timestamp next_expiry = is_volatile(policy) ? next_expiry_of(table, bucket, *row) : 0;
    if (count == kNeighbours || next_expiry == kNever || !engine.owns(table, row->key())) return;
    found[count++] = {row, policy == EvictionPolicy::kVolatileTtl
                               ? next_expiry
                               : (is_lru(policy) || is_lfu(policy) ? row->usage : 0)};
  };
  for (int ends = 0;
       ends < 2 && count < kNeighbours && (count == 0 || seen < std::min(8 * kNeighbours, bucket.index.size()));) {
    const bool nothing_expires = is_volatile(policy) && bucket.index.next_expiry(cursor) == kNever;
    cursor =
        nothing_expires ? bucket.index.next_segment(cursor) : bucket.index.scan(cursor, kNeighbours - count, consider);
    if (cursor == 0) ++ends;
  }
  return count;
}

}  // namespace

uint64_t Evictor::random() {
  random_state_ = random_state_ * 6364136223846793005U + 1442695040888963407U;
  return random_state_ ^ random_state_ >> 32;
}

void Evictor::survey(Engine& engine, EvictionPolicy policy) {
  sources_.clear();
  size_t total = 0;
  size_t buckets = 0;
  for (const auto& [id, table] : engine.everything()) {
    if (!is_evictable(*table)) continue;
    for (Bucket& bucket : table->buckets()) {
      ++buckets;
      bucket.lock.lock();
      const size_t rows = evictable_rows(*table, bucket, policy);
      bucket.lock.unlock();
      if (rows > 0) sources_.push_back({table->handle(), bucket.number, total += rows});
    }
  }
  uses_left_ = std::min(buckets, total / 8 + 1);
}

Evictor::Outcome Evictor::evict(Context& context, size_t limit) {
  Engine& engine = context.engine();
  const EvictionPolicy policy = engine.eviction_policy;
  if (policy == EvictionPolicy::kNoEviction || !context.may_remove_expired()) return kFull;
  for (Budget budget; !budget.is_spent();) {
    if (uses_left_ == 0) survey(engine, policy);
    bool found = false;
    if (!sources_.empty()) {
      const size_t chosen = random() % sources_.back().rows_up_to_here;
      const auto before = [&](const Source& source) { return source.rows_up_to_here <= chosen; };
      found = evict_from(context, *std::partition_point(sources_.begin(), sources_.end(), before), policy, budget);
    }
    if (!found) {
      survey(engine, policy);
      const auto yields = [&](const Source& source) { return evict_from(context, source, policy, budget); };
      if (std::none_of(sources_.begin(), sources_.end(), yields)) return kFull;
    }
    --uses_left_;
    context.commit();
    context.publish_memory();
    if (engine.committed_memory() <= limit) return kFits;
  }
  return kMoreToDo;
}

bool Evictor::evict_from(Context& context, const Source& source, EvictionPolicy policy, Budget& budget) {
  Table* table = context.engine().table(source.table);
  if (table == nullptr || !is_evictable(*table)) return false;
  Bucket& bucket = table->bucket(source.bucket);
  const BucketLock lock(context, bucket);
  Candidate found[kNeighbours];
  const size_t count = bucket.index.empty() ? 0
                                            : gather(context.engine(), *table, bucket, policy,
                                                     random() >> (64 - HashIndexCore::kCursorBits), found);
  if (count == 0) return false;

  const Candidate victim = *std::min_element(found, found + count, [](auto& a, auto& b) { return a.worth < b.worth; });
  if (victim.worth > 0 && (is_lru(policy) || (is_lfu(policy) && random() % kLfuAgingOdds == 0))) {
    for (const auto& [row, worth] : std::span(found, count)) {
      const int counted = is_lru(policy) ? std::min(row->usage, kRecentUses) : row->usage - row->usage / 8;
      row->usage = static_cast<uint8_t>(std::max(counted - 1, 0));
    }
  }

  thread_local std::string key;
  key = victim.row->key();
  const RowKey at{key, hash_key(key), source.bucket};
  const size_t before = bucket.bytes();
  if (!table->is_database()) {
    RowWriter(context, *table, at).erase_row();
  } else if (Key(context, *table, at, Key::kPeek).erase()) {
    context.notify(KeyEvent::kEvicted, "evicted", *table, at);
  }
  // Freeing takes far less time than reading as many bytes, and a slice must be able to make room for a large value.
  budget.spend(Budget::kChange + std::min(before - bucket.bytes(), Budget::kUnknown));
  context.engine().evicted_rows.fetch_add(1, std::memory_order_relaxed);
  return true;
}

}  // namespace cellar
