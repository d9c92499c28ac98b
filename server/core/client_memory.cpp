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
  const size_t limit = client_memory_limit(config);
  return limit > 0 && counted() - allowance > limit;
}

size_t client_memory_limit(const Config& config) {
  const auto& [kind, amount] = config.max_client_memory;
  if (kind == ClientMemoryLimit::kBytes) return amount;
  if (kind == ClientMemoryLimit::kPercent) return config.memory_limit() / 100 * amount;
  constexpr size_t kLeast = 16 * limits::kMiB;
  const size_t whole = config.memory_limit() > 0 ? config.memory_limit() : config.usable_memory;
  return whole == 0 ? 0 : std::max(whole / 10, kLeast);
}

}  // namespace cellar
