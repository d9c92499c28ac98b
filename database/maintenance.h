#pragma once

#include <thread>

#include "base/mutex.h"
#include "database/timekeeper.h"
#include "database/writer.h"
#include "engine/catalog/background_jobs.h"

namespace cellar {

// The thread that checks the clock, removes expired data and finishes sweeps, index builds and evictions, ten times a
// second; and the one that frees what the engine discards, which can take seconds and so must not hold the first up.
class Maintenance {
 public:
  // If the files were stored while the clock was ahead, it has returned by the time that this does. The last two
  // arguments are the Timekeeper's.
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
