#pragma once

#include <cellar/v1/aggregates.h>
#include <cellar/v1/cells.h>
#include <cellar/v1/changes.h>
#include <cellar/v1/scan.h>

#include <memory>
#include <utility>

namespace cellar::v1 {

namespace detail {
class Core;
}

enum class IndexOrder { kBytes, kNumbers };

// These may count what has expired and awaits removal.
struct TableStats {
  std::size_t rows = 0;
  std::size_t cells = 0;
  std::size_t bytes = 0;
  std::optional<Timestamp> history_since = {};  // the earliest moment that its history keeps
};

// How often a row was used in about the last minute, estimated from a sample.
struct HotRow {
  std::string row;
  std::uint64_t reads = 0;
  std::uint64_t writes = 0;
};

// What all of a column's newest values can be read as, leaving out the empty ones. Digits that a number would not keep,
// such as 007 or +4915, are text.
enum class ColumnType { kInteger, kReal, kText };

struct ColumnSummary {
  std::string column;
  std::size_t rows = 0;  // that have it
  ColumnType type = ColumnType::kInteger;

  bool operator==(const ColumnSummary&) const = default;
};

// A table's name in a database, from Database::table(). Any number of threads may share one, or have copies.
// A write creates the table and its families if they are missing; reads and erasures see a missing table as empty.
// Such a family keeps 3 versions of each column, or all if the write gave its own timestamp; in a cache table, 1.
// Whatever concerns one row is atomic. The functions ending in _if change nothing, and return nothing, unless their
// conditions hold.
class Table {
 public:
  const std::string& name() const { return name_; }

  // The column's newest value.
  std::optional<std::string> get(std::string_view row, std::string_view column) const;
  // Nothing if no cell is selected.
  std::optional<Row> get_row(std::string_view row, const ReadOptions& options = {}) const;

  // Adds a version to each column, all under the timestamp that it returns.
  Timestamp put(std::string_view row, std::string_view column, std::string_view value,
                const PutOptions& options = {}) const;
  Timestamp put(std::string_view row, const std::vector<ColumnValue>& values, const PutOptions& options = {}) const;
  std::optional<Timestamp> put_if(const Conditions& conditions, std::string_view row,
                                  const std::vector<ColumnValue>& values, const PutOptions& options = {}) const;

  // Adds to a column's decimal text, and returns the sum. A missing column counts as 0, and only it gets the expiry.
  std::int64_t increment(std::string_view row, std::string_view column, std::int64_t delta = 1,
                         Expiry expiry = {}) const;
  std::optional<std::int64_t> increment_if(const Conditions& conditions, std::string_view row, std::string_view column,
                                           std::int64_t delta = 1, Expiry expiry = {}) const;

  // Makes several changes under one timestamp. One must be other than an erasure, and no column may be written twice.
  // The expiry is for the columns that are put, and for those that the other changes create.
  MutationResult mutate(std::string_view row, const std::vector<Mutation>& mutations, Expiry expiry = {}) const;
  std::optional<MutationResult> mutate_if(const Conditions& conditions, std::string_view row,
                                          const std::vector<Mutation>& mutations, Expiry expiry = {}) const;

  // Remove a whole row, or the selected versions, and return the number of versions. A selection must name a column,
  // family or prefix, so that a list which turns out empty never erases a row.
  std::size_t erase(std::string_view row) const;
  std::size_t erase(std::string_view row, const Selection& selection) const;
  std::optional<std::size_t> erase_if(const Conditions& conditions, std::string_view row) const;
  std::optional<std::size_t> erase_if(const Conditions& conditions, std::string_view row,
                                      const Selection& selection) const;

  // Sets or removes the deadline of the selected columns, and returns their number. The selection has no times.
  std::size_t expire(std::string_view row, Expiry expiry, const Selection& selection = {}) const;

  // Leaves out rows in which no cell is selected.
  Scan scan(const Range& range = {}, const ScanOptions& options = {}) const;
  // The number of rows that a scan would give.
  std::size_t count(const Range& range = {}, const Selection& selection = {}, const CountOptions& options = {}) const;
  // The groups of the rows' cells, each with a result for each aggregate. Without group_by there is exactly one.
  std::vector<Group> aggregate(const Range& range, const std::vector<Aggregate>& aggregates,
                               const AggregateOptions& options = {}) const;
  // The first `most` of the selected columns that the rows have, in order. The range has no conditions, and the
  // selection no times.
  std::vector<ColumnSummary> columns(const Range& range = {}, const Selection& selection = {},
                                     std::size_t most = 1000) const;
  // Removes the selected versions, a row at a time, and returns the number of rows changed. To give no restriction at
  // all, or an empty key in the range, is an error: Database::truncate_table() removes every row.
  std::size_t erase_range(const Range& range, const Selection& selection = {}) const;

  // Indexes a column's newest values, for ScanOptions::by, and returns once the existing rows are in. The table must
  // exist; the index may.
  void create_index(std::string_view column, IndexOrder order = IndexOrder::kBytes) const;
  // Returns whether there was one.
  bool drop_index(std::string_view column) const;

  // The changes after a position, each once and a row's in order. The table needs a history. Throws
  // Error::Code::kGone if some are no longer kept.
  ChangePage changes(std::string_view position, const ChangeOptions& options = {}) const;

  TableStats stats() const;
  // The busiest first.
  std::vector<HotRow> hot_rows(std::size_t most = 10) const;
  // The bucket that a row with this key lives in.
  std::uint32_t bucket_of(std::string_view row) const;

 private:
  friend class Database;
  Table(std::shared_ptr<detail::Core> core, std::string_view name) : core_(std::move(core)), name_(name) {}

  std::shared_ptr<detail::Core> core_;
  std::string name_;
};

}  // namespace cellar::v1
