#pragma once

#include <bitset>
#include <span>

#include "base/limits.h"
#include "engine/core/context.h"

// The ways in which a step holds buckets. Each needs the global lock, which a replica's helper threads share with the
// one that they help, and no other bucket unless a BucketClaim holds it.
//
// Buckets are locked in one order: tables' by the table's id and then by number, and after them databases' by address.
namespace cellar {

// Locks buckets for one step. If the step changed something, they stay locked until Context::commit().
class BucketLock {
 public:
  CELLAR_INLINE BucketLock(Context& context, Bucket& bucket) : context_(context), only_(&bucket), buckets_(&only_, 1) {
    acquire();
  }
  // The buckets are in order, none comes twice, and the span outlives the lock.
  BucketLock(Context& context, std::span<Bucket* const> buckets) : context_(context), buckets_(buckets) { acquire(); }
  BucketLock(const BucketLock&) = delete;
  BucketLock& operator=(const BucketLock&) = delete;

  CELLAR_INLINE ~BucketLock() {
    // The exclusive lock keeps records in order by itself.
    const bool stay_locked = --context_.depth_ == 0 && !context_.record_.empty() && !context_.is_exclusive();
    for (Bucket* bucket : buckets_) {
      bytes_ -= bucket->bytes();
      if (stay_locked) {
        context_.record_.keep_locked(bucket);
      } else if (!context_.has_claim()) {
        bucket->lock.unlock();
      }
    }
    context_.memory_.add(-static_cast<int64_t>(bytes_));
  }

 private:
  CELLAR_INLINE void acquire() {
    const bool starts_step = context_.begin_step();
    for (Bucket* bucket : buckets_) {
      if (context_.has_claim()) [[unlikely]] {
        CELLAR_ASSERT(context_.has_claimed(*bucket));
      } else {
        bucket->lock.lock();
      }
      bytes_ += bucket->bytes();
      if (starts_step && bucket->now > context_.now_) context_.now_ = bucket->now;
    }
    for (Bucket* bucket : buckets_) bucket->now = std::max(bucket->now, context_.now_);
  }

  Context& context_;
  Bucket* only_ = nullptr;
  std::span<Bucket* const> buckets_;
  size_t bytes_ = 0;
};

// Shares some of one table's buckets with other readers, for a step that changes nothing. It keeps all that it has been
// given until it ends, so the step sees all of a transaction or none of it.
class BucketReadLock {
 public:
  CELLAR_INLINE explicit BucketReadLock(Context& context) : context_(context), starts_step_(context.begin_step()) {}
  BucketReadLock(const BucketReadLock&) = delete;
  BucketReadLock& operator=(const BucketReadLock&) = delete;
  CELLAR_INLINE ~BucketReadLock() {
    --context_.depth_;
    let_go();
  }

  // What the reader will use: the hash index alone, or a skip list too. That is the bucket's part of `index` if one is
  // given, and otherwise Bucket::order.
  enum Use : uint8_t { kFind, kWalk };
  // The buckets are in order, and come after those that it has.
  CELLAR_INLINE void add(std::span<Bucket* const> buckets, Use use, const ColumnIndex* index = nullptr) {
    for (Bucket* bucket : buckets) {
      if (context_.has_claim()) [[unlikely]] {
        CELLAR_ASSERT(use == kFind && context_.has_claimed(*bucket));
        continue;
      }
      bucket->lock.lock_shared();
      if (use == kWalk) update_list(*bucket, index);
      held_[count_++] = bucket;
      const Timestamp seen = std::atomic_ref(bucket->now).load(std::memory_order_relaxed);
      if (starts_step_ && seen > context_.now_) context_.now_ = seen;
    }
    for (Bucket* bucket : buckets) {
      const std::atomic_ref latest(bucket->now);
      Timestamp seen = latest.load(std::memory_order_relaxed);
      while (seen < context_.now_ && !latest.compare_exchange_weak(seen, context_.now_, std::memory_order_relaxed)) {
      }
    }
  }
  // In place of add(): takes those of the wanted buckets that have been made, all at one moment, and lists them in
  // `buckets`. Returns how many there are.
  size_t take_existing(const Table& table, const std::bitset<limits::kBuckets>& wanted, Bucket** buckets, Use use,
                       const ColumnIndex* index = nullptr);

 private:
  void update_list(Bucket& bucket, const ColumnIndex* index);
  CELLAR_INLINE void let_go() {
    for (Bucket* bucket : std::span(held_, std::exchange(count_, 0))) bucket->lock.unlock_shared();
  }

  Context& context_;
  const bool starts_step_;
  size_t count_ = 0;
  Bucket* held_[limits::kBuckets];
};

// Locks, beforehand, every bucket that a transaction will use, so that it needs no exclusive lock. The locks that its
// commands then take find their buckets held already. They must ask for no other.
class BucketClaim {
 public:
  // The buckets are as for a BucketLock, and no step is under way.
  BucketClaim(Context& context, std::span<Bucket* const> buckets);
  BucketClaim(const BucketClaim&) = delete;
  BucketClaim& operator=(const BucketClaim&) = delete;
  ~BucketClaim();

 private:
  Context& context_;
};

}  // namespace cellar
