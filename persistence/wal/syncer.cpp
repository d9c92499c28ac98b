#include "persistence/wal/syncer.h"

namespace cellar {
namespace {

constexpr auto kSyncTick = std::chrono::milliseconds(100);
// A tick short of a second, so that syncs are never further apart than one.
constexpr int64_t kSyncInterval = kMicrosPerSecond - std::chrono::microseconds(kSyncTick).count();

}  // namespace

Syncer::Syncer(Wal& wal, TimeSource& time, std::function<void()> on_synced)
    : wal_(wal), time_(time), on_synced_(std::move(on_synced)) {}

void Syncer::start() {
  last_sync_ = time_.elapsed();
  thread_ = std::thread([this] { run(); });
}

Syncer::~Syncer() {
  {
    const ScopedLock lock(mutex_);
    stopping_ = true;
  }
  signal_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Syncer::request() {
  {
    const ScopedLock lock(mutex_);
    if (std::exchange(requested_, true)) return;
  }
  signal_.notify_one();
}

void Syncer::run() {
  for (int64_t last_retest = last_sync_;;) {
    ScopedLock lock(mutex_);
    const bool awaited =
        signal_.wait_for(mutex_, kSyncTick, [&]() REQUIRES(mutex_) { return stopping_ || requested_; });
    if (stopping_) return;
    requested_ = false;
    lock.unlock();

    const int64_t now = time_.elapsed();
    const bool due = awaited || (policy_ != SyncPolicy::kNo && now - last_sync_ >= kSyncInterval);
    if (due) last_sync_ = now;
    if (now - last_retest >= kSyncInterval) {
      last_retest = now;
      wal_.retest();
    }
    // The flush is for entries that no reply waits for, such as expiry's. The log keeps and reports a failure.
    static_cast<void>(due ? wal_.sync() : wal_.flush());
    if (awaited) on_synced_();
    wal_.reserve_ahead();
  }
}

}  // namespace cellar
