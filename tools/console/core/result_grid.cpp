#include "tools/console/core/result_grid.h"

#include "base/limits.h"
#include "tools/tables/output.h"

namespace cellar::tools::console {
namespace {

constexpr size_t kMostShownRows = 20'000;
constexpr size_t kMostShownBytes = 16 * limits::kMiB;
constexpr size_t kLongestShownField = 16 * limits::kKiB;
constexpr size_t kFieldOverhead = 32;  // about what JSON adds to each
constexpr size_t kLargestCsv = 256 * limits::kMiB;

}  // namespace

void ResultGrid::start(const Words& headings) {
  *this = ResultGrid(as_csv_);
  if (as_csv_) return add(std::vector<Field>(headings.begin(), headings.end()));
  for (const std::string& heading : headings) headings_.push_back(Json::bytes(heading));
}

void ResultGrid::add(std::span<const Field> row) {
  is_full_ = as_csv_ ? csv_.size() > kLargestCsv : rows_.size() == kMostShownRows || bytes_ > kMostShownBytes;
  if (is_full_) return;
  if (as_csv_) {
    for (size_t i = 0; i < row.size(); ++i) {
      append_csv_field(row[i].value_or(""), csv_);
      csv_ += i + 1 < row.size() ? ',' : '\n';
    }
    return;
  }
  JsonList fields;
  for (const Field& field : row) {
    fields.push_back(field ? Json::clipped(*field, kLongestShownField) : Json());
    bytes_ += kFieldOverhead + std::min(field.value_or("").size(), kLongestShownField);
  }
  rows_.emplace_back(fields);
}

Result<Answer> ResultGrid::finish(std::vector<Json::Member> about) && {
  if (!as_csv_) {
    about.insert(about.end(), {{"columns", headings_}, {"rows", rows_}, {"more", is_full_}});
    return Json::object(about);
  }
  if (is_full_) {
    return error("the result is over {}; cellar sql --csv and cellar export have no limit", format_bytes(kLargestCsv));
  }
  return Answer::download("text/csv; charset=utf-8", std::move(csv_));
}

}  // namespace cellar::tools::console
