#pragma once

#include <thread>

#include "base/mutex.h"
#include "database/timekeeper.h"
#include "database/writer.h"
#include "engine/catalog/background_jobs.h"

namespace cellar {

// Runs two background threads. Ten times a second, one checks the clock, removes expired data and goes on with sweeps,
// moves, index builds and evictions. The other frees what the engine discards, which can take seconds.
class Maintenance {
 public:
  // If the files were stored while the system clock was ahead, this sets the server's clock back before it returns. The
  // last two arguments are the Timekeeper's.
  Maintenance(Store& store, Timestamp folder_made, std::function<void(std::string_view)> warn);
  Maintenance(const Maintenance&) = delete;
  Maintenance& operator=(const Maintenance&) = delete;
  ~Maintenance();

 private:
  void run();
  bool work();
  void check_clock();
  void run_job(FunctionRef<Status(Context&)> job);

  Writer writer_;
  Timekeeper timekeeper_;
  ActiveExpiry expiry_;
  Mutex mutex_;
  ConditionVariable stop_signal_;
  bool stopping_ GUARDED_BY(mutex_) = false;
  std::thread thread_;
  std::jthread freeing_thread_;
};

}  // namespace cellar
