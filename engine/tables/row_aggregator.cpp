#include "engine/tables/row_aggregator.h"

#include <map>

#include "base/text.h"

namespace cellar {
namespace {

constexpr Version kNoValue = {0, "", 0};

}  // namespace

RowAggregator::RowAggregator(const Query& query, const Aggregation& aggregation)
    : query_(query), aggregation_(aggregation), key_values_(aggregation.keys.size(), kNoValue) {
  std::map<std::string_view, Use> uses;
  for (size_t i = 0; i < aggregation.keys.size(); ++i) {
    if (aggregation.keys[i].kind == GroupKey::kColumn) uses[aggregation.keys[i].column].keys.push_back(i);
  }
  for (size_t i = 0; i < aggregation.aggregates.size(); ++i) {
    const auto& [kind, column] = aggregation.aggregates[i];
    (kind == Aggregate::kRows ? row_counts_ : uses[column].aggregates).push_back(i);
  }
  for (auto& [name, use] : uses) {
    names_.push_back(name);
    uses_.push_back(std::move(use));
  }
  key_.reserve(1);
}

inline void RowAggregator::find_keys(const Use& use, const Column& column, TimeWindow live) {
  if (use.keys.empty()) return;
  column.for_each(live, false, [&](const Version& version) {
    for (const size_t key : use.keys) key_values_[key] = version;
    return false;
  });
}

// It leaves room for the times, and `key_values_` ready for the next row.
inline void RowAggregator::encode_key() {
  key_.clear();
  times_.clear();
  group_ = nullptr;
  for (size_t i = 0; i < key_values_.size(); ++i) {
    const GroupKey& key = aggregation_.keys[i];
    if (key.kind == GroupKey::kTime) {
      key_.put_varint(sizeof(Timestamp));
      times_.emplace_back(key_.size(), key.interval);
      key_.put_fixed(Timestamp{0});
    } else {
      key_.put_string(key.kind == GroupKey::kRowKey ? key.part.source(row_)
                                                    : std::exchange(key_values_[i], kNoValue).value());
    }
  }
}

// Neighbouring cells mostly share a group, which is then not looked up again.
inline bool RowAggregator::find_group(Timestamp timestamp, GroupTable& table) {
  if (group_ != nullptr && timestamp >= group_window_.since && timestamp < group_window_.until) return true;
  group_window_ = {};
  for (const auto& [offset, interval] : times_) {
    const Timestamp start = timestamp - timestamp % interval;
    store(key_.data() + offset, __builtin_bswap64(static_cast<uint64_t>(start)));
    group_window_ = {std::max(group_window_.since, start), std::min(group_window_.until, start + interval)};
  }
  group_ = table.group(key_.view());
  return group_ != nullptr;
}

inline bool RowAggregator::count_row(GroupTable& table) {
  if (row_counts_.empty()) return true;
  if (!find_group(0, table)) return false;
  for (const size_t aggregate : row_counts_) table.add(*group_, aggregate, {});
  return true;
}

inline Status RowAggregator::add_cell(const Use& use, Timestamp timestamp, std::string_view value, GroupTable& table) {
  if (value.empty() || use.aggregates.empty()) return {};
  if (!find_group(timestamp, table)) return table.failure();
  for (const size_t aggregate : use.aggregates) {
    if (table.add(*group_, aggregate, {row_, timestamp, value})) [[likely]]
      continue;
    if (!table.failure()) return table.failure();
    return error("row '{}' has '{}' in '{}', which is not a number; correct it, or leave it out with WHERE or VALUE",
                 printable(row_), printable(value), printable(written_name(aggregation_.aggregates[aggregate].column)));
  }
  return {};
}

// The cells are all found before any is added, since that cannot be undone.
CELLAR_FLATTEN Result<bool> RowAggregator::add_briefly(const RowView& row, GroupTable& table, Budget& budget) {
  found_.clear();
  size_t cost = 0;
  row.for_each_named(names_, query_.window.until, [&](size_t place, const Column& column, TimeWindow live) {
    const Use& use = uses_[place];
    find_keys(use, column, live);
    if (use.aggregates.empty()) return;
    uint64_t chosen = 0;
    column.for_each({std::max(live.since, query_.window.since), live.until}, false, [&](const Version& version) {
      cost += (Budget::kVisit + version.length()) * use.aggregates.size();
      if (cost > RowView::kMostRead) return false;
      if (query_.value_tests.empty() || all_accept(query_.value_tests, version.value()))
        found_.push_back({&use, version});
      return ++chosen < query_.shape.versions;
    });
  });
  row_ = row.key();
  encode_key();
  budget.spend(cost + key_.size());
  if (cost > RowView::kMostRead) return false;

  const std::optional<bool> has_cell = !found_.empty() || row_counts_.empty() ? true : row.has_any_briefly(query_);
  if (!has_cell) return false;
  if (*has_cell && !count_row(table)) return table.failure();
  for (const auto& [use, version] : found_) CELLAR_TRY(add_cell(*use, version.timestamp, version.value(), table));
  return true;
}

void RowAggregator::start_row(const RowView& row) {
  row.for_each_named(names_, query_.window.until, [&](size_t place, const Column& column, TimeWindow live) {
    find_keys(uses_[place], column, live);
  });
  row_ = long_row_ = row.key();
  encode_key();
  is_counted_ = false;
}

CELLAR_FLATTEN Result<bool> RowAggregator::add(const LongRead::Cell& cell, GroupTable& table, Budget& budget) {
  if (!std::exchange(is_counted_, true) && !count_row(table)) return table.failure();
  const auto name = std::partition_point(names_.begin(), names_.end(),
                                         [&](std::string_view each) { return compare_bytes(each, cell.column) < 0; });
  if (name == names_.end()) return false;
  if (!same_bytes(*name, cell.column)) return true;
  const Use& use = uses_[static_cast<size_t>(name - names_.begin())];
  if (use.aggregates.size() > 1) budget.spend((Budget::kVisit + cell.value.size()) * use.aggregates.size());
  CELLAR_TRY(add_cell(use, cell.timestamp, cell.value, table));
  return true;
}

}  // namespace cellar
