#pragma once

#include <string>

#include "engine/tables/bucket_walk.h"
#include "engine/tables/long_read.h"
#include "engine/tables/range_walk.h"
#include "engine/tables/row_count.h"
#include "engine/tables/row_sink.h"

// The operations on ranges of a table's rows. The caller holds the global lock, and may let go of it between slices.
// The work resumes by key, so each row is seen atomically and at most once.
namespace cellar {

struct ScanPosition : WalkPosition {
  // The parts of a BY index that can hold the rows. A long IN makes them too costly to work out for each slice.
  struct Entries {
    bool are_numeric = false;
    RangeSet ranges;
    Arena arena;
  };

  // Counts a row in which a read passed over so many cells.
  void pass_over(size_t cells, Taken taken) { skipped += std::max<size_t>(cells, taken == Taken::kNo ? 1 : 0); }
  void start_page() {
    has_begun = false;
    skipped = 0;
  }

  std::shared_ptr<Entries> entries;
  // For the page under way.
  bool has_begun = false;
  size_t skipped = 0;
};

struct ScanOrder {
  bool reversed = false;
  std::string_view by;  // an indexed column, or empty for key order
};

// Offers `sink` a slice of one page's rows in order, from `position`, and moves that on. Returns whether the page has
// ended, which it does when `sink` says that it is full, or once limits::kPageSkips rows or cells have been passed
// over. The next page needs start_page(), or a new position with the same `after`. If a BY index is being rebuilt,
// slices go to that first.
Result<bool> scan_page(Context& context, std::string_view table, const Query& query, ScanOrder order,
                       ScanPosition& position, Budget& budget, RowSink& sink);

// Counts the rows that a scan would return, or erases their selected versions, a slice at a time.
class RangeJob {
 public:
  enum Kind : uint8_t { kCount, kErase };

  RangeJob(Kind kind, std::string_view table, Query query) : kind_(kind), table_(table), query_(std::move(query)) {}

  // Does a slice, and returns whether that was the last. If the table is dropped, truncated or replaced by a full sync
  // meanwhile, erasing ends and counting starts again.
  Result<bool> run_slice(Context& context);
  // The rows counted or changed so far.
  size_t rows() const { return rows_; }

 private:
  void work_on(Context& context, Table& table, BucketWalk::Group group, Budget& budget);
  bool selects_every_row(const Context& context, const Table& table, BucketWalk::Group group) const;
  void count_by_rank(BucketWalk::Group group, Budget& budget);
  void count_by_tests(Context& context, const Table& table, BucketWalk::Group group, Budget& budget);
  void erase_large_row(Context& context, Table& table);
  bool takes_whole_rows() const { return query_.columns.is_all() && query_.window == TimeWindow(); }

  Kind kind_;
  std::string table_;
  Query query_;
  std::optional<BucketWalk> walk_;
  WalkPosition position_;
  size_t rows_ = 0;
  std::shared_ptr<LongRead> large_row_;  // the last one passed, if it is not yet known to have a selected cell
  std::optional<RowCount> erased_;       // from such a row, if it has yet to be counted
};

}  // namespace cellar
