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

std::vector<Predicate> tests_for(const Bucket& bucket, std::span<const Predicate> tests) {
  std::vector<Predicate> copies(tests.begin(), tests.end());
  for (Predicate& test : copies) {
    if (test.tests_column()) test.column_id = bucket.names.find(test.column);
  }
  return copies;
}

const RangeSet& all_columns() {
  static const auto& all = *new RangeSet;
  return all;
}

// Returns `use(version, deadline)` for what newest() would find, or else `missing`. Tests run it for every row, and
// copying the version into an optional would be a third of their time.
template <typename Outcome, typename Use>
Outcome RowView::with_newest(std::string_view name, std::optional<uint8_t> id, Timestamp until, Outcome missing,
                             Use use) const {
  Version newest = {};
  bool is_there = false;
  const auto find = [&](auto is_wanted) {
    return try_read_packed([&](uint8_t stored_id, std::string_view stored, const Version& version) {
      if (!is_wanted(stored_id, stored)) return true;
      newest = version;
      is_there = true;
      return false;
    });
  };
  const bool has_read = id ? find([&](uint8_t stored, std::string_view /*name*/) { return stored == *id; })
                           : find([&](uint8_t /*id*/, std::string_view stored) { return same_bytes(stored, name); });
  if (has_read && !is_there) return missing;
  if (has_read && newest.timestamp < until) return use(newest, kNever);
  const std::optional<Newest> found = unpack_newest(name, until);
  return found ? use(found->version, found->deadline) : missing;
}

std::optional<RowView::Newest> RowView::newest(std::string_view name, Timestamp until) const {
  return with_newest(name, std::nullopt, until, std::optional<Newest>(), [](const Version& version, Deadline deadline) {
    return std::optional(Newest{version, deadline});
  });
}

std::optional<RowView::Newest> RowView::unpack_newest(std::string_view name, Timestamp until) const {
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

CELLAR_FLATTEN bool RowView::passes(std::span<const Predicate> predicates, Timestamp until) const {
  bool has_passed_one = false;  // of the present run of alternatives
  for (const Predicate& test : predicates) {
    has_passed_one = has_passed_one || holds(test, until) != test.is_inverted;
    if (!test.has_alternative && !std::exchange(has_passed_one, false)) return false;
  }
  return true;
}

bool RowView::holds_for_row(const Predicate& test) const {
  if (test.kind == Predicate::kInSlots) return row_ != nullptr && test.slots->has(table_->slot_of_row(key()));
  if (test.kind != Predicate::kKeyMatch) return has_any(all_columns(), {}) == (test.kind == Predicate::kRowExists);
  tested_ += key().size() + test.text.size();
  return test.accepts_value(key());
}

bool RowView::holds(const Predicate& test, Timestamp until) const {
  if (!test.tests_column()) return holds_for_row(test);
  tested_ += Budget::kVisit + test.text.size();
  return with_newest(test.column, test.column_id, until, test.kind == Predicate::kMissing,
                     [&](const Version& version, Deadline /*deadline*/) {
                       if (version.lone() != nullptr) tested_ += Budget::kUnknown;
                       return test.accepts(version);
                     });
}

}  // namespace cellar
