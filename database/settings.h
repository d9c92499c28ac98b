#pragma once

#include <cstdint>
#include <vector>

#include "base/limits.h"
#include "persistence/wal/sync_policy.h"

namespace cellar {

// Whether stopping takes a snapshot. kIfNeeded does if the settings promise to keep changes that the log does not have.
enum class FinalSave : uint8_t { kIfNeeded, kSave, kNoSave };

// A snapshot is due this long after the last, if there have been this many changes.
struct SavePoint {
  int64_t seconds;
  uint64_t changes;
};

// What can be changed while a Store runs. docs/durability.md describes each under its name in Redis.
struct StoreSettings {
  bool writes_files() const { return appendonly || !save.empty(); }

  bool appendonly = true;
  SyncPolicy appendfsync = SyncPolicy::kEverySecond;
  std::vector<SavePoint> save = {{3600, 1}, {300, 100}, {60, 10000}};
  bool stop_writes_on_save_error = true;
  // A snapshot is also due when the log is larger than both of these. A percentage of 0 turns that off.
  uint64_t rewrite_min_size = 64 * limits::kMiB;
  uint64_t rewrite_percentage = 100;  // of the data's size in memory
  uint64_t history_max_size = 10 * limits::kGiB;

  // docs/replication.md describes these two.
  uint64_t backlog_size = 32 * limits::kMiB;
  uint64_t backlog_seconds = 3600;
};

}  // namespace cellar
