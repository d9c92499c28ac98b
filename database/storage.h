#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <thread>

#include "database/checkpointer.h"
#include "database/settings.h"
#include "persistence/wal/syncer.h"

namespace cellar {

enum class Severity : uint8_t { kNotice, kWarning };

// The callbacks may be called on any thread, and must not call the Store.
struct StoreOptions {
  std::string dir = "cellar-data";
  StoreSettings settings;
  unsigned load_threads = std::thread::hardware_concurrency();
  FileSystem* files = &FileSystem::posix();
  TimeSource* time = &TimeSource::system();
  // Takes lines for a log, which are safe to print. A Store prints nothing itself.
  std::function<void(Severity, std::string_view)> report = [](Severity, std::string_view) {};
  // Called when Store::safe(), the durability state or the outcome of an awaited snapshot may have changed.
  std::function<void()> wake = [] {};
};

// How far the loading of a folder or of a full sync has got. One thread reports, and any may read.
class LoadProgress {
 public:
  // The code of the failure with which loading stops after cancel().
  static constexpr std::string_view kCancelled = "CANCELLED";

  explicit LoadProgress(const StoreOptions& options) : options_(options) {}

  void start();
  // Logs the progress about once a second.
  Status note(uint64_t done, uint64_t total);
  void cancel() { cancelled_ = true; }

  std::atomic<Timestamp> started = 0;
  std::atomic<uint64_t> loaded_bytes = 0;
  std::atomic<uint64_t> bytes_to_load = 0;

 private:
  const StoreOptions& options_;
  std::atomic<bool> cancelled_ = false;
  int64_t last_report_ = 0;
};

// An engine's files, and what else the parts of a Store share.
struct Storage {
  enum Phase : uint8_t {
    kInMemory,  // the folder has not been asked for
    kLoading,
    kServing,
    kReplacing,  // by a full sync
  };

  Storage(Engine& stored, StoreOptions given);

  bool is_loading() const {
    const Phase now = phase.load(std::memory_order_acquire);
    return now == kLoading || now == kReplacing;
  }
  int64_t elapsed() const { return options.time->elapsed(); }

  Engine& engine;
  const StoreOptions options;
  DurabilityState durability;
  SpareFiles files;
  Folder folder;
  Wal wal;
  Syncer syncer;
  LogArchive archive;
  Checkpointer checkpointer;
  LoadProgress progress;
  std::atomic<Phase> phase = kInMemory;
  std::atomic<uint64_t> changes = 0;  // since the start, for the save points
};

}  // namespace cellar
