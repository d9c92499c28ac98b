#pragma once

#include <deque>
#include <future>

#include "engine/core/context.h"

namespace cellar {

// Applies records to an engine on several threads, keeping the order of those that could affect each other.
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
  // The records of the buckets that one thread looks after.
  struct Share {
    Buffer waiting;
    Buffer running;
    std::future<Status> outcome;
  };

  Status queue(uint8_t bucket, std::string_view record, size_t batch);
  Status launch(Share& share);
  Status apply_all(const Buffer& records);

  Engine& engine_;
  Context context_;
  bool in_parallel_;
  std::deque<Share> shares_;
};

}  // namespace cellar
