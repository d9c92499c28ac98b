#include "engine/core/bucket_lock.h"

namespace cellar {

// That is a change, so this reader has the bucket to itself for a moment.
void BucketReadLock::update_order(Bucket& bucket) {
  bucket.lock.unlock_shared();
  bucket.lock.lock();
  const size_t before = bucket.bytes();
  bucket.update_order();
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
