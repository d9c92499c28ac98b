#include "engine/tables/group_table.h"

#include "base/memory.h"

namespace cellar {
namespace {

static_assert(limits::kAggregates <= 256, "a distinct value names its aggregate in one byte");
constexpr size_t kDistinctHeader = sizeof(uint32_t) + 1;

}  // namespace

GroupTable::GroupTable(const Aggregation& aggregation)
    : most_groups_(aggregation.most_groups), most_distinct_(aggregation.most_distinct) {
  for (const Aggregate& aggregate : aggregation.aggregates) kinds_.push_back(aggregate.kind);
  if (aggregation.keys.empty()) group("");
}

GroupTable::Group* GroupTable::add_group(uint64_t hash, std::string_view key) {
  if (groups_.size() == most_groups_) {
    failure_ = error("CAGG would make more than {} groups; narrow the rows, or group them more coarsely", most_groups_);
    return nullptr;
  }
  groups_.push_back({arena_.copy(key), std::vector<Accumulator>(kinds_.begin(), kinds_.end()),
                     static_cast<uint32_t>(groups_.size())});
  Group& added = groups_.back();
  index_.insert(hash, &added);
  bytes_ += sizeof added + key.size() + size_class(kinds_.size() * sizeof(Accumulator));
  for (const Accumulator& accumulator : added.accumulators) bytes_ += accumulator.bytes();
  return &added;
}

bool GroupTable::add_distinct(Group& group, size_t aggregate, std::string_view value) {
  scratch_.clear();
  scratch_.put_fixed(group.number);
  scratch_.put_byte(static_cast<uint8_t>(aggregate));
  scratch_.append(value);
  const uint64_t hash = hash_key(scratch_.view());
  if (distinct_index_.find(hash, scratch_.view()) != nullptr) return true;
  if (distinct_.size() == most_distinct_) {
    failure_ = error("DISTINCT would keep more than {} values; narrow the rows", most_distinct_);
    return false;
  }
  distinct_.push_back({arena_.copy(scratch_.view())});
  distinct_index_.insert(hash, &distinct_.back());
  bytes_ += sizeof(Distinct) + scratch_.size();
  return group.accumulators[aggregate].add({});
}

Result<bool> GroupTable::merge(GroupTable& other, Budget& budget) {
  const size_t count = other.groups_.size();
  for (size_t& next = other.merged_; next < count + other.distinct_.size(); ++next) {
    if (budget.is_spent()) return false;
    if (next >= count) {
      const std::string_view bytes = other.distinct_[next - count].bytes;
      Group& own = *group(other.groups_[load<uint32_t>(bytes.data())].key());
      if (!add_distinct(own, static_cast<uint8_t>(bytes[sizeof(uint32_t)]), bytes.substr(kDistinctHeader)))
        return failure_;
      budget.spend(Budget::kVisit + own.key().size() + bytes.size());
      continue;
    }
    const Group& from = other.groups_[next];
    Group* own = group(from.key());
    if (own == nullptr) return failure_;
    for (size_t i = 0; i < kinds_.size(); ++i) {
      if (kinds_[i] == Aggregate::kDistinct) continue;
      Accumulator& accumulator = own->accumulators[i];
      bytes_ -= accumulator.bytes();
      accumulator.merge(from.accumulators[i]);
      bytes_ += accumulator.bytes();
      budget.spend(Budget::kVisit + accumulator.bytes());
    }
    budget.spend(Budget::kVisit + from.key().size());
  }
  return true;
}

// Each item is a group's key and a number: 0 before its accumulators, or else 1 + the place of a DISTINCT before a
// value.
bool GroupTable::encode(Buffer& out, Budget& budget) {
  for (size_t& next = merged_; next < groups_.size() + distinct_.size(); ++next) {
    if (budget.is_spent()) return false;
    const size_t before = out.size();
    if (next >= groups_.size()) {
      const std::string_view bytes = distinct_[next - groups_.size()].bytes;
      out.put_string(groups_[load<uint32_t>(bytes.data())].key());
      out.put_varint(1 + static_cast<uint8_t>(bytes[sizeof(uint32_t)]));
      out.put_string(bytes.substr(kDistinctHeader));
    } else {
      out.put_string(groups_[next].key());
      out.put_varint(0);
      for (size_t i = 0; i < kinds_.size(); ++i) {
        if (kinds_[i] != Aggregate::kDistinct) groups_[next].accumulators[i].encode(out);
      }
    }
    budget.spend(Budget::kVisit + out.size() - before);
  }
  return true;
}

Result<bool> GroupTable::merge_encoded(ByteReader& in, Budget& budget) {
  while (!in.done() && !budget.is_spent()) {
    const size_t before = in.rest().size();
    Group* own = group(in.string());
    if (own == nullptr) return failure_;
    const size_t distinct = in.varint(kinds_.size());
    if (distinct > 0 && !add_distinct(*own, distinct - 1, in.string())) return failure_;
    for (size_t i = 0; distinct == 0 && i < kinds_.size(); ++i) {
      if (kinds_[i] == Aggregate::kDistinct) continue;
      bytes_ -= own->accumulators[i].bytes();
      own->accumulators[i].merge_encoded(in);
      bytes_ += own->accumulators[i].bytes();
    }
    budget.spend(Budget::kVisit * kinds_.size() + before - in.rest().size());
  }
  if (!in.ok()) return error("another node's part of the result is malformed");
  return in.done();
}

}  // namespace cellar
