#pragma once

#include <functional>

#include "engine/core/engine.h"
#include "persistence/files/folder.h"

namespace cellar {

// What was read from a folder. After a failure, it describes the part before the fault.
struct Recovered {
  struct Part {
    std::string name;
    FileHeader header;
    uint64_t size = 0;
    uint64_t good_size = 0;  // the rest is a tail to drop
    uint64_t entries = 0;
  };

  // As Folder::made. None without a manifest: the folder is new, or holds a restored backup.
  std::optional<Timestamp> folder_made() const;

  std::optional<FileHeader> manifest;
  std::optional<Part> snapshot;
  bool snapshot_is_whole = false;
  std::vector<Part> logs;
  Sequence next = 1;
  HistoryId history = kNoHistory;
  uint64_t replayed = 0;  // records in the logs that the snapshot does not cover
  std::vector<std::string> warnings;
};

struct RecoveryOptions {
  unsigned threads = 1;
  // Loads all that precedes a fault, and goes by the logs that are there if the manifest is damaged or missing.
  bool salvage = false;
  // Told the bytes read and the bytes in all. A failure stops the loading.
  std::function<Status(uint64_t, uint64_t)> progress;
};

// Loads a folder into an empty engine, changing no file. After salvaging fails with kDamaged, the engine holds
// exactly what came before the fault; after any other failure it must be discarded.
Status recover(const Folder& folder, Engine& engine, const RecoveryOptions& options, Recovered& found);

}  // namespace cellar
