#pragma once

#include <bitset>
#include <optional>
#include <span>

#include "engine/core/bucket_lock.h"
#include "engine/tables/range_set.h"

namespace cellar {

// Some of a table's buckets, by number.
struct BucketSet {
  // The first of them from `number` on, or `end`.
  uint32_t from(uint32_t number) const {
    while (number < end && left_out[number]) ++number;
    return number;
  }

  uint32_t first = 0;
  uint32_t end = 0;
  std::bitset<limits::kBuckets> left_out = {};  // between those two
};

// The buckets that can hold the rows.
BucketSet buckets_for(const Table& table, const RangeSet& rows);
// The same for a cluster's slots.
SlotSet slots_for(const Schema& schema, const RangeSet& rows);

// Takes a long job through the buckets that can hold some rows, a group at a time. The job goes through each group in
// key order, and resumes by key, so it meets a row at most once, and any row that lasts exactly once.
//
// A group is one bucket, so that the others stay free. While rows are moving to a new salt, a row could pass from a
// bucket that is still to come into one that is done, so then all the buckets are one group.
class BucketWalk {
 public:
  // The buckets of a group that have been made, each beside its rows. There is at least one.
  struct Group {
    std::span<Bucket* const> buckets;
    std::span<const SkipList<Row>* const> lists;
  };

  BucketWalk(const Table& table, const RangeSet& rows);

  TableHandle table() const { return table_; }
  // If not, the table has been replaced or given another salt, and the job must start again.
  bool is_of(const Table& table) const {
    return table.handle() == table_ && (is_one_group_ || table.layout() == layout_);
  }
  bool done() const { return next_ == buckets_.end; }
  void next_group() { next_ = is_one_group_ ? buckets_.end : buckets_.from(next_ + 1); }

  // The groups that one slice has read. They stay locked, so that the slice sees no transaction in part.
  class Reading {
   public:
    explicit Reading(Context& context) : context_(context) {}
    // Call before locking a bucket in any other way.
    void let_go() { lock_.reset(); }

   private:
    friend class BucketWalk;

    Context& context_;
    std::optional<BucketReadLock> lock_;
    uint32_t last_group_ = 0;
  };

  // These call `work` with the present group locked, and return true; or return false if the group has no rows.
  bool read(Reading& reading, const Table& table, bool counts_read, FunctionRef<void(Group)> work) const;
  bool change(Context& context, const Table& table, FunctionRef<void(Group)> work) const;

 private:
  bool with_group(const Table& table, bool counts_read, FunctionRef<void(Group)> work) const;

  TableHandle table_;
  uint64_t layout_;
  bool is_one_group_;
  BucketSet buckets_;
  uint32_t next_;
};

}  // namespace cellar
