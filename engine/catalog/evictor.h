#pragma once

#include <vector>

#include "base/budget.h"
#include "engine/core/context.h"

namespace cellar {

// Keeps the engine under Engine::max_memory by removing Redis keys and the rows of CACHE tables. Each thread that
// writes has its own.
//
// Every row counts its uses, from 0. A victim is the least used of 16 neighbours in hash order, and the neighbours age
// only when all of them have been used. So keys that are read once displace each other and leave the rest alone, as in
// SIEVE, with no queue to keep. The -lru policies age at once, so only recent uses count; the -lfu ones age slowly.
class Evictor {
 public:
  enum Outcome : uint8_t {
    kFits,
    kMoreToDo,  // it stopped after a slice
    kFull,      // nothing more may be evicted
  };

  // The global lock is held, and no bucket.
  Outcome make_room(Context& context) {
    const size_t limit = context.engine().max_memory.load(std::memory_order_relaxed);
    return limit == 0 || context.engine().committed_memory() <= limit ? kFits : evict(context, limit);
  }

 private:
  struct Source {
    TableHandle table;
    uint32_t bucket;
    size_t rows_up_to_here;  // that may be evicted, in this bucket and those before it
  };

  Outcome evict(Context& context, size_t limit);
  void survey(Engine& engine, EvictionPolicy policy);
  bool evict_from(Context& context, const Source& source, EvictionPolicy policy, Budget& budget);
  uint64_t random();

  std::vector<Source> sources_;
  size_t uses_left_ = 0;  // of this survey
  uint64_t random_state_ = reinterpret_cast<uint64_t>(this);
};

}  // namespace cellar
