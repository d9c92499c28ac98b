#pragma once

#include <span>
#include <string>

#include "base/budget.h"
#include "engine/containers/merge.h"
#include "engine/tables/range_set.h"

namespace cellar {

// How far a walk through some ranges has got.
struct WalkPosition {
  bool is_at_start() const { return after.empty() && range == 0; }

  std::string after;  // the last key passed, of a row or an index entry; empty at the start
  bool done = false;
  size_t range = 0;  // at least this many ranges are behind it
};

// Calls `visit(which list, item)` on the items of locked buckets' lists, from `position` on, until it returns false or
// the search for ranges has spent the budget.
template <typename T, typename Visit>
void walk_ranges(std::span<const SkipList<T>* const> lists, const RangeSet& keys, bool reversed, WalkPosition& position,
                 Budget& budget, Visit visit) {
  thread_local Merge<T> merge;
  const T* last = nullptr;
  bool wanted = true;
  bool has_sought = false;
  const auto is_short_of = [&](std::string_view end) {
    return merge && (compare_bytes(merge.key(), end) < 0) != reversed;
  };
  const auto ranges = keys.ranges();
  for (size_t i = position.range; i < ranges.size(); ++i) {
    const auto pause = [&] {
      if (last != nullptr) position.after = last->key();
      position.range = i;
    };
    auto [from, before] = ranges[reversed ? ranges.size() - 1 - i : i];
    const std::string_view after = position.after;
    if (!after.empty()) reversed ? before = std::min(before, after) : from = std::max(from, after);
    if (from >= before) continue;
    if (!has_sought || is_short_of(reversed ? before : from)) {
      if (std::exchange(has_sought, true)) {
        budget.spend(Budget::kVisit * lists.size());
        if (budget.is_spent()) return pause();
      }
      merge.seek(lists, reversed ? before : from, reversed);
    }
    if (merge && merge.key() == after) merge.next();
    const bool has_end = reversed ? !from.empty() : !is_end_of_keys(before);
    for (; has_end ? is_short_of(reversed ? from : before) : static_cast<bool>(merge); merge.next()) {
      if (!wanted) return pause();
      last = merge.get();
      wanted = visit(merge.source(), *last);
    }
  }
  position.done = true;
}

}  // namespace cellar
