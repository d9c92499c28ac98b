#pragma once

#include <atomic>
#include <string_view>
#include <vector>

#include "engine/core/effects.h"

namespace cellar {

class Table;

// One change to the data, whoever made it: a command, a background job, or a primary.
struct ChangeEvent {
  // Whether it concerns one row or key, rather than the whole table or database.
  bool is_of_row() const { return kind >= Effect::kPut; }

  Effect kind;
  const Table& table;
  std::string_view key = {};
};

// Is called under the locks that cover the change, so it must be quick. An event of a whole table comes under the
// exclusive lock just before the change; a swap of databases gives one both before and after.
class ChangeListener {
 public:
  virtual ~ChangeListener() = default;
  virtual void on_change(const ChangeEvent& event) = 0;
};

// An engine's listeners. While none is interested, a change costs one load here.
class ChangeListeners {
 public:
  // These two need the exclusive lock.
  void add(ChangeListener& listener) { listeners_.push_back(&listener); }
  void remove(ChangeListener& listener) { std::erase(listeners_, &listener); }

  // Events are sent only while more interest has been added than dropped. Thread-safe.
  void add_interest() { ++interest_; }
  void drop_interest() { --interest_; }

  // Needs the global lock.
  void notify(const ChangeEvent& event) const {
    if (interest_.load(std::memory_order_relaxed) == 0) return;
    for (ChangeListener* listener : listeners_) listener->on_change(event);
  }

 private:
  std::vector<ChangeListener*> listeners_;
  std::atomic<size_t> interest_ = 0;
};

}  // namespace cellar
