#pragma once

#include "engine/core/memory_limit.h"
#include "engine/tables/bucket_walk.h"
#include "engine/tables/group_sorter.h"
#include "engine/tables/range_walk.h"
#include "engine/tables/row_aggregator.h"

namespace cellar {

// Works out an aggregation over a range of rows, a slice at a time. Each row is seen at one moment, and at most once.
// Its memory counts against the engine's limit. It must not outlive the engine.
class AggregateJob final : LongRead::Consumer {
 public:
  // The aggregation has been checked, and its columns are the query's.
  AggregateJob(Engine& engine, std::string_view table, Query query, Aggregation aggregation);
  ~AggregateJob() override;

  // Does a slice, under the global lock, and returns whether that was the last. The last slices give the groups to
  // `sink`. If the table is dropped, truncated or replaced before then, it starts again.
  Result<bool> run_slice(Context& context, GroupSink sink);
  // For a shard's part of a cluster's aggregation: the last slices add the groups' state to `out` instead.
  Result<bool> run_partial_slice(Context& context, Buffer& out);
  // Has it merge those states, which outlive it, instead of reading rows.
  void merge_instead(std::vector<ByteReader> parts) { parts_ = std::move(parts); }
  // The number of groups, from the first call of the sink on.
  size_t size() const { return sorter_->size(); }

 private:
  Status reserve_memory(Context& context);
  // These return whether they have finished.
  Result<bool> read_rows(Context& context);
  Result<bool> read_large_row(Context& context);
  Result<bool> merge_parts();
  Status read_group(Context& context, const Table& table, BucketWalk::Group group);
  // Frees a table, in the background if that would take long.
  void discard(std::shared_ptr<GroupTable>& table);

  void start() override;
  void look_at(const RowView& row) override { aggregator_.start_row(row); }
  bool take(const LongRead::Cell& cell) override;

  Engine& engine_;
  std::string table_;
  Query query_;
  Aggregation aggregation_;
  RowAggregator aggregator_;
  Budget budget_;  // of the slice under way
  std::optional<BucketWalk> walk_;
  WalkPosition position_;
  std::shared_ptr<GroupTable> groups_;
  // The read of a large row may have to start again, so it has groups of its own, which are merged once it has ended.
  std::shared_ptr<LongRead> large_row_;
  std::shared_ptr<GroupTable> row_groups_;
  Status row_failure_;
  std::optional<std::vector<ByteReader>> parts_;
  bool has_read_ = false;
  std::shared_ptr<GroupSorter> sorter_;
  Reservation room_;
  size_t reserved_ = 0;
};

}  // namespace cellar
