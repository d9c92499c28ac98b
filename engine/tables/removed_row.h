#pragma once

#include <memory>
#include <string>

#include "engine/core/context.h"
#include "engine/tables/packing.h"

namespace cellar {

// A large row that has been deleted at a time when some of it may have expired. Only looking at every column tells how
// many live versions went with it, so that is done afterwards, in slices.
class RemovedRow {
 public:
  // `header` is the row's, and `wide` what it held. The step that removed it is still under way.
  RemovedRow(const Context& context, Table& table, Bucket& bucket, const Row& header, std::shared_ptr<WideRow> wide);
  RemovedRow(const RemovedRow&) = delete;
  RemovedRow& operator=(const RemovedRow&) = delete;
  ~RemovedRow();

  // Adds the live versions of some more columns to `live`, and returns whether that was all. Only a claim may hold
  // buckets.
  bool count(Context& context, size_t& live);

 private:
  Reclaimer& reclaimer_;
  std::shared_ptr<Table> table_;  // keeps the bucket alive
  Bucket& bucket_;                // a snapshot may still be marking the columns under its lock
  const std::unique_ptr<const Table> rules_;
  const Row header_;
  const Timestamp removed_at_;
  std::shared_ptr<WideRow> wide_;
  SkipList<WideColumn>::Cursor next_;
};

}  // namespace cellar
