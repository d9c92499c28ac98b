#include "engine/tables/range_set.h"

#include <string>

#include "base/limits.h"

namespace cellar {

std::string_view end_of_keys() {
  static const auto& end = *new std::string(limits::kRowKey + 1, '\xff');
  return end;
}

std::string_view just_after(std::string_view key, Arena& arena) { return arena.copy(key, {"\0", 1}); }

std::string_view after_prefix(std::string_view prefix, Arena& arena) {
  const size_t last = prefix.find_last_not_of('\xff');
  if (last == std::string_view::npos) return end_of_keys();
  const char raised = static_cast<char>(static_cast<unsigned char>(prefix[last]) + 1);
  return arena.copy(prefix.substr(0, last), {&raised, 1});
}

void RangeSet::reset() {
  all_ = true;
  ranges_.assign(1, {});
}

void RangeSet::select(KeyRange range) {
  if (std::exchange(all_, false)) ranges_.clear();
  if (range.from < range.before) ranges_.push_back(range);
}

void RangeSet::normalize() {
  if (ranges_.size() < 2) return;
  std::sort(ranges_.begin(), ranges_.end(), [](const KeyRange& a, const KeyRange& b) { return a.from < b.from; });
  size_t last = 0;
  for (size_t i = 1; i < ranges_.size(); ++i) {
    if (ranges_[i].from < ranges_[last].before) {
      if (ranges_[last].ends_before(ranges_[i])) ranges_[last].before = ranges_[i].before;
    } else {
      ranges_[++last] = ranges_[i];
    }
  }
  ranges_.resize(last + 1);
}

void RangeSet::intersect(std::span<const KeyRange> ranges) {
  all_ = false;
  const size_t old = ranges_.size();
  for (size_t i = 0; i < old && !ranges.empty();) {
    const KeyRange own = ranges_[i];
    const bool ends_first = own.ends_before(ranges[0]);
    select({std::max(own.from, ranges[0].from), ends_first ? own.before : ranges[0].before});
    ends_first ? void(++i) : void(ranges = ranges.subspan(1));
  }
  ranges_.erase(ranges_.begin(), ranges_.begin() + static_cast<ptrdiff_t>(old));
}

RangeSet RangeSet::copy(Arena& arena) const {
  RangeSet copied = *this;
  for (auto& [from, before] : copied.ranges_) {
    from = arena.copy(from);
    if (!is_end_of_keys(before)) before = arena.copy(before);
  }
  return copied;
}

bool RangeSet::search(std::string_view key) const {
  const auto found =
      std::partition_point(ranges_.begin(), ranges_.end(), [&](const KeyRange& range) { return range.before <= key; });
  return found != ranges_.end() && found->from <= key;
}

}  // namespace cellar
