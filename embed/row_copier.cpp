#include "embed/row_copier.h"

#include <deque>

namespace cellar::v1::detail {
namespace {

Cell copy_of(const LongRead::Cell& cell) {
  Cell copy{written_name(cell.column), cell.timestamp, std::string(cell.value)};
  if (cell.deadline != kNever) copy.deadline = Deadline(std::chrono::milliseconds(cell.deadline));
  return copy;
}

struct CellCollector final : LongRead::Consumer {
  void start() override { cells.clear(); }
  bool take(const LongRead::Cell& cell) override {
    cells.push_back(copy_of(cell));
    return true;
  }

  std::deque<Cell> cells;  // a vector would move them all as it grew, under the bucket's lock
};

}  // namespace

std::optional<std::vector<Cell>> copy_briefly(const RowView& row, const Query& query) {
  std::vector<Cell> cells;
  const auto visit = [&](const Column& column, const Version& version) {
    cells.push_back(copy_of({column.name, column.deadline, version.timestamp, version.value()}));
    return true;
  };
  if (!row.read_briefly(query, visit)) return std::nullopt;
  return cells;
}

std::vector<Cell> copy_in_slices(Call& call, RowAddress row, const Query& query) {
  CellCollector collector;
  read_in_slices(call, row, query, collector);
  return {std::move_iterator(collector.cells.begin()), std::move_iterator(collector.cells.end())};
}

void read_in_slices(Call& call, RowAddress row, const Query& query, LongRead::Consumer& consumer) {
  const auto read = std::make_shared<LongRead>(row.table, row.key);
  call.run_slices(Access::kRead, [&](Context& context) -> Result<bool> {
    Budget budget;
    return read->run_slice(context, query, budget, consumer);
  });
}

}  // namespace cellar::v1::detail
