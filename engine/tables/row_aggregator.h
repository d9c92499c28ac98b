#pragma once

#include "engine/tables/group_table.h"
#include "engine/tables/long_read.h"

namespace cellar {

// Puts rows' cells into the groups of an aggregation. It borrows the query and the aggregation.
class RowAggregator {
 public:
  RowAggregator(const Query& query, const Aggregation& aggregation);

  // Takes a row that has passed the query's tests, and spends what that cost. Returns false, having added nothing, if
  // the row needs a LongRead.
  Result<bool> add_briefly(const RowView& row, GroupTable& table, Budget& budget);

  // For a LongRead: start_row() with the row at the read's moment, and then add() with each cell. That returns whether
  // later cells could matter.
  void start_row(const RowView& row);
  Result<bool> add(const LongRead::Cell& cell, GroupTable& table, Budget& budget);

 private:
  // What is wanted of one of the columns in `names_`.
  struct Use {
    std::vector<size_t> keys;        // the places of those that it is
    std::vector<size_t> aggregates;  // and of those that take its cells
  };
  struct Found {
    const Use* use;
    Version version;
  };

  void find_keys(const Use& use, const Column& column, TimeWindow live);
  void encode_key();
  bool find_group(Timestamp timestamp, GroupTable& table);
  bool count_row(GroupTable& table);
  Status add_cell(const Use& use, Timestamp timestamp, std::string_view value, GroupTable& table);

  const Query& query_;
  const Aggregation& aggregation_;
  std::vector<std::string_view> names_;  // in order
  std::vector<Use> uses_;
  std::vector<size_t> row_counts_;  // the places of the ROWS aggregates

  // Of the present row.
  std::string_view row_;
  std::string long_row_;
  std::vector<Version> key_values_;  // by the key's place
  std::vector<Found> found_;
  Buffer key_;
  std::vector<std::pair<size_t, int64_t>> times_;  // where each goes in `key_`, and its interval
  GroupTable::Group* group_ = nullptr;             // of the last cell
  TimeWindow group_window_;                        // the timestamps that share that group
  bool is_counted_ = false;
};

}  // namespace cellar
