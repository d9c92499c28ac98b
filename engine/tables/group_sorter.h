#pragma once

#include <span>

#include "base/function_ref.h"
#include "base/number.h"
#include "engine/tables/group_table.h"

namespace cellar {

// Takes a finished group: its keys, and then its results. They last for the call.
using GroupSink = FunctionRef<void(std::span<const GroupField>)>;

// Gives out a table's groups in the order that an aggregation asks for, a slice at a time. It sorts short runs of them,
// and then merges the runs. It borrows both the aggregation and the table.
class GroupSorter {
 public:
  GroupSorter(const Aggregation& aggregation, const GroupTable& table);

  // How many groups it will give.
  size_t size() const { return std::min(table_.groups().size(), aggregation_.limit); }
  // Returns whether that was the last slice. It can fail only before it has given a group.
  Result<bool> run_slice(Budget& budget, GroupSink sink);

  // The memory that sorting the table takes.
  static size_t bytes_for(const GroupTable& table) { return table.groups().size() * sizeof(Entry); }

 private:
  struct Entry {
    std::optional<Number> rank;  // for ORDERBY
    std::string_view key;
    const GroupTable::Group* group;
  };
  // What is left of a sorted run of entries.
  struct Run {
    size_t next;
    size_t end;
  };

  bool precedes(const Entry& a, const Entry& b) const;
  Result<Entry> entry_for(const GroupTable::Group& group);
  // Returns the bytes in it.
  size_t give(const GroupTable::Group& group, GroupSink sink);

  const Aggregation& aggregation_;
  const GroupTable& table_;
  std::vector<Entry> entries_;
  size_t sorted_ = 0;      // how many entries are in runs
  std::vector<Run> runs_;  // a heap
  size_t given_ = 0;
  Arena long_ranks_;
  Arena texts_;
  std::vector<GroupField> fields_;
};

}  // namespace cellar
