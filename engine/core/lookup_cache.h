#pragma once

#include "engine/core/engine.h"

// What spares a run of commands from looking up the same table, or hashing the same key, again.
namespace cellar {

// Remembers the last table found by name. Clear it before any table can come or go.
class LookupCache {
 public:
  Table* find(const Engine& engine, std::string_view name) {
    if (last_ == nullptr || !same_bytes(last_->name(), name)) last_ = engine.find(name);
    return last_;
  }
  void clear() { last_ = nullptr; }

 private:
  Table* last_ = nullptr;
};

// A key's bucket and hash, worked out ahead of the command that uses it (see locate_ahead.h).
struct LocationHint {
  // It holds only for the very string that it was made from, and not for an equal one.
  bool is_for(const Table& wanted, std::string_view key) const {
    return at.key.data() == key.data() && at.key.size() == key.size() && table == wanted.layout();
  }

  uint64_t table = 0;  // Table::layout()
  RowKey at;
};

}  // namespace cellar
