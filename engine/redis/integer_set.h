#pragma once

#include "engine/redis/packed.h"

namespace cellar {

// A few integers in ascending order, each stored in as many bytes as the widest has needed.
class IntegerSet {
 public:
  size_t size() const { return packed_.count; }
  size_t bytes() const { return packed_.bytes(); }
  int64_t at(size_t rank) const;
  bool contains(int64_t value) const { return is_at(rank_of(value), value); }

  // Both return whether anything changed.
  bool add(int64_t value);
  bool erase(int64_t value);

 private:
  size_t width() const { return packed_.count == 0 ? 0 : static_cast<uint32_t>(packed_.size()) / packed_.count; }
  size_t rank_of(int64_t value) const;
  bool is_at(size_t rank, int64_t value) const { return rank < size() && at(rank) == value; }

  Packed packed_;
};

}  // namespace cellar
