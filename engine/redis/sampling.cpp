#include "engine/redis/sampling.h"

#include <random>
#include <unordered_set>

namespace cellar {

uint64_t random_bits() {
  thread_local std::mt19937_64 generator(std::random_device{}());
  return generator();
}

void Sample::pick(size_t population, FunctionRef<void(size_t)> visit) const {
  if (!is_dense_in(population)) {
    pick([&] { return random_bits() % population; }, visit);
    return;
  }
  for (size_t rank = 0, wanted = size_from(population); wanted > 0; ++rank) {
    if (random_bits() % (population - rank) >= wanted) continue;
    visit(rank);
    --wanted;
  }
}

void Sample::pick(FunctionRef<uintptr_t()> draw, FunctionRef<void(uintptr_t)> visit) const {
  if (repeats || count == 1) {
    for (size_t i = 0; i < count; ++i) visit(draw());
    return;
  }
  for (std::unordered_set<uintptr_t> seen; seen.size() < count;) {
    const uintptr_t item = draw();
    if (seen.insert(item).second) visit(item);
  }
}

}  // namespace cellar
