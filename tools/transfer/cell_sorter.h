#pragma once

#include <optional>
#include <vector>

#include "base/arena.h"
#include "base/limits.h"
#include "tools/transfer/input/file.h"
#include "tools/transfer/saved_cell.h"

namespace cellar::tools::transfer {

// Puts cells in a table's order: by key, by column, and newest first. Whatever exceeds one run goes to a temporary file
// in sorted runs, which are then merged, so the memory needed is that of a run and the largest value.
class CellSorter {
 public:
  Status add(const SavedCell& cell);
  // Nothing may be added later.
  Status each(SavedCellVisitor visit);

 private:
  static constexpr size_t kRunBytes = 8 * limits::kMiB;

  void sort();
  Status spill();
  Status merge(const File& runs, SavedCellVisitor visit) const;

  Arena bytes_;
  std::vector<SavedCell> cells_;  // they borrow from bytes_
  size_t held_ = 0;
  std::optional<File> runs_;
  std::vector<uint64_t> run_ends_;
};

}  // namespace cellar::tools::transfer
