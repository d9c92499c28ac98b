#pragma once

#include <map>
#include <memory>

#include "engine/tables/row_view.h"

namespace cellar {

// Reads one row atomically, a slice at a time, where RowView::read_briefly() has given up.
//
// It gives the row as it was at its first slice. Writers do not wait: each first copies, for the read, the versions
// that it is about to remove and that the read has yet to reach. A change to very many columns at once, or a removal of
// much more than its command names, makes the read start again instead.
class LongRead : public std::enable_shared_from_this<LongRead> {
 public:
  struct Cell {
    std::string_view column;
    Deadline deadline;
    Timestamp timestamp;
    std::string_view value;
  };
  class Consumer {
   public:
    virtual ~Consumer() = default;
    // Forgets any cells that it has taken.
    virtual void start() = 0;
    // Shows it the row at the read's moment, after start() and if the row passes the tests.
    virtual void look_at(const RowView& /*row*/) {}
    // Returns whether it wants more.
    virtual bool take(const Cell& cell) = 0;
  };

  // Only finds out whether there is a cell.
  struct AnyCell final : Consumer {
    void start() override { found = false; }
    bool take(const Cell& /*cell*/) override {
      found = true;
      return false;
    }
    bool found = false;
  };

  // It must be owned by a shared_ptr, and may then be dropped at any time, with no lock held.
  LongRead(std::string_view table, std::string_view key) : table_name_(table), key_(key) {}

  const std::string& key() const { return key_; }
  // Does a slice, under the global lock, and returns whether that was the last. `query` is the same each time. A row
  // that fails its tests has no cells.
  bool run_slice(Context& context, const Query& query, Budget& budget, Consumer& consumer);
  // As RowView::skipped.
  size_t skipped() const { return skipped_; }

  // What one operation copies for a row's long reads.
  struct Copying {
    // How many more columns its command names. Each of those may lose one version, of any size, without being counted.
    size_t named = 0;
    size_t bytes = 0;  // of the rest
  };
  // For RowEditor, under the bucket's lock.
  static void change_column(const Table& table, const RowKey& at, Column& column, Copying& copying,
                            FunctionRef<void()> change);
  // For a change that cannot be copied, such as the removal of the row.
  static void restart_all(Bucket& bucket, std::string_view key);
  // The same for a row that is leaving for another bucket, whose lock will cover them.
  static void dismiss_all(Bucket& bucket, std::string_view key);

 private:
  // What a column held at the read's moment, where that may differ from what it holds now.
  struct Former {
    Deadline deadline;
    TimeWindow live;
    // By order_of() their timestamps. An empty one hides a version that has been added. The stored column has the rest.
    std::map<int64_t, std::optional<std::string>> versions;
  };
  class Slice;
  struct Watch;

  bool start(Context& context, const Table& table, Bucket& bucket, const Row* row, const Query& query);
  Former* keep_column(const Table& table, const Column& column);
  void keep_versions(Watch& watch, const Column& column, TimeWindow window, size_t& copied);
  // Ascends in the order of reading. It is its own inverse.
  int64_t order_of(Timestamp timestamp) const { return shape_.oldest_first ? timestamp : -timestamp; }
  bool comes_before(std::string_view a, std::string_view b) const { return shape_.columns_reversed ? a > b : a < b; }

  const std::string table_name_;
  const std::string key_;
  TableHandle table_;
  int starts_ = 0;

  // The bucket's lock covers the rest.
  bool must_start_ = true;
  uint64_t alterations_ = 0;
  Timestamp now_ = 0;
  Arena arena_;
  RangeSet columns_;  // a copy, since a writer may hold the read for longer than its query lasts
  TimeWindow window_;
  Shape shape_;  // its `columns` counts down
  std::map<std::string, Former, std::less<>> formers_;
  std::string column_;         // where it goes on; empty at the start
  TimeWindow unread_;          // of that column
  uint64_t taken_ = 0;         // from that column
  bool has_returned_ = false;  // any of those, which VALUE may have turned down
  size_t skipped_ = 0;
};

}  // namespace cellar
