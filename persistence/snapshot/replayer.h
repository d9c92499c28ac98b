#pragma once

#include <vector>

#include "engine/catalog/parallel_applier.h"

namespace cellar {

// Loads records into an engine. It gathers one batch while other threads apply the one before.
// One thread calls it, holding no global lock. A failure may come from any record given so far.
class Replayer {
 public:
  Replayer(Engine& engine, unsigned threads);

  // A record of a log, or a snapshot's first.
  Status apply_in_order(std::string_view record);
  // One of a snapshot's other records. It keeps its order only with those that start in a bucket of the same number.
  Status apply_saved_rows(std::string_view record);
  // Returns once every record has been applied.
  Status finish();
  // For a snapshot that breaks off: finishes, and erases the large rows of which it had only a part.
  Status break_off();

 private:
  Status queue(std::string_view record, size_t bytes_for_each_thread);
  Status launch();

  Engine& engine_;
  Context context_;
  Buffer waiting_;
  Buffer running_;
  std::vector<std::string_view> records_;  // in running_
  ParallelApplier applier_;
};

}  // namespace cellar
