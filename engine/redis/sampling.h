#pragma once

#include <cstddef>
#include <cstdint>

#include "base/function_ref.h"

namespace cellar {

// From a generator of the calling thread's own. Not for secrets.
uint64_t random_bits();

// A random choice from a collection: `count` different items (all of them, if it has no more), or `count` with repeats.
struct Sample {
  size_t count = 1;
  bool repeats = false;

  size_t size_from(size_t population) const { return repeats || count < population ? count : population; }
  // Whether walking the whole collection is cheaper than drawing until enough different items have come up.
  bool is_dense_in(size_t population) const { return !repeats && count > 1 && count > population / 3; }

  // Chooses among the ranks below `population`, which is not 0. All of them come in ascending order.
  void pick(size_t population, FunctionRef<void(size_t rank)> visit) const;
  // Chooses by calling `draw`, which names a random item. For samples that are not dense.
  void pick(FunctionRef<uintptr_t()> draw, FunctionRef<void(uintptr_t)> visit) const;
};

}  // namespace cellar
