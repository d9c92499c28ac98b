#pragma once

#include "engine/context.h"

// Work that no command asks for. Each call does about a millisecond of it, under the gate, and returns whether none is
// left.
namespace cellar {

// Brings rows into line with the last ALTER. Any number of threads may help.
bool sweep_table(Context& context, Table& table);
bool sweep_tables(Context& context);

// Goes on with indexes whose client has left before they were built.
bool build_indexes(Context& context);

// When a row next loses something to expiry; for a wide row, no later than that.
Timestamp wake_of(const Table& table, const Bucket& bucket, const Row& row);

// Removes what has expired. A pass visits only the parts of each hash index where something is due.
class Reaper {
 public:
  // Does a slice of a pass, or nothing unless Context::may_remove_expired().
  bool step(Context& context);

 private:
  size_t reap_segment(Context& context, Table& table);
  size_t reap_wide_row(Context& context, Table& table);

  TableId table_ = 0;
  uint32_t bucket_ = 0;
  std::optional<uint64_t> cursor_;  // set while a bucket is under way
  std::vector<std::string> wide_rows_;
  std::string column_;  // where the last of wide_rows_ goes on
};

}  // namespace cellar
