#pragma once

#include <array>
#include <optional>
#include <vector>

#include "tools/transfer/records/records.h"
#include "tools/transfer/values/number_reader.h"

// Finds the rows of a file that hold the sums of others. The file's decimal mark is not known yet, so all is worked out
// with both.
namespace cellar::tools::transfer {

// A field that is a number.
struct Figure {
  struct Reading {
    double value = 0;
    double rounding = 0;  // half of its last digit's worth; 0 if the field cannot be read with this mark
  };

  size_t column;
  std::array<Reading, 2> readings;  // for each DecimalMark
};

// Picks the numbers out of one record after another.
class FigureReader {
 public:
  // Valid until the next call.
  const std::vector<Figure>& read(const Record& record);

 private:
  std::optional<Figure> read_styled(size_t column, std::string_view value);

  NumberReader numbers_;
  std::string room_;
  std::vector<Figure> figures_;
  std::vector<int64_t> lead_of_text_;  // by column: how many more of its fields were text than numbers
};

class ColumnSums {
 public:
  enum Match : uint8_t {
    kNone,
    kChance,   // as records often do by chance: 5 after 2 and 3, or 30 after 10 and 20
    kTelling,  // hardly by chance
  };

  void add(const std::vector<Figure>& row);
  // Whether each number of the row is its column's sum, as closely as its digits show, and one at least is not 0.
  // `less` has some of the rows that were added, which then do not count.
  Match match(const std::vector<Figure>& row, const ColumnSums& less = {}) const;

 private:
  struct Sum {
    double value = 0;
    double last = 0;  // these two are of the numbers that are not 0
    uint64_t terms = 0;

    // From 0 to 2, for how unlikely it is that the number is this sum by chance; -1 if it is not the sum.
    int weigh(const Figure::Reading& reading) const;
  };

  Sum sum_of(size_t column, DecimalMark mark) const {
    return column < columns_.size() ? columns_[column][mark] : Sum();
  }

  std::vector<std::array<Sum, 2>> columns_;
};

}  // namespace cellar::tools::transfer
