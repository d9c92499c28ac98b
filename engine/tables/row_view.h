#pragma once

#include "base/budget.h"
#include "engine/core/context.h"
#include "engine/tables/packing.h"
#include "engine/tables/query.h"
#include "engine/tables/retention.h"

namespace cellar {

// Calls `visit` for each stored column of a row that is in `selection`, live or not, until it returns false.
template <typename Visit>
void for_each_column(const Bucket& bucket, const Row& row, const RangeSet& selection, bool reversed, Visit visit) {
  Column column;
  if (row.kind == Row::kWide) {
    const WideRow& wide = WideRow::of(row);
    const auto& columns = wide.columns;
    const auto ranges = selection.ranges();
    for (size_t i = 0; i < ranges.size(); ++i) {
      const KeyRange& range = ranges[reversed ? ranges.size() - 1 - i : i];
      auto at = reversed ? columns.last_before(range.before) : columns.lower_bound(range.from);
      for (; at && (reversed ? at->key() >= range.from : at->key() < range.before); at.step(reversed)) {
        prefetch(at.ahead(reversed ? -4 : 4));
        wide.unpack(*at.get(), column);
        if (!visit(column)) return;
      }
    }
    return;
  }

  // Packed columns can be read only forward, so going back means noting where each one starts.
  std::vector<PackedReader> starts;
  std::span<const KeyRange> ahead = selection.ranges();
  for (PackedReader reader(bucket.names, row); !reader.done();) {
    if (reversed) starts.push_back(reader);
    reader.next(column);
    if (reversed) continue;
    if (!selection.is_all()) {
      // The columns and the ranges are both in order, so they are walked together.
      while (!ahead.empty() && compare_bytes(ahead[0].before, column.name) <= 0) ahead = ahead.subspan(1);
      if (ahead.empty()) return;
      if (compare_bytes(column.name, ahead[0].from) < 0) continue;
    }
    if (!visit(column)) return;
  }
  for (; !starts.empty(); starts.pop_back()) {
    starts.back().next(column);
    if (selection.contains(column.name) && !visit(column)) return;
  }
}

// Unpacks a row's stored column, live or not, and returns whether it has one.
bool find_column(const Bucket& bucket, const Row& row, std::string_view name, Column& column);

// Background work takes a wide row in pieces. This is the name of the first column after the piece that starts at
// `from`, or empty if that runs to the row's end.
std::string end_of_piece(const Row& row, std::string_view from);

// The live part of one row, or of none. It and what it returns are valid while the bucket is locked and unchanged.
class RowView {
 public:
  explicit RowView(Context& context) : context_(context) {}
  RowView(Context& context, const Table& table, const Bucket& bucket, const Row* row)
      : context_(context), table_(&table), bucket_(&bucket), row_(row) {}

  std::string_view key() const { return row_->key(); }
  Timestamp now() const { return context_.now(); }

  struct Newest {
    Version version;
    Deadline deadline;
  };
  // A column's newest live version before `until`.
  std::optional<Newest> newest(std::string_view name, Timestamp until = kNoneLive) const;
  // Whether the predicates hold, each looking at its column's newest version before `until`.
  bool passes(std::span<const Predicate> predicates, Timestamp until = kNoneLive) const;
  // Whether any cell is selected.
  [[gnu::noinline]] bool has_any(const RangeSet& columns, TimeWindow window) const;
  // The same for a query, but empty if finding out takes a LongRead.
  std::optional<bool> has_any_briefly(const Query& query) const;

  // Calls `visit(column, version)` for each selected cell until it returns false. Returns false, having given up, if
  // that would hold the bucket for long. A LongRead must then start again.
  template <typename Visit>
  bool read_briefly(const Query& query, Visit visit) const {
    size_t bytes = 0;
    const auto offer = [&](const Column& column, const Version& version) {
      bytes += Budget::kVisit + version.length();
      return bytes <= kMostRead && visit(column, version);
    };
    return read(query.columns, query.window, query.shape, query.value_tests, kMostRead, offer) && bytes <= kMostRead;
  }

  // The usual read, without unpacking: calls `visit(name, version)` with each column's newest version until it returns
  // false. Returns false, perhaps after some calls, if anything in the row may have expired or the row is not packed.
  template <typename Visit>
  CELLAR_INLINE bool try_read_newest(Visit visit) const {
    return try_read_packed([&](uint8_t /*id*/, std::string_view name, const Version& version)
                               __attribute__((always_inline)) { return visit(name, version); });
  }

