#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "engine/context.h"
#include "engine/evictor.h"
#include "engine/upkeep.h"
#include "persistence/timekeeper.h"

namespace cellar {

// The thread that checks the clock, removes expired data and finishes sweeps, index builds and evictions, ten times a
// second; and the one that frees what the engine discards, which can take seconds and so must not hold the first up.
class Janitor {
 public:
  // What it removes is reported to `sink`, if there is one.
  Janitor(Engine& engine, EffectSink* sink, Timekeeper& timekeeper);
  Janitor(const Janitor&) = delete;
  Janitor& operator=(const Janitor&) = delete;
  ~Janitor();

  // Others may use it only under the exclusive gate, to set its sink.
  Context& context() { return context_; }

 private:
  void run();
  bool work();

  Context context_;
  Timekeeper& timekeeper_;
  Reaper reaper_;
  Evictor evictor_;
  std::mutex mutex_;
  std::condition_variable stop_signal_;
  bool stopping_ = false;
  std::thread thread_;
  std::jthread freeing_thread_;
};

}  // namespace cellar
