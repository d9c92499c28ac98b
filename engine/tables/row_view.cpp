#include "engine/tables/row_view.h"

namespace cellar {

bool find_column(const Bucket& bucket, const Row& row, std::string_view name, Column& column) {
  if (row.kind == Row::kWide) {
    const WideColumn* found = WideRow::of(row).columns.find(name);
    if (found != nullptr) WideRow::of(row).unpack(*found, column);
    return found != nullptr;
  }
  for (PackedReader reader(bucket.names, row); !reader.done();) {
    reader.next(column);
    if (same_bytes(column.name, name)) return true;
  }
  return false;
}

std::string end_of_piece(const Row& row, std::string_view from) {
  constexpr size_t kColumnsInPiece = 128;
  if (row.kind != Row::kWide) return {};
  const auto& columns = WideRow::of(row).columns;
  const auto end = columns.at(columns.rank(from) + kColumnsInPiece);
  return std::string(end ? end->key() : "");
}

const RangeSet& all_columns() {
  static const auto& all = *new RangeSet;
  return all;
}

std::optional<RowView::Newest> RowView::newest(std::string_view name, Timestamp until) const {
  Column column;
  if (row_ == nullptr || !find_column(*bucket_, *row_, name, column)) return std::nullopt;
  Retention retention(*table_, *row_, now());
  std::optional<Newest> found;
  column.for_each(live_part(retention, column, {0, until}), false, [&](const Version& version) {
    found = {version, column.deadline};
    return false;
  });
  return found;
}

bool RowView::has_any(const RangeSet& columns, TimeWindow window) const {
  bool found = false;
  read(columns, window, {}, {}, SIZE_MAX, [&](const Column& /*column*/, const Version& /*version*/) {
    found = true;
    return false;
  });
  return found;
}

std::optional<bool> RowView::has_any_briefly(const Query& query) const {
  bool found = false;
  const auto find = [&](const Column& /*column*/, const Version& /*version*/) {
    found = true;
    return false;
  };
  if (!read(query.columns, query.window, query.shape, query.value_tests, kMostRead, find)) return std::nullopt;
  return found;
}

bool RowView::passes(std::span<const Predicate> predicates, Timestamp until) const {
  bool has_passed_one = false;  // of the present run of alternatives
  for (const Predicate& test : predicates) {
    has_passed_one = has_passed_one || holds(test, until) != test.is_inverted;
    if (!test.has_alternative && !std::exchange(has_passed_one, false)) return false;
  }
  return true;
}

bool RowView::holds(const Predicate& test, Timestamp until) const {
  if (test.kind == Predicate::kInSlots) return row_ != nullptr && test.slots->has(table_->slot_of_row(key()));
  if (test.kind == Predicate::kKeyMatch) {
    tested_ += key().size() + test.text.size();
    return test.accepts_value(key());
  }
  if (!test.tests_column()) return has_any(all_columns(), {}) == (test.kind == Predicate::kRowExists);
  const std::optional<Newest> found = newest(test.column, until);
  tested_ += found && found->version.lone() != nullptr ? Budget::kUnknown : Budget::kVisit + test.text.size();
  return test.accepts(found ? std::optional(found->version) : std::nullopt);
}

}  // namespace cellar
