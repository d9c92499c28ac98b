#include "database/maintenance.h"

#include "engine/catalog/snapshot_iterator.h"

namespace cellar {
namespace {

constexpr auto kIdlePause = std::chrono::milliseconds(100);
// After this many slices of each job, so that one busy job takes about half of a core.
constexpr int kSlicesInARow = 4;
constexpr auto kBusyPause = std::chrono::milliseconds(1);

void keep_freeing(const std::stop_token& stop, Reclaimer& reclaimer) {
  while (reclaimer.wait(stop)) {
    reclaimer.free_discarded();
    release_thread_cache();
  }
}

}  // namespace

Maintenance::Maintenance(Engine& engine, EffectSink* sink, Timekeeper& timekeeper)
    : context_(engine, sink),
      timekeeper_(timekeeper),
      thread_([this] { run(); }),
      freeing_thread_(keep_freeing, std::ref(engine.reclaimer())) {}

Maintenance::~Maintenance() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  stop_signal_.notify_one();
  thread_.join();
}

void Maintenance::run() {
  for (bool finished = true;; finished = work()) {
    for (int slices = 1; !finished && slices < kSlicesInARow; ++slices) finished = work();
    if (finished) release_thread_cache();
    std::unique_lock lock(mutex_);
    if (stop_signal_.wait_for(lock, finished ? kIdlePause : kBusyPause, [&] { return stopping_; })) return;
  }
}

bool Maintenance::work() {
  timekeeper_.check(context_);
  if (!context_.hold(GlobalLock::kShared, true)) return true;
  // It changes data, so like any writer it waits for a snapshot that is behind.
  if (const SnapshotIterator* snapshot = context_.engine().snapshot; snapshot != nullptr && snapshot->is_behind()) {
    context_.release();
    return false;
  }
  const bool swept = sweep_tables(context_);
  const bool reaped = expiry_.run_slice(context_);
  const bool built = build_indexes(context_);
  const bool evicted = evictor_.make_room(context_) != Evictor::kMoreToDo;
  context_.release();
  return swept && reaped && built && evicted;
}

}  // namespace cellar
