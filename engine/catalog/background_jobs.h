#pragma once

#include "base/budget.h"
#include "engine/core/context.h"

// Work that no command asks for. Each call does a slice of it, under the global lock, and returns whether none is left.
namespace cellar {

// Brings rows into line with the last ALTER, and with any DeferredChange. Any number of threads may help.
bool sweep_table(Context& context, Table& table, Budget& budget);
bool sweep_tables(Context& context);
// A table can be only so many ALTERs behind, and one salt. If `record` is one more, this catches up in slices, taking
// and releasing the global lock, so that applying the record need not do it all under the exclusive lock.
void sweep_before_applying(Context& context, std::string_view record);

// Goes on with the indexes that no client is building: those from the log or a primary, and those whose client has
// left.
bool build_indexes(Context& context);

// When a row next loses something to expiry; for a wide row, no later than that.
Timestamp next_expiry_of(const Table& table, const Bucket& bucket, const Row& row);

// Removes what has expired. A pass visits only the parts of each hash index where something is due.
class ActiveExpiry {
 public:
  // Does a slice of a pass, or nothing unless Context::may_remove_expired().
  bool run_slice(Context& context);

 private:
  bool run_slice_in(Context& context, Table& table, Budget& budget);
  void find_due(Context& context, Table& table, Budget& budget);
  void expire_row(Context& context, Table& table, Budget& budget);

  TableHandle table_;
  uint32_t bucket_ = 0;
  std::optional<uint64_t> cursor_;  // set while a bucket is under way
  std::vector<std::string> due_;    // the keys that the last segment gave
  std::string column_;              // where the last of those goes on, if it is a wide row
};

}  // namespace cellar
