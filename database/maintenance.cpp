#include "database/maintenance.h"

#include "engine/catalog/row_moves.h"
#include "engine/catalog/table_copy.h"

namespace cellar {
namespace {

constexpr auto kIdlePause = std::chrono::milliseconds(100);
// The thread pauses after this many slices of each job, so that one busy job takes about half of a core.
constexpr int kSlicesInARow = 4;
constexpr auto kBusyPause = std::chrono::milliseconds(1);

void keep_freeing(const std::stop_token& stop, Reclaimer& reclaimer) {
  while (reclaimer.wait(stop)) {
    reclaimer.free_discarded();
    release_thread_cache();
  }
}

}  // namespace

Maintenance::Maintenance(Store& store, Timestamp folder_made, std::function<void(std::string_view)> warn)
    : writer_(store, Writer::kBackground), timekeeper_(folder_made, std::move(warn)) {
  check_clock();
  thread_ = std::thread([this] { run(); });
  freeing_thread_ = std::jthread(keep_freeing, std::ref(store.engine().reclaimer()));
}

Maintenance::~Maintenance() {
  {
    const ScopedLock lock(mutex_);
    stopping_ = true;
  }
  stop_signal_.notify_one();
  thread_.join();
}

void Maintenance::run() {
  for (bool finished = true;; finished = work()) {
    for (int slices = 1; !finished && slices < kSlicesInARow; ++slices) finished = work();
    if (finished) release_thread_cache();
    const auto pause = finished ? kIdlePause : kBusyPause;
    const ScopedLock lock(mutex_);
    if (stop_signal_.wait_for(mutex_, pause, [&]() REQUIRES(mutex_) { return stopping_; })) return;
  }
}

// A failure, such as a full disk's, only puts work off.
void Maintenance::run_job(FunctionRef<Status(Context&)> job) {
  Context& context = writer_.context();
  if (!context.hold(GlobalLock::kShared, true)) return;
  static_cast<void>(writer_.run({Access::kChange}, GlobalLock::kShared, [&] { return job(context); }));
  context.release();
}

void Maintenance::check_clock() {
  run_job([&](Context& context) { return timekeeper_.check(context); });
}

bool Maintenance::work() {
  check_clock();
  bool finished = true;
  run_job([&](Context& context) {
    finished = sweep_tables(context);
    finished &= expiry_.run_slice(context);
    finished &= build_indexes(context);
    context.commit();
    finished &= writer_.make_room() != Evictor::kMoreToDo;
    return drop_abandoned_copies(context);
  });
  run_job([&](Context& context) {
    if (move_rows(context)) return Status();
    finished = false;
    return context.is_exclusive() ? Status() : Status::retry_exclusively();
  });
  return finished;
}

}  // namespace cellar
