#include "engine/tables/column_census.h"

#include "engine/tables/row_operations.h"

namespace cellar {

Result<bool> ColumnCensus::run_slice(Context& context) {
  const Table* table = CELLAR_TRY(open_table(context, table_, query_));
  if (table == nullptr || !survey_ || !survey_->is_of(*table)) {
    tallies_.clear();
    if (table == nullptr) return true;
    survey_.emplace(*table, query_.rows);
  }

  // Once there are enough columns, those after the last need no visit.
  Arena arena;
  RangeSet columns = query_.columns;
  if (tallies_.size() == most_) columns.intersect({"", just_after(tallies_.rbegin()->first, arena)});

  Budget budget;
  // Most rows have the same columns, so the next one to be visited is usually the one after the last.
  auto last = tallies_.end();
  const auto count = [&](const Row& row, const Column& column, Timestamp& /*until*/) {
    if (column.empty() || (query_.slots && !query_.slots->has(table->slot_of_row(row.key())))) return true;
    const Version newest = column.at(0);
    if (newest.timestamp < Retention(*table, row, context.now()).floor(column)) return true;
    if (last != tallies_.end()) ++last;
    last = tally_of(column.name, last == tallies_.end() ? tallies_.begin() : last);
    if (last == tallies_.end()) return true;
    Tally& tally = last->second;
    ++tally.rows;
    if (tally.values.type() == ColumnType::kText) return true;
    tally.values.add(newest.value());
    budget.spend(newest.length());
    return true;
  };
  return survey_->run_slice(context, *table, columns, budget, count);
}

ColumnCensus::Tallies::iterator ColumnCensus::tally_of(std::string_view name, Tallies::iterator guess) {
  if (guess != tallies_.end() && same_bytes(guess->first, name)) return guess;
  auto found = tallies_.lower_bound(name);
  if (found == tallies_.end() ? tallies_.size() == most_ : found->first == name) return found;
  found = tallies_.emplace_hint(found, name, Tally());
  if (tallies_.size() > most_) tallies_.erase(std::prev(tallies_.end()));
  return found;
}

}  // namespace cellar
