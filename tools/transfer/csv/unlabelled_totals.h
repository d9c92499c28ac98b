#pragma once

#include <set>
#include <string>

#include "tools/transfer/csv/column_sums.h"

namespace cellar::tools::transfer {

// Finds totals and subtotals by their numbers alone, so their labels may be in any language.
//
// Records match sums by chance too. So a match is believed only near the file's end, or as one of a chain of subtotals
// that reaches there, or in the first row.
class UnlabelledTotals {
 public:
  // What a row's other fields say of it.
  enum Look : uint8_t { kRecord, kUnknown, kLabelled };
  // For each row that has the fields of a record.
  void add(const Record& record, const std::vector<Figure>& figures, Look look);
  // Whether the last row is one of them, if the file ends here.
  bool ends_with_one() const;
  // The first row is judged only if `may_be_first`.
  std::set<uint64_t> lines(bool may_be_first) const;

 private:
  // How many rows, such as a mean, may follow the last total.
  static constexpr size_t kLongestTail = 2;

  // One guess at which rows are subtotals: each that has the sums of the rows since the last.
  struct Chain {
    void add(const Record& record, const std::vector<Figure>& figures, bool may_be_sum, const ColumnSums& all);
    bool is_believed() const { return evidence > 1 && tail <= kLongestTail; }

    bool leaves_out_first;  // it takes the first row for the grand total
    bool trusts_chance;     // a group of one row has a subtotal too, but two equal records look the same
    ColumnSums before_part = {};
    ColumnSums left_out = {};
    std::vector<uint64_t> lines = {};
    std::string label = {};  // of the last that was telling
    size_t evidence = 0;
    size_t tail = 0;  // rows since the last
  };

  ColumnSums all_;
  uint64_t rows_ = 0;
  uint64_t first_line_ = 0;
  std::vector<Figure> first_figures_;
  ColumnSums first_;
  std::vector<uint64_t> last_lines_;  // of a row that has the sums of all before it, and of the few since
  std::array<Chain, 4> chains_ = {{{false, false}, {true, false}, {false, true}, {true, true}}};
};

}  // namespace cellar::tools::transfer
