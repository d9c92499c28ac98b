#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <utility>

namespace cellar {

// Where features keep their own objects in a node, a worker or a session, which know nothing of their types.
// A feature adds a name here, and gives its class a constant kSlot with that value. Later slots are destroyed first.
enum class NodeSlot : uint8_t {
  kUsers,
  kAclLog,
  kWaiters,
  kWatches,
  kPubSub,
  kKeyspaceNotifier,
  kTracking,
  kScripts,
  kFunctions,
  kDiagnostics,
  kReplication,
  kCluster,
  kRouting,
  kCount
};
enum class WorkerSlot : uint8_t { kMetrics, kOfferedKeys, kTableRequest, kMigrationTarget, kPeerLinks, kCount };
enum class SessionSlot : uint8_t {
  kLogin,
  kTransaction,
  kWatchList,
  kReplicationSource,
  kSyncOptions,
  kOpenDump,
  kSubscriber,
  kTracker,
  kPeer,
  kExport,
  kSnapshotStream,
  kRestore,
  kClusterClient,
  kCount
};

// Owns at most one object for each value of `Slot`. Finding one is a single load.
template <typename Slot>
class Slots {
 public:
  Slots() = default;
  Slots(const Slots&) = delete;
  Slots& operator=(const Slots&) = delete;
  ~Slots() { clear(); }

  // Null when there is none.
  template <typename T>
  T* find() const {
    return static_cast<T*>(objects_[index(T::kSlot)]);
  }
  // Takes the place of any that there was.
  template <typename T, typename... Arguments>
  T& emplace(Arguments&&... arguments) {
    erase<T>();
    return put(std::make_unique<T>(std::forward<Arguments>(arguments)...));
  }
  // Needs there to be none.
  template <typename T>
  T& put(std::unique_ptr<T> object) {
    objects_[index(T::kSlot)] = object.release();
    deleters_[index(T::kSlot)] = [](void* owned) { delete static_cast<T*>(owned); };
    return *find<T>();
  }
  template <typename T>
  std::unique_ptr<T> take() {
    return std::unique_ptr<T>(static_cast<T*>(std::exchange(objects_[index(T::kSlot)], nullptr)));
  }
  template <typename T>
  void erase() {
    take<T>();
  }
  void clear() {
    for (size_t i = kCount; i-- > 0;) {
      if (objects_[i] != nullptr) deleters_[i](std::exchange(objects_[i], nullptr));
    }
  }

 private:
  static constexpr size_t kCount = static_cast<size_t>(Slot::kCount);
  static constexpr size_t index(Slot slot) { return static_cast<size_t>(slot); }

  std::array<void*, kCount> objects_ = {};
  std::array<void (*)(void*), kCount> deleters_ = {};
};

}  // namespace cellar
