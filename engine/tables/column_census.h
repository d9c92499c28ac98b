#pragma once

#include <map>
#include <string>

#include "base/value_types.h"
#include "engine/tables/survey.h"

namespace cellar {

// Finds the first columns that a range of rows has, and the type of each one's newest values, a slice at a time.
class ColumnCensus {
 public:
  static constexpr size_t kDefaultCount = 1000;

  struct Tally {
    size_t rows = 0;
    ColumnTyper values;
  };
  // By the engine's names for columns (column_name.h).
  using Tallies = std::map<std::string, Tally, std::less<>>;

  // Of the query, only the rows, their slots and the columns count. It keeps no more than `most` columns at any time.
  ColumnCensus(std::string_view table, Query query, size_t most)
      : table_(table), query_(std::move(query)), most_(most) {}

  // Does a slice, under the global lock, and returns whether that was the last. If the table is dropped, truncated or
  // replaced by a full sync meanwhile, it starts again.
  Result<bool> run_slice(Context& context);
  Tallies& tallies() { return tallies_; }

 private:
  // The end, for a column that is not among the first. `guess` is tried before searching.
  Tallies::iterator tally_of(std::string_view name, Tallies::iterator guess);

  std::string table_;
  Query query_;
  size_t most_;
  std::optional<Survey> survey_;
  Tallies tallies_;
};

}  // namespace cellar
