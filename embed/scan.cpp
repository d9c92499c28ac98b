#include "engine/tables/scan.h"

#include "embed/clauses.h"
#include "embed/row_copier.h"
#include "engine/tables/aggregate_job.h"
#include "engine/tables/column_census.h"

// The operations on ranges of rows.
namespace cellar::v1 {
namespace detail {

// Copies one page of a scan's rows for the caller.
class CopyingSink final : public RowSink {
 public:
  CopyingSink(const TableClauses& clauses, size_t most_rows, std::vector<Row>& rows)
      : clauses_(clauses), most_rows_(most_rows), rows_(rows) {}

  Taken take(const RowView& view) override {
    const Query& query = clauses_.query;
    std::optional<std::vector<Cell>> cells(std::in_place);
    std::optional<bool> found;
    if (clauses_.has(Keyword::kKeysOnly)) {
      found = view.has_any_briefly(query);
    } else if (cells = copy_briefly(view, query); cells) {
      found = !cells->empty();
    }
    if (!found) large_key = view.key();
    if (found != true) return found ? Taken::kNo : Taken::kYesAndFull;
    size_t copied = view.key().size();
    for (const Cell& cell : *cells) copied += sizeof cell + cell.column.size() + cell.value.size();
    bytes_ += copied;
    budget.spend(copied);
    rows_.push_back({std::string(view.key()), std::move(*cells)});
    return rows_.size() == most_rows_ || bytes_ > limits::kPageBytes ? Taken::kYesAndFull : Taken::kYes;
  }

  Budget budget;          // of the slice under way
  std::string large_key;  // of the row that ended the page, if that was too large to copy in one slice

 private:
  const TableClauses& clauses_;
  size_t most_rows_;
  std::vector<Row>& rows_;
  size_t bytes_ = 0;
};

// A scan's place, and the page of rows that it is handing out.
class Cursor {
 public:
  Cursor(std::shared_ptr<Core> core, std::string table, const Range& range, const ScanOptions& options)
      : core_(std::move(core)), table_(std::move(table)) {
    Clauses(clauses_).add(range).add(options).finish();
    turn_page();
  }

  bool done() const { return at_ == rows_.size(); }
  Row& row() { return rows_.at(at_); }
  void advance() { at_ + 1 < rows_.size() ? void(++at_) : turn_page(); }

 private:
  // Pages grow, so that a caller who wants a few rows does not pay for many.
  static constexpr size_t kFirstPage = 16;
  static constexpr size_t kLargestPage = 256;

  // Changes nothing if it throws.
  void turn_page() {
    std::vector<Row> rows;
    ScanPosition position = position_;
    while (rows.empty() && !position.done) read_page(position, rows);
    rows_ = std::move(rows);
    position_ = std::move(position);
    at_ = 0;
    page_rows_ = std::min(2 * page_rows_, kLargestPage);
  }

  // Ends early at a large row.
  void read_page(ScanPosition& position, std::vector<Row>& rows) const {
    const ScanOrder order{clauses_.has(Keyword::kRev), clauses_.has(Keyword::kBy) ? clauses_.text(Keyword::kBy) : ""};
    position.start_page();
    CopyingSink sink(clauses_, page_rows_, rows);
    Call call(core_);
    call.run_slices(Access::kRead, [&](Context& context) {
      sink.budget = {};
      return scan_page(context, table_, clauses_.query, order, position, sink.budget, sink);
    });
    if (!sink.large_key.empty()) read_large_row(call, sink.large_key, rows);
  }

  void read_large_row(Call& call, const std::string& key, std::vector<Row>& rows) const {
    if (clauses_.has(Keyword::kKeysOnly)) {
      LongRead::AnyCell any;
      read_in_slices(call, {table_, key}, clauses_.query, any);
      if (any.found) rows.push_back({key, {}});
    } else if (std::vector<Cell> cells = copy_in_slices(call, {table_, key}, clauses_.query); !cells.empty()) {
      rows.push_back({key, std::move(cells)});
    }
  }

