#include "engine/tables/bucket_walk.h"

#include <algorithm>

#include "engine/core/bucket_lock.h"
#include "engine/keys/md5.h"

namespace cellar {
namespace {

// What every key in a range starts with, and whether that is its only key.
std::pair<std::string_view, bool> shared_prefix(const KeyRange& range) {
  const auto [from, before] = range;
  size_t common = common_prefix(from, before);
  if (before.size() == common + 1) {
    if (from.size() == common && before.back() == '\0') return {from, true};
    if (from.size() > common && static_cast<uint8_t>(from[common]) + 1 == static_cast<uint8_t>(before.back())) {
      common = std::min(from.find_first_not_of('\xff', common + 1), from.size());
    }
  } else if (is_end_of_keys(before)) {
    common = std::min(from.find_first_not_of('\xff'), from.size());
  }
  return {from.substr(0, common), false};
}

// The salt source that every key in a range shares, if there is one.
std::optional<std::string_view> shared_source(const Salt& salt, const KeyRange& range) {
  const auto [prefix, is_whole] = shared_prefix(range);
  return is_whole ? salt.source(prefix) : salt.source_of_prefix(prefix);
}

}  // namespace

BucketSet buckets_for(const Table& table, const RangeSet& rows) {
  if (rows.ranges().empty()) return {};
  if (table.move() != nullptr) return {0, table.bucket_count()};
  const Schema& schema = table.schema();
  BucketSet set{schema.buckets, 0};
  set.left_out.set();
  std::optional<std::string_view> last_source;
  uint32_t count = 0;
  for (const KeyRange& range : rows.ranges()) {
    const std::optional<std::string_view> source = shared_source(schema.salt, range);
    if (!source || count == schema.buckets) return {0, schema.buckets};
    if (std::exchange(last_source, source) == source) continue;
    const uint32_t bucket = bucket_of(md5_head(*source), schema.buckets);
    count += set.left_out[bucket] ? 1 : 0;
    set.left_out[bucket] = false;
    set.first = std::min(set.first, bucket);
    set.end = std::max(set.end, bucket + 1);
  }
  return set;
}

SlotSet slots_for(const Schema& schema, const RangeSet& rows) {
  if (schema.home_slot) return SlotSet::only(*schema.home_slot);
  SlotSet slots;
  for (const KeyRange& range : rows.ranges()) {
    // A prefix that does not hold all of the source is part of it.
    const std::optional<std::string_view> source = shared_source(schema.salt, range);
    const std::optional<HashSlot> slot = source ? slot_of(*source) : slot_of_prefix(shared_prefix(range).first);
    if (!slot) return SlotSet::all();
    slots.add(*slot);
  }
  return slots;
}

BucketWalk::BucketWalk(const Table& table, const RangeSet& rows)
    : table_(table.handle()),
      layout_(table.layout()),
      is_one_group_(table.move() != nullptr),
      buckets_(buckets_for(table, rows)),
      next_(buckets_.first) {}

bool BucketWalk::with_group(const Table& table, bool counts_read, FunctionRef<void(Group)> work) const {
  Bucket* buckets[limits::kBuckets];
  const SkipList<Row>* lists[limits::kBuckets];
  size_t count = 0;
  for (uint32_t number = next_; number < (is_one_group_ ? table.bucket_count() : next_ + 1); ++number) {
    Bucket* bucket = counts_read ? table.bucket_to_read(number) : table.find_bucket(number);
    if (bucket == nullptr) continue;
    buckets[count] = bucket;
    lists[count++] = &bucket->order;
  }
  if (count > 0) work({{buckets, count}, {lists, count}});
  return count > 0;
}

bool BucketWalk::read(Reading& reading, const Table& table, bool counts_read, FunctionRef<void(Group)> work) const {
  // A reader must not ask twice for a bucket, since a writer that came in between would wait for it.
  if (std::exchange(reading.last_group_, next_) == next_) reading.let_go();
  return with_group(table, counts_read, [&](Group group) {
    for (Bucket* bucket : group.buckets) reading.context_.let_waiters_pass(*bucket);
    if (!reading.lock_) reading.lock_.emplace(reading.context_);
    reading.lock_->add(group.buckets, BucketReadLock::kWalk);
    for (Bucket* bucket : group.buckets) {
      if (counts_read) bucket->count_read();
    }
    work(group);
  });
}

bool BucketWalk::change(Context& context, const Table& table, FunctionRef<void(Group)> work) const {
  return with_group(table, false, [&](Group group) {
    for (Bucket* bucket : group.buckets) context.let_waiters_pass(*bucket);
    const BucketLock lock(context, group.buckets);
    for (Bucket* bucket : group.buckets) bucket->update_order();
    work(group);
  });
}

}  // namespace cellar
