#include "server/tracking/tracked_keys.h"

#include <algorithm>
#include <bit>

namespace cellar {

void TrackedKeys::add(std::string_view key, uint64_t reader, FunctionRef<bool(uint64_t)> has_gone) {
  constexpr size_t kLongList = 16;
  Shard& shard = shard_of(key);
  const ScopedLock lock(shard.mutex);
  auto found = shard.readers.find(key);
  if (found == shard.readers.end()) {
    found = shard.readers.emplace(key, Readers()).first;
    ++size_;
  }
  Readers& readers = found->second;
  if (std::binary_search(readers.begin(), readers.end(), reader)) return;
  if (readers.size() >= kLongList && std::has_single_bit(readers.size())) std::erase_if(readers, has_gone);
  readers.insert(std::upper_bound(readers.begin(), readers.end(), reader), reader);
}

TrackedKeys::Readers TrackedKeys::take(std::string_view key) {
  if (size() == 0) return {};
  Shard& shard = shard_of(key);
  const ScopedLock lock(shard.mutex);
  const auto found = shard.readers.find(key);
  if (found == shard.readers.end()) return {};
  --size_;
  return std::move(shard.readers.extract(found).mapped());
}

std::optional<std::pair<std::string, TrackedKeys::Readers>> TrackedKeys::take_any() {
  for (size_t tried = 0; tried < shards_.size(); ++tried) {
    Shard& shard = shards_[next_shard_++ % shards_.size()];
    const ScopedLock lock(shard.mutex);
    Map& map = shard.readers;
    if (map.empty()) continue;
    // The map's own first entry would be the newest, and its buckets do not shrink by themselves.
    if (map.load_factor() < 0.1F) map.rehash(0);
    do {
      shard.hand = (shard.hand + 1) % map.bucket_count();
    } while (map.bucket_size(shard.hand) == 0);
    auto entry = map.extract(map.find(map.begin(shard.hand)->first));
    --size_;
    return std::pair(std::move(entry.key()), std::move(entry.mapped()));
  }
  return std::nullopt;
}

void TrackedKeys::clear(Reclaimer& reclaimer) {
  for (Shard& shard : shards_) {
    const ScopedLock lock(shard.mutex);
    if (shard.readers.empty()) continue;
    size_ -= shard.readers.size();
    reclaimer.discard(std::make_shared<Map>(std::exchange(shard.readers, {})));
  }
}

}  // namespace cellar