  std::shared_ptr<Core> core_;
  std::string table_;
  TableClauses clauses_;
  ScanPosition position_;
  std::vector<Row> rows_;
  size_t at_ = 0;
  size_t page_rows_ = kFirstPage;
};

namespace {

size_t run_range_job(Call& call, RangeJob::Kind kind, std::string_view table) {
  RangeJob job(kind, table, std::exchange(call.clauses().query, {}));
  call.run_slices(kind == RangeJob::kCount ? Access::kRead : Access::kChange,
                  [&](Context& context) { return job.run_slice(context); });
  return job.rows();
}

}  // namespace
}  // namespace detail

Row& Scan::Iterator::operator*() const { return cursor_->row(); }

Scan::Iterator& Scan::Iterator::operator++() {
  cursor_->advance();
  return *this;
}

bool Scan::Iterator::operator==(std::default_sentinel_t /*end*/) const { return cursor_ == nullptr || cursor_->done(); }

Scan::Scan(std::unique_ptr<detail::Cursor> cursor) : cursor_(std::move(cursor)) {}
Scan::Scan(Scan&&) noexcept = default;
Scan& Scan::operator=(Scan&&) noexcept = default;
Scan::~Scan() = default;

Scan Table::scan(const Range& range, const ScanOptions& options) const {
  return Scan(std::make_unique<detail::Cursor>(core_, name_, range, options));
}

size_t Table::count(const Range& range, const Selection& selection, const CountOptions& options) const {
  detail::Call call(core_);
  detail::Clauses(call.clauses()).add(range).add(selection).add(options).finish();
  return detail::run_range_job(call, RangeJob::kCount, name_);
}

std::vector<Group> Table::aggregate(const Range& range, const std::vector<Aggregate>& aggregates,
                                    const AggregateOptions& options) const {
  detail::Call call(core_);
  TableClauses& clauses = detail::Clauses(call.clauses()).add(range).add(aggregates, options).finish();
  AggregateJob job(core_->engine(), name_, std::exchange(clauses.query, {}), std::exchange(clauses.aggregation, {}));
  std::vector<Group> groups;
  const auto copy = [&](std::span<const GroupField> fields) {
    groups.reserve(job.size());
    Group& group = groups.emplace_back();
    for (const GroupField& field : fields) {
      Field& own = (group.keys.size() < options.group_by.size() ? group.keys : group.results).emplace_back();
      if (const auto* integer = std::get_if<int64_t>(&field)) own = *integer;
      if (const auto* bytes = std::get_if<std::string_view>(&field)) own = std::string(*bytes);
    }
  };
  call.run_slices(Access::kRead, [&](Context& context) { return job.run_slice(context, copy); });
  return groups;
}

std::vector<ColumnSummary> Table::columns(const Range& range, const Selection& selection, size_t most) const {
  detail::Call call(core_);
  TableClauses& clauses = detail::Clauses(call.clauses()).add(range).add(selection).finish();
  if (!range.where.empty() || clauses.has_any(kReadTime)) {
    detail::raise(error("columns looks at the newest version in every row, so it takes no where, since or until"));
  }
  if (most == 0) detail::raise(error("columns must be asked for at least one column"));
  ColumnCensus census(name_, std::exchange(clauses.query, {}), most);
  call.run_slices(Access::kRead, [&](Context& context) { return census.run_slice(context); });
  std::vector<ColumnSummary> found;
  for (const auto& [name, tally] : census.tallies()) {
    found.push_back({written_name(name), tally.rows, static_cast<ColumnType>(tally.values.type())});
  }
  return found;
}

size_t Table::erase_range(const Range& range, const Selection& selection) const {
  detail::Call call(core_);
  detail::or_throw(detail::Clauses(call.clauses()).add(range).add(selection).finish().check_erases_part());
  return detail::run_range_job(call, RangeJob::kErase, name_);
}

}  // namespace cellar::v1
