#include "engine/tables/group_sorter.h"

#include <algorithm>

#include "base/byte_reader.h"
#include "base/text.h"
#include "engine/tables/column_name.h"

namespace cellar {
namespace {

int compare_group_keys(std::string_view a, std::string_view b) {
  for (const char *left = a.begin(), *right = b.begin(); left != a.end();) {
    const size_t left_size = take_varint(left);
    const size_t right_size = take_varint(right);
    if (const int order = compare_bytes({left, left_size}, {right, right_size}); order != 0) return order;
    left += left_size;
    right += right_size;
  }
  return 0;
}

}  // namespace

GroupSorter::GroupSorter(const Aggregation& aggregation, const GroupTable& table)
    : aggregation_(aggregation), table_(table) {
  entries_.reserve(table.groups().size());
}

bool GroupSorter::precedes(const Entry& a, const Entry& b) const {
  if (a.rank.has_value() != b.rank.has_value()) return a.rank.has_value();
  if (a.rank && b.rank) {
    if (const auto order = *a.rank <=> *b.rank; std::is_neq(order)) return std::is_lt(order) != aggregation_.descends;
  }
  return compare_group_keys(a.key, b.key) < 0;
}

Result<GroupSorter::Entry> GroupSorter::entry_for(const GroupTable::Group& group) {
  for (size_t i = 0; i < group.accumulators.size(); ++i) {
    if (group.accumulators[i].has_result()) continue;
    return error("the sum of '{}' is too large for a double",
                 printable(written_name(aggregation_.aggregates[i].column)));
  }
  Entry entry{std::nullopt, group.key(), &group};
  if (!aggregation_.order_by) return entry;
  texts_.clear();
  const GroupField result = group.accumulators[*aggregation_.order_by].result(texts_);
  if (const auto* count = std::get_if<int64_t>(&result)) entry.rank = Number{static_cast<long double>(*count)};
  if (const auto* text = std::get_if<std::string_view>(&result)) entry.rank = parse_number(*text);
  if (entry.rank && !entry.rank->digits.empty()) entry.rank->digits = long_ranks_.copy(entry.rank->digits);
  return entry;
}

size_t GroupSorter::give(const GroupTable::Group& group, GroupSink sink) {
  fields_.clear();
  texts_.clear();
  size_t bytes = group.key().size();
  ByteReader parts(group.key());
  for (const GroupKey& key : aggregation_.keys) {
    const std::string_view part = parts.string();
    if (key.kind == GroupKey::kTime) {
      fields_.emplace_back(static_cast<int64_t>(__builtin_bswap64(load<uint64_t>(part.data()))));
    } else {
      fields_.push_back(key.kind == GroupKey::kColumn && part.empty() ? GroupField() : GroupField(part));
    }
  }
  for (const Accumulator& accumulator : group.accumulators) {
    fields_.push_back(accumulator.result(texts_));
    bytes += accumulator.bytes();
  }
  sink(fields_);
  return bytes;
}

Result<bool> GroupSorter::run_slice(Budget& budget, GroupSink sink) {
  constexpr size_t kRunSize = 1024;
  const auto in_order = [&](const Entry& a, const Entry& b) { return precedes(a, b); };
  const auto is_later = [&](const Run& a, const Run& b) { return precedes(entries_[b.next], entries_[a.next]); };
  const size_t count = table_.groups().size();
  const size_t cost = Budget::kVisit * (aggregation_.aggregates.size() + 1);
  while (sorted_ < count) {
    if (budget.is_spent()) return false;
    entries_.push_back(CELLAR_TRY(entry_for(table_.groups()[entries_.size()])));
    budget.spend(cost);
    if (entries_.size() < std::min(sorted_ + kRunSize, count)) continue;
    std::sort(entries_.begin() + static_cast<ptrdiff_t>(sorted_), entries_.end(), in_order);
    budget.spend(Budget::kVisit * (entries_.size() - sorted_));
    runs_.push_back({std::exchange(sorted_, entries_.size()), entries_.size()});
    std::push_heap(runs_.begin(), runs_.end(), is_later);
  }
  for (; given_ < size(); ++given_) {
    if (budget.is_spent()) return false;
    std::pop_heap(runs_.begin(), runs_.end(), is_later);
    Run& run = runs_.back();
    budget.spend(cost + give(*entries_[run.next].group, sink));
    ++run.next == run.end ? runs_.pop_back() : std::push_heap(runs_.begin(), runs_.end(), is_later);
  }
  return true;
}

}  // namespace cellar
