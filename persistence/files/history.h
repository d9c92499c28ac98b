#pragma once

#include <algorithm>
#include <deque>

#include "persistence/files/format.h"

namespace cellar {

// Names some data exactly: two stores at the same position hold the same, if its history is_shared().
struct Position {
  HistoryId history = kNoHistory;
  Sequence next = 1;
};

// The history that a store is in, and the latest that led to it.
class Lineage {
 public:
  explicit Lineage(const HistoryId& history = kNoHistory) : current_(history) {}

  const HistoryId& current() const { return current_; }

  // The entry numbered `at` is the first of `history`.
  void branch(const HistoryId& history, Sequence at) {
    constexpr size_t kRemembered = 16;
    if (ends_.size() == kRemembered) ends_.pop_front();
    ends_.push_back({std::exchange(current_, history), at});
  }

  // Whether a store that has reached `next` was once at `position`.
  bool passed(const Position& position, Sequence next) const {
    const auto covers = [&](const Position& end) {
      return position.history == end.history && position.next <= end.next;
    };
    return is_shared(position.history) && (covers({current_, next}) || std::any_of(ends_.begin(), ends_.end(), covers));
  }

 private:
  HistoryId current_;
  std::deque<Position> ends_;
};

}  // namespace cellar
