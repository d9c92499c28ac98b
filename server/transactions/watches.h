#pragma once

#include <array>
#include <atomic>
#include <map>
#include <set>
#include <string>

#include "base/mutex.h"
#include "engine/core/context.h"
#include "server/core/slots.h"

// WATCH. A watched name stands for a key of one database, and also for the table of that name.
namespace cellar {

class Session;
class WatchList;

// Who watches what. The engine tells it of changes only while somebody watches. Thread-safe.
class Watches final : public ChangeListener {
 public:
  static constexpr auto kSlot = NodeSlot::kWatches;

  // These two take the exclusive lock.
  explicit Watches(Engine& engine);
  ~Watches() override;

  void on_change(const ChangeEvent& event) override;

  size_t clients() const { return clients_.load(std::memory_order_relaxed); }

 private:
  friend class WatchList;

  // Its mutex is taken after any bucket's lock.
  struct Shard {
    Mutex mutex;
    // For each name: the lists that watch it, each with the number of its database.
    std::map<std::string, std::set<std::pair<size_t, WatchList*>>, std::less<>> watchers GUARDED_BY(mutex);
    std::atomic<bool> in_use = false;
  };

  void row_changed(const Table& table, std::string_view key);
  void table_changed(const Table& table);
  Shard& shard_of(std::string_view name) { return shards_[std::hash<std::string_view>()(name) % shards_.size()]; }

  Engine& engine_;
  std::array<Shard, 64> shards_;
  std::atomic<size_t> clients_ = 0;
};

// What one client watches, for as long as this exists.
class WatchList {
 public:
  static constexpr auto kSlot = SessionSlot::kWatchList;

  // The session's, which is made if it has none.
  static WatchList& of(Session& session);
  explicit WatchList(Watches& watches);
  WatchList(const WatchList&) = delete;
  WatchList& operator=(const WatchList&) = delete;
  ~WatchList();

  // Needs the global lock.
  void add(Context& context, size_t database, std::string_view name);
  void mark_dirty() { dirty_.store(true, std::memory_order_relaxed); }
  // Whether anything has changed or expired since it was added. Exact while what it names is locked.
  bool is_dirty(Timestamp now) const { return dirty_ || has_passed(first_deadline_, now); }
  size_t size() const { return names_.size(); }
  // Each with the number of its database.
  const std::set<std::pair<size_t, std::string>>& names() const { return names_; }

 private:
  Watches& watches_;
  std::set<std::pair<size_t, std::string>> names_;
  Deadline first_deadline_ = kNever;  // a key may expire without anybody removing it
  std::atomic<bool> dirty_ = false;
};

}  // namespace cellar
