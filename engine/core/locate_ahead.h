#pragma once

#include <span>

#include "engine/core/context.h"

namespace cellar {

// A row that one of a batch of commands is about to use.
struct Upcoming {
  const Table* table = nullptr;  // null if the command has no such row
  Context::Hint hint;            // the caller sets hint.at.key
};

constexpr size_t kMostUpcoming = 32;

// Where a batch's rows were. The addresses are only prefetched, so anything may have changed since.
class RowsAhead {
 public:
  // Starts loading the rows whose hints are complete. The global lock must be held.
  explicit RowsAhead(std::span<const Upcoming> batch = {});

  // Call before each of the batch's commands.
  void prefetch_for(size_t place) const {
    if (place + kLead < size_) prefetch(rows_[place + kLead].start, rows_[place + kLead].size);
  }

 private:
  static constexpr size_t kLead = 3;

  struct Extent {
    const char* start;
    size_t size;
  };
  Extent rows_[kMostUpcoming];
  size_t size_;
};

// Completes the hints, hashing the keys together, and starts loading the rows, so that the commands seldom wait for
// memory. The global lock must be held.
RowsAhead locate_ahead(std::span<Upcoming> batch);

// The same loading, for the first row of each of at most kMostUpcoming records, which may be any bytes.
RowsAhead prefetch_records(const Engine& engine, std::span<const std::string_view> records);

}  // namespace cellar
