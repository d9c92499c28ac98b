#pragma once

#include <optional>

#include "base/mutex.h"
#include "persistence/recovery/recovery.h"
#include "persistence/snapshot/snapshot.h"

namespace cellar {

// The first file of a folder whose data is imported. It gets its name only once it is whole, so a crash leaves the
// folder with all of the data or as it was. Thread-safe. Callers hold no lock.
class FirstSnapshot {
 public:
  FirstSnapshot(const Folder& folder, Engine& engine) : folder_(folder), engine_(engine) {}
  FirstSnapshot(const FirstSnapshot&) = delete;
  FirstSnapshot& operator=(const FirstSnapshot&) = delete;
  ~FirstSnapshot();

  // Takes a record of rows, as a SnapshotIterator gives. By the first, the engine must have all its tables and
  // libraries.
  Status add(std::string_view record);
  bool has_rows() const;
  // Installs the file, and describes it as recovery would have.
  Result<Recovered::Part> install();

 private:
  Status begin_if_needed() REQUIRES(mutex_);

  const Folder& folder_;
  Engine& engine_;
  mutable Mutex mutex_;
  FileHeader header_ GUARDED_BY(mutex_);
  std::unique_ptr<File> draft_ GUARDED_BY(mutex_);
  std::optional<SnapshotWriter> writer_ GUARDED_BY(mutex_);
};

}  // namespace cellar