  // Calls `visit(place in names, column, live)` for each of those columns that is stored, where `live` is the window of
  // its live versions before `until`. The names are in order and apart.
  template <typename Visit>
  void for_each_named(std::span<const std::string_view> names, Timestamp until, Visit visit) const {
    Retention retention(*table_, *row_, now());
    Column column;
    size_t next = 0;
    const auto offer = [&] { visit(next, column, live_part(retention, column, {0, until})); };
    if (row_->kind == Row::kWide) {
      for (; next < names.size(); ++next) {
        if (find_column(*bucket_, *row_, names[next], column)) offer();
      }
      return;
    }
    for (PackedReader reader(bucket_->names, *row_); next < names.size() && !reader.done();) {
      reader.next(column);
      for (int order = 0; next < names.size() && (order = compare_bytes(names[next], column.name)) <= 0; ++next) {
        if (order != 0) continue;
        offer();
        ++next;
        break;
      }
    }
  }

  // Selected columns that reads have passed over for want of a version to return, and cells that VALUE has turned down.
  mutable size_t skipped = 0;
  // What tests and reads have cost so far, for a Budget. It leaves out the cells that reads have returned.
  size_t cost() const { return Budget::kVisit * (1 + skipped) + tested_; }
  // The most that a brief read may cost.
  static constexpr size_t kMostRead = limits::kMiB;

 private:
  // Returns false, having given up, once what it has passed over has cost `most_passed`.
  template <typename Visit>
  bool read(const RangeSet& columns, TimeWindow window, const Shape& shape, std::span<const Predicate> value_tests,
            size_t most_passed, Visit visit) const {
    if (row_ == nullptr) return true;
    Retention retention(*table_, *row_, now());
    uint64_t columns_left = shape.columns;
    size_t passed = 0;
    const auto pass_over = [&](size_t bytes) {
      ++skipped;
      tested_ += bytes;
      return (passed += Budget::kVisit + bytes) < most_passed;
    };
    for_each_column(*bucket_, *row_, columns, shape.columns_reversed, [&](const Column& column) {
      uint64_t chosen = 0;
      bool has_returned = false;
      bool goes_on = true;
      column.for_each(live_part(retention, column, window), shape.oldest_first, [&](const Version& version) {
        const bool is_kept = value_tests.empty() || all_accept(value_tests, version.value());
        has_returned |= is_kept;
        goes_on = is_kept ? visit(column, version) : pass_over(version.length());
        return ++chosen < shape.versions && goes_on;
      });
      if (chosen == 0) return pass_over(0);
      return goes_on && (!has_returned || --columns_left > 0);
    });
    return passed < most_passed;
  }

  // As try_read_newest(), and `visit` also gets each column's id.
  template <typename Visit>
  CELLAR_INLINE bool try_read_packed(Visit visit) const {
    if (row_ == nullptr || row_->kind != Row::kPacked || table_->ages() || !table_->is_swept(*row_)) return false;
    std::string_view name;
    Version version = {};
    for (PackedReader reader(bucket_->names, *row_); !reader.done();) {
      const uint8_t id = reader.next_id();
      if (!reader.next_newest(name, version)) return false;
      if (!visit(id, name, version)) break;
    }
    return true;
  }

  template <typename Outcome, typename Use>
  Outcome with_newest(std::string_view name, std::optional<uint8_t> id, Timestamp until, Outcome missing,
                      Use use) const;
  [[gnu::noinline]] std::optional<Newest> unpack_newest(std::string_view name, Timestamp until) const;
  bool holds(const Predicate& test, Timestamp until) const;
  [[gnu::noinline]] bool holds_for_row(const Predicate& test) const;
  TimeWindow live_part(Retention& retention, const Column& column, TimeWindow window) const {
    const Timestamp floor = retention.floor(column);
    if (floor <= window.since) return window;
    if (column.at(column.size() - 1).timestamp < floor) context_.saw_expired();
    return {floor, window.until};
  }

  Context& context_;
  const Table* table_ = nullptr;
  const Bucket* bucket_ = nullptr;
  const Row* row_ = nullptr;
  mutable size_t tested_ = 0;
};

// A copy of the tests that suits only this bucket's rows, and is quicker for them.
std::vector<Predicate> tests_for(const Bucket& bucket, std::span<const Predicate> tests);

// Every column.
const RangeSet& all_columns();

}  // namespace cellar
