#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "database/timekeeper.h"
#include "engine/catalog/background_jobs.h"
#include "engine/catalog/evictor.h"
#include "engine/core/context.h"

namespace cellar {

// The thread that checks the clock, removes expired data and finishes sweeps, index builds and evictions, ten times a
// second; and the one that frees what the engine discards, which can take seconds and so must not hold the first up.
class Maintenance {
 public:
  // What it removes is reported to `sink`, if there is one.
  Maintenance(Engine& engine, EffectSink* sink, Timekeeper& timekeeper);
  Maintenance(const Maintenance&) = delete;
  Maintenance& operator=(const Maintenance&) = delete;
  ~Maintenance();

  // Others may use it only under the exclusive lock, to set its sink.
  Context& context() { return context_; }

 private:
  void run();
  bool work();

  Context context_;
  Timekeeper& timekeeper_;
  ActiveExpiry expiry_;
  Evictor evictor_;
  std::mutex mutex_;
  std::condition_variable stop_signal_;
  bool stopping_ = false;
  std::thread thread_;
  std::jthread freeing_thread_;
};

}  // namespace cellar
