#pragma once

#include "tools/transfer/versions/version_sorter.h"

namespace cellar::tools::transfer {

// Finds the records of a file that share a key. Keys are told apart by a 64-bit hash.
class KeyCensus {
 public:
  struct Totals {
    uint64_t keys = 0;
    uint64_t repeats = 0;  // records whose key an earlier one has
    uint64_t most = 0;     // records with one key
    // The first repeat, and the record whose key it has.
    uint64_t repeat_line = 0;
    uint64_t repeated_line = 0;
    bool shares_times = false;  // whether two records have both the same key and the same time
  };

  Status add(std::string_view key, int64_t time, uint64_t line);
  Result<Totals> finish();

 private:
  VersionSorter records_;
};

}  // namespace cellar::tools::transfer
