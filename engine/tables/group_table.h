#pragma once

#include <deque>
#include <vector>

#include "base/budget.h"
#include "engine/containers/hash_index.h"
#include "engine/tables/accumulator.h"

namespace cellar {

// The partial state of an aggregation: its groups, each with an accumulator for each aggregate. Tables that have taken
// different rows merge. It grows without a pause, and is not thread-safe.
//
// A group's key is its parts in turn, each as Buffer::put_string writes it. A null is empty, and a time is eight bytes
// with the highest first.
class GroupTable {
 public:
  struct Group {
    std::string_view key() const { return encoded_key; }

    std::string_view encoded_key;
    std::vector<Accumulator> accumulators;
    uint32_t number;
  };

  // It copies what it needs of the aggregation, and so may outlive it.
  explicit GroupTable(const Aggregation& aggregation);

  // Adds the group if it is new. Null if there would be too many; failure() then says so.
  Group* group(std::string_view key) {
    const uint64_t hash = hash_key(key);
    Group* found = index_.find_if(hash, [&](const Group& each) { return same_bytes(each.key(), key); });
    return found != nullptr ? found : add_group(hash, key);
  }
  // Gives a cell to one of a group's aggregates. Returns false if the value is no number and must be, or else if
  // failure() has the reason.
  bool add(Group& group, size_t aggregate, const AggregatedCell& cell) {
    if (kinds_[aggregate] == Aggregate::kDistinct) return add_distinct(group, aggregate, cell.value);
    Accumulator& accumulator = group.accumulators[aggregate];
    bytes_ -= accumulator.bytes();
    const bool is_added = accumulator.add(cell);
    bytes_ += accumulator.bytes();
    return is_added;
  }
  const Status& failure() const { return failure_; }

  // Does a slice of merging `other`, which is for the same aggregation and is no use afterwards. Returns whether that
  // was the last.
  Result<bool> merge(GroupTable& other, Budget& budget);
  // The same between machines, a slice at a time at each end. The second takes from `in` what it has merged.
  bool encode(Buffer& out, Budget& budget);
  Result<bool> merge_encoded(ByteReader& in, Budget& budget);

  const std::deque<Group>& groups() const { return groups_; }
  // About the memory that it takes.
  size_t bytes() const { return bytes_ + index_.bytes() + distinct_index_.bytes(); }

 private:
  // A value that a DISTINCT has counted, after its group's number and its aggregate's place.
  struct Distinct {
    std::string_view key() const { return bytes; }

    std::string_view bytes;
  };

  [[gnu::noinline]] Group* add_group(uint64_t hash, std::string_view key);
  [[gnu::noinline]] bool add_distinct(Group& group, size_t aggregate, std::string_view value);

  size_t most_groups_;
  size_t most_distinct_;
  std::vector<Aggregate::Kind> kinds_;
  std::deque<Group> groups_;
  HashIndex<Group> index_;
  std::deque<Distinct> distinct_;
  HashIndex<Distinct> distinct_index_;
  Arena arena_;
  Buffer scratch_;
  size_t bytes_ = 0;
  size_t merged_ = 0;  // of its groups and then its distinct values, into another table
  Status failure_;
};

}  // namespace cellar
