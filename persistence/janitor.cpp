#include "persistence/janitor.h"

namespace cellar {
namespace {

constexpr auto kIdlePause = std::chrono::milliseconds(100);
// After this many slices of each job, so that one busy job takes about half of a core.
constexpr int kSlicesInARow = 4;
constexpr auto kBusyPause = std::chrono::milliseconds(1);

}  // namespace

Janitor::Janitor(Engine& engine, EffectSink* sink) : context_(engine, sink), thread_([this] { run(); }) {}

Janitor::~Janitor() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  stop_signal_.notify_one();
  thread_.join();
}

void Janitor::run() {
  for (bool finished = true;; finished = work()) {
    for (int slices = 1; !finished && slices < kSlicesInARow; ++slices) finished = work();
    if (finished) release_thread_cache();
    std::unique_lock lock(mutex_);
    if (stop_signal_.wait_for(lock, finished ? kIdlePause : kBusyPause, [&] { return stopping_; })) return;
  }
}

bool Janitor::work() {
  context_.engine().take_dropped();
  if (!context_.hold(Gate::kShared, true)) return true;
  const bool swept = sweep_tables(context_);
  const bool reaped = reaper_.step(context_);
  const bool built = build_indexes(context_);
  const bool evicted = evictor_.make_room(context_) != Evictor::kMoreToDo;
  context_.release();
  return swept && reaped && built && evicted;
}

}  // namespace cellar
