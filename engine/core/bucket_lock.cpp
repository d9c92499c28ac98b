#include "engine/core/bucket_lock.h"

#include "engine/core/column_index.h"

namespace cellar {

size_t BucketReadLock::take_existing(const Table& table, const std::bitset<limits::kBuckets>& wanted, Bucket** buckets,
                                     Use use, const ColumnIndex* index) {
  const auto find_buckets = [&] {
    size_t count = 0;
    for (uint32_t number = 0; number < table.bucket_count(); ++number) {
      if (Bucket* bucket = wanted[number] ? table.find_bucket(number) : nullptr) buckets[count++] = bucket;
    }
    return count;
  };
  // It starts again if a bucket is made before it has locked the others.
  for (size_t made = find_buckets();; let_go()) {
    add({buckets, made}, use, index);
    if (const size_t locked = std::exchange(made, find_buckets()); locked == made) return made;
  }
}

void BucketReadLock::update_list(Bucket& bucket, const ColumnIndex* index) {
  if (index != nullptr ? index->part(bucket.number).is_updated() : bucket.is_order_updated()) return;
  // Updating it is a change, so this reader has the bucket to itself for a moment.
  bucket.lock.unlock_shared();
  bucket.lock.lock();
  const size_t before = bucket.bytes();
  index != nullptr ? index->part(bucket.number).update(bucket.usage) : bucket.update_order();
  context_.memory_.add(static_cast<int64_t>(bucket.bytes() - before));
  bucket.lock.downgrade();
}

BucketClaim::BucketClaim(Context& context, std::span<Bucket* const> buckets) : context_(context) {
  CELLAR_ASSERT(context_.begin_step());
  for (Bucket* bucket : buckets) {
    bucket->lock.lock();
    context_.now_ = std::max(context_.now_, bucket->now);
  }
  for (Bucket* bucket : buckets) bucket->now = context_.now_;
  context_.claimed_ = buckets;
}

BucketClaim::~BucketClaim() {
  --context_.depth_;
  for (Bucket* bucket : std::exchange(context_.claimed_, {})) {
    context_.record_.empty() ? bucket->lock.unlock() : context_.record_.keep_locked(bucket);
  }
}

}  // namespace cellar
