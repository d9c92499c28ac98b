#pragma once

#include <optional>
#include <span>

#include "tools/console/core/exchange.h"
#include "tools/tables/definition.h"

namespace cellar::tools::console {

// Gathers the result of a query, within limits, for a page to show or as a CSV file.
class ResultGrid {
 public:
  using Field = std::optional<std::string_view>;  // nothing for a null

  explicit ResultGrid(bool as_csv) : as_csv_(as_csv) {}

  // Forgets any earlier result.
  void start(const Words& headings);
  // Does nothing once the grid is full.
  void add(std::span<const Field> row);
  // Whether a row has been left out.
  bool is_full() const { return is_full_; }

  // JSON has `about` and the members columns, rows and more. A file that would lack rows is a failure.
  Result<Answer> finish(std::vector<Json::Member> about) &&;

 private:
  bool as_csv_;
  bool is_full_ = false;
  size_t bytes_ = 0;
  JsonList headings_;
  JsonList rows_;
  std::string csv_;
};

}  // namespace cellar::tools::console
