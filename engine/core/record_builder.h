#pragma once

#include <vector>

#include "base/limits.h"
#include "engine/core/bucket.h"
#include "engine/core/effects.h"

namespace cellar {

// Collects one step's effects into a record. It also keeps the buckets that the step changed locked until the record
// has been handed on, so that the log has the order of events.
class RecordBuilder {
 public:
  bool empty() const { return record_.empty(); }
  std::string_view view() const { return record_.view(); }

  // Starts a record that has no effect yet. One that stays so only tells the time.
  void start(Timestamp time) {
    record_.put_fixed(time);
    record_.put_byte(flags);
  }
  // These start an effect, and the record too if it is empty. They return where the effect's other fields go.
  Buffer& add(Timestamp time, Effect effect) {
    if (empty()) start(time);
    widen_scope();
    record_.put_fixed(effect);
    return record_;
  }
  CELLAR_INLINE Buffer& add(Timestamp time, Effect effect, TableId table, const Bucket& bucket, const RowKey& at) {
    if (empty()) {
      start(time);
      first_bucket_ = &bucket;
    } else if (first_bucket_ != &bucket) {
      widen_scope();
    }
    put_row_effect(record_, effect, table, at.bucket, at.key);
    return record_;
  }

  // For an effect that has read from a bucket: it must be applied in order with that bucket's records too.
  void depend_on(const Bucket& bucket) {
    if (first_bucket_ != &bucket) widen_scope();
  }

  // Takes over a locked bucket, which finish() unlocks.
  void keep_locked(Bucket* bucket) { locked_.push_back(bucket); }
  // Call once the record has been handed on.
  CELLAR_INLINE void finish() {
    for (Bucket* bucket : locked_) bucket->lock.unlock();
    locked_.clear();
    record_.reset(limits::kMiB);
  }

  // What a record's header starts with beside Scope::kBucket: RecordHeader::kDefersExpiry, or 0.
  uint8_t flags = 0;

 private:
  void widen_scope() { store<uint8_t>(record_.data() + sizeof(Timestamp), flags | RecordHeader::kScopeBit); }

  Buffer record_;
  const Bucket* first_bucket_ = nullptr;
  std::vector<Bucket*> locked_;
};

}  // namespace cellar
