#include "server/core/client_memory.h"

#include "base/limits.h"

namespace cellar {

void ClientMemory::Share::change(size_t bytes, size_t single) {
  all_.total_ += bytes - std::exchange(bytes_, bytes);
  const size_t wanted = single >= limits::kMiB ? std::min(single, bytes) : 0;
  // This succeeds only if no other client is being spared.
  size_t expected = spared_;
  if (wanted != spared_ && all_.spared_.compare_exchange_strong(expected, wanted)) spared_ = wanted;
}

bool ClientMemory::exceeds(const Config& config, size_t allowance) const {
  if (counted() <= allowance) return false;
  const size_t limit = config.client_memory_limit();
  return limit > 0 && counted() - allowance > limit;
}

}  // namespace cellar
