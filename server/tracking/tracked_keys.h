#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/function_ref.h"
#include "base/mutex.h"
#include "engine/core/reclaimer.h"

namespace cellar {

// Which clients have read each key since it last changed, and so may have cached it. Thread-safe.
class TrackedKeys {
 public:
  using Readers = std::vector<uint64_t>;  // session ids, in order

  // Clients that have gone stay listed, so a long list is first cleared of those for which `has_gone` is true.
  void add(std::string_view key, uint64_t reader, FunctionRef<bool(uint64_t)> has_gone);
  // These forget the key. The second chooses one.
  Readers take(std::string_view key);
  std::optional<std::pair<std::string, Readers>> take_any();
  void clear(Reclaimer& reclaimer);

  size_t size() const { return size_.load(std::memory_order_relaxed); }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  using Map = std::unordered_map<std::string, Readers, Hash, std::equal_to<>>;
  // Its mutex is taken after any bucket's lock.
  struct Shard {
    Mutex mutex;
    Map readers GUARDED_BY(mutex);
    size_t hand GUARDED_BY(mutex) = 0;  // the bucket of `readers` at which take_any() goes on
  };

  Shard& shard_of(std::string_view key) { return shards_[Hash()(key) % shards_.size()]; }

  std::array<Shard, 64> shards_;
  std::atomic<size_t> size_ = 0;
  std::atomic<size_t> next_shard_ = 0;
};

}  // namespace cellar
