#pragma once

#include <vector>

#include "base/function_ref.h"
#include "tools/transfer/input/file.h"

namespace cellar::tools::transfer {

// Sorts any number of versions in a fixed amount of memory: sorted runs go to a temporary file, and are then merged.
class VersionSorter {
 public:
  struct Version {
    uint64_t owner;  // the hash of the row or column that it belongs to
    int64_t time;
    uint64_t line;
  };

  // The default run takes 768 KiB.
  explicit VersionSorter(size_t run_length = 32768) : run_length_(run_length) {}

  Status add(const Version& version);
  // Visits each owner's versions together, newest first, and those of one time by line. Nothing may be added later.
  Status each(FunctionRef<void(const Version&)> visit);

 private:
  Status spill();
  Status merge(const File& runs, FunctionRef<void(const Version&)> visit) const;

  size_t run_length_;
  std::vector<Version> unsorted_;
  std::optional<File> runs_;
};

}  // namespace cellar::tools::transfer
