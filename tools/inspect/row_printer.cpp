#include "tools/inspect/row_printer.h"

#include <fmt/chrono.h>

#include <algorithm>

#include "base/clock.h"
#include "base/limits.h"
#include "tools/tables/output.h"

namespace cellar::tools {
namespace {

constexpr size_t kBlockRows = 1000;
constexpr size_t kBlockCells = 20000;
constexpr size_t kBlockBytes = 4 * limits::kMiB;
constexpr size_t kMostGridColumns = 24;
constexpr std::string_view kTimeHeading = "time (UTC)";

// A timestamp before 1973 is probably a version number, or in another unit, and a date would hide that.
std::string readable_time(int64_t timestamp) {
  constexpr int64_t kEarliestTime = 100'000'000'000'000;
  if (timestamp < kEarliestTime) return std::to_string(timestamp);
  const std::string seconds = fmt::format("{:%Y-%m-%d %H:%M:%S}", fmt::gmtime(timestamp / kMicrosPerSecond));
  const int64_t fraction = timestamp % kMicrosPerSecond;
  return fraction == 0 ? seconds : fmt::format("{}.{:06}", seconds, fraction);
}

// By family, and then by qualifier.
bool is_earlier_column(std::string_view a, std::string_view b) {
  return std::pair(a.substr(0, a.find(':')), a) < std::pair(b.substr(0, b.find(':')), b);
}

}  // namespace

bool RowPrinter::is_full(size_t times) const { return cells_ >= times * kBlockCells || bytes_ >= times * kBlockBytes; }

Status RowPrinter::start_row(std::string_view key) {
  if (rows_.size() >= kBlockRows || is_full(1)) CELLAR_TRY(flush());
  rows_.push_back({for_terminal(key, options_.field_width), {}});
  bytes_ += rows_.back().key.size();
  return {};
}

Status RowPrinter::add_cell(std::string_view column, int64_t timestamp, std::string_view value,
                            std::optional<int64_t> deadline) {
  // Only a row that would fill a block by itself is continued in the next.
  if (is_full(2)) {
    Row rest{rows_.back().key, {}};
    CELLAR_TRY(flush());
    rows_.push_back(std::move(rest));
  }
  std::vector<Cell>& cells = rows_.back().cells;
  if (!cells.empty()) {
    is_oldest_first_ |= column == cells.back().column && timestamp > cells.back().timestamp;
    is_last_column_first_ |= is_earlier_column(column, cells.back().column);
  }
  has_deadlines_ = deadline.has_value();
  cells.push_back({std::string(column), timestamp, value.empty() ? "\"\"" : for_terminal(value, options_.field_width),
                   deadline.value_or(-1)});
  ++cells_;
  bytes_ += column.size() + cells.back().value.size();
  return {};
}

// Nothing if the block is not to be a grid.
std::optional<Words> RowPrinter::grid_columns() const {
  if (options_.lists_cells || has_deadlines_) return std::nullopt;
  Words columns;
  for (const Row& row : rows_) {
    for (const Cell& cell : row.cells) {
      if (std::find(columns.begin(), columns.end(), cell.column) != columns.end()) continue;
      if (columns.size() == kMostGridColumns) return std::nullopt;
      columns.push_back(cell.column);
    }
  }
  std::sort(columns.begin(), columns.end(), is_earlier_column);
  if (is_last_column_first_) std::reverse(columns.begin(), columns.end());
  return columns;
}

TextTable RowPrinter::as_grid(const Words& columns) const {
  TextTable table(2 + columns.size());
  table.add("key");
  table.add(std::string(kTimeHeading));
  for (const std::string& column : columns) table.add(for_terminal(column, options_.field_width));
  const auto is_above = [&](const Cell* a, const Cell* b) {
    return is_oldest_first_ ? a->timestamp < b->timestamp : a->timestamp > b->timestamp;
  };
  for (const Row& row : rows_) {
    std::vector<const Cell*> cells;
    cells.reserve(row.cells.size());
    for (const Cell& cell : row.cells) cells.push_back(&cell);
    std::sort(cells.begin(), cells.end(), is_above);
    auto line = cells.begin();
    do {
      const auto end = line == cells.end() ? line : std::upper_bound(line, cells.end(), *line, is_above);
      table.add(line == cells.begin() ? row.key : "");
      table.add(line == end ? "" : readable_time((*line)->timestamp));
      for (const std::string& column : columns) {
        const auto cell = std::find_if(line, end, [&](const Cell* each) { return each->column == column; });
        table.add(cell == end ? "" : (*cell)->value);
      }
      line = end;
    } while (line != cells.end());
  }
  return table;
}

TextTable RowPrinter::as_list() const {
  TextTable table(has_deadlines_ ? 5 : 4);
  const auto add_line = [&](std::string key, std::string column, std::string time, std::string expiry,
                            std::string value) {
    table.add(std::move(key));
    table.add(std::move(column));
    table.add(std::move(time));
    if (has_deadlines_) table.add(std::move(expiry));
    table.add(std::move(value));
  };
  add_line("key", "column", std::string(kTimeHeading), "expires (UTC)", "value");
  for (const Row& row : rows_) {
    if (row.cells.empty()) add_line(row.key, "", "", "", "");
    for (const Cell& cell : row.cells) {
      add_line(&cell == row.cells.data() ? row.key : "", for_terminal(cell.column, options_.field_width),
               readable_time(cell.timestamp), cell.deadline < 0 ? "" : readable_time(cell.deadline * kMicrosPerMilli),
               cell.value);
    }
  }
  return table;
}

TextTable RowPrinter::as_keys() const {
  TextTable table(1);
  table.add("key");
  for (const Row& row : rows_) table.add(row.key);
  return table;
}

Status RowPrinter::flush() {
  if (rows_.empty()) return {};
  const std::optional<Words> columns = grid_columns();
  TextTable table = cells_ == 0 ? as_keys() : columns ? as_grid(*columns) : as_list();
  if (columns && columns->size() > 1 && table.width() > options_.line_width) table = as_list();
  std::string text = std::exchange(has_printed_, true) ? "\n" : "";
  table.write(text);
  rows_.clear();
  cells_ = bytes_ = 0;
  CELLAR_TRY(write_out(text));
  return flush_out();
}

}  // namespace cellar::tools
