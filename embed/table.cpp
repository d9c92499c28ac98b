#include <cellar/v1/table.h>

#include "embed/clauses.h"
#include "embed/row_copier.h"
#include "engine/catalog/definitions.h"
#include "engine/keys/md5.h"

// The operations on one row, and on a table's indexes.
namespace cellar::v1 {
namespace {

using detail::Call;
using detail::Clauses;

// What the log holds for an operation, or for one of its columns, besides keys, names and values.
constexpr size_t kLoggedOverhead = 32;
// As much as a client may send at once by default.
constexpr size_t kLargestWrite = limits::kGiB;

size_t logged_size_of(std::string_view row, const Query& query) {
  size_t size = kLoggedOverhead + row.size();
  if (query.columns.is_all()) return size;
  for (const KeyRange& range : query.columns.ranges())
    size += kLoggedOverhead + range.from.size() + range.before.size();
  return size;
}

void check_write_size(std::string_view value, size_t total) {
  if (value.size() <= limits::kValue && total <= kLargestWrite) return;
  detail::raise(error("a value is at most {} bytes, and one put at most {}", limits::kValue, kLargestWrite));
}

std::optional<Timestamp> make_changes(Call& call, RowAddress row, std::span<CellChange> changes) {
  TableClauses& clauses = call.clauses();
  size_t size = logged_size_of(row.key, clauses.query);
  for (const CellChange& change : changes) {
    check_write_size(change.operand, size += kLoggedOverhead + change.name.size() + change.operand.size());
  }
  std::optional<Timestamp> timestamp;
  call.run({Access::kAdd, size}, [&](Context& context) -> Status {
    timestamp = CELLAR_TRY(mutate_row(context, row, clauses.query, changes, clauses.put.expiry, limits::kValue));
    return {};
  });
  return timestamp;
}

std::optional<Timestamp> put_values(Call& call, const Conditions& conditions, RowAddress row,
                                    std::span<const ColumnValue> values, const PutOptions& options) {
  if (values.empty()) detail::raise(error("a put needs a column and its value"));
  TableClauses& clauses = Clauses(call.clauses()).add(conditions, Keyword::kIf).add(options).finish();
  size_t size = kLoggedOverhead + row.key.size();
  for (const auto& [column, value] : values) {
    size += kLoggedOverhead + column.size() + value.size();
    check_write_size(value, size);
    clauses.put.add(detail::or_throw(clauses.query.use(column)), value);
  }
  std::optional<Timestamp> timestamp;
  call.run({Access::kAdd, size}, [&](Context& context) -> Status {
    timestamp = CELLAR_TRY(put_row(context, row, clauses.query, clauses.put));
    return {};
  });
  return timestamp;
}

size_t total_of(Call& call, RowCount& count) {
  if (!count.is_final())
    call.run_slices(Access::kRead, [&](Context& context) -> Result<bool> { return count.finish(context); });
  return count.total;
}

// A null selection is the whole row.
std::optional<size_t> erase_selected(Call& call, const Conditions& conditions, RowAddress row,
                                     const Selection* selection) {
  Clauses given(call.clauses());
  if (selection != nullptr) given.add(*selection);
  const TableClauses& clauses = given.add(conditions, Keyword::kIf).finish();
  if (selection != nullptr && !clauses.has_any(kSelectors)) {
    detail::raise(error("the selection names no column, family or prefix; to erase the whole row, give none"));
  }
  std::optional<RowCount> erased;
  call.run({Access::kChange, logged_size_of(row.key, clauses.query)}, [&](Context& context) -> Status {
    erased = CELLAR_TRY(erase_cells(context, row, clauses.query));
    return {};
  });
  return erased ? std::optional(total_of(call, *erased)) : std::nullopt;
}

}  // namespace

std::optional<std::string> Table::get(std::string_view row, std::string_view column) const {
  Call call(core_);
  Query& query = call.clauses().query;
  const std::string_view stored_name = detail::or_throw(query.use(column));
  std::optional<std::string> value;
  call.run({Access::kRead}, [&](Context& context) {
    return read_row(context, {name_, row}, query, [&](const RowView& view) {
      if (const auto newest = view.newest(stored_name)) value.emplace(newest->version.value());
      return Status();
    });
  });
  return value;
}

std::optional<Row> Table::get_row(std::string_view row, const ReadOptions& options) const {
  Call call(core_);
  const Query& query = Clauses(call.clauses()).add(options).finish().query;
  std::optional<std::vector<Cell>> cells;
  call.run({Access::kRead}, [&](Context& context) {
    return read_row(context, {name_, row}, query, [&](const RowView& view) {
      cells = detail::copy_briefly(view, query);
      return Status();
    });
  });
  if (!cells) cells = detail::copy_in_slices(call, {name_, row}, query);
  if (cells->empty()) return std::nullopt;
  return Row{std::string(row), std::move(*cells)};
}

Timestamp Table::put(std::string_view row, std::string_view column, std::string_view value,
                     const PutOptions& options) const {
  Call call(core_);
  const ColumnValue only{column, value};
  return *put_values(call, {}, {name_, row}, {&only, 1}, options);
}

Timestamp Table::put(std::string_view row, const std::vector<ColumnValue>& values, const PutOptions& options) const {
  return *put_if({}, row, values, options);
}

std::optional<Timestamp> Table::put_if(const Conditions& conditions, std::string_view row,
                                       const std::vector<ColumnValue>& values, const PutOptions& options) const {
  Call call(core_);
  return put_values(call, conditions, {name_, row}, values, options);
}

int64_t Table::increment(std::string_view row, std::string_view column, int64_t delta, Expiry expiry) const {
  return *increment_if({}, row, column, delta, expiry);
}

std::optional<int64_t> Table::increment_if(const Conditions& conditions, std::string_view row, std::string_view column,
                                           int64_t delta, Expiry expiry) const {
  Call call(core_);
  TableClauses& clauses = Clauses(call.clauses()).add(conditions, Keyword::kIf).add(expiry).finish();
  CellChange change{
      .kind = CellChange::kIncrement, .name = detail::or_throw(clauses.query.use(column)), .integer = delta};
  return make_changes(call, {name_, row}, {&change, 1}) ? std::optional(change.sum) : std::nullopt;
}

MutationResult Table::mutate(std::string_view row, const std::vector<Mutation>& mutations, Expiry expiry) const {
  return *mutate_if({}, row, mutations, expiry);
}

std::optional<MutationResult> Table::mutate_if(const Conditions& conditions, std::string_view row,
                                               const std::vector<Mutation>& mutations, Expiry expiry) const {
  Call call(core_);
  TableClauses& clauses = Clauses(call.clauses()).add(conditions, Keyword::kIf).add(mutations).add(expiry).finish();
  if (clauses.changes.empty()) detail::raise(error("mutate needs a change other than an erasure"));
  if (clauses.has(Keyword::kKeepTtl)) detail::raise(error("mutate needs a duration, a time or Expiry::never()"));
  const std::optional<Timestamp> timestamp = make_changes(call, {name_, row}, clauses.changes);
  if (!timestamp) return std::nullopt;
  MutationResult made{*timestamp};
  for (const CellChange& change : clauses.changes) {
    if (change.kind == CellChange::kIncrement) made.results.emplace_back(change.sum);
    if (change.kind == CellChange::kIncrementFloat) made.results.emplace_back(std::string(change.value));
    if (change.kind == CellChange::kAppend) made.results.emplace_back(static_cast<int64_t>(change.value.size()));
  }
  return made;
}

size_t Table::erase(std::string_view row) const { return *erase_if({}, row); }

size_t Table::erase(std::string_view row, const Selection& selection) const { return *erase_if({}, row, selection); }

std::optional<size_t> Table::erase_if(const Conditions& conditions, std::string_view row) const {
  Call call(core_);
  return erase_selected(call, conditions, {name_, row}, nullptr);
}

std::optional<size_t> Table::erase_if(const Conditions& conditions, std::string_view row,
                                      const Selection& selection) const {
  Call call(core_);
  return erase_selected(call, conditions, {name_, row}, &selection);
}

size_t Table::expire(std::string_view row, Expiry expiry, const Selection& selection) const {
  Call call(core_);
  const TableClauses& clauses = Clauses(call.clauses()).add(selection).add(expiry).finish();
  if (clauses.has(Keyword::kKeepTtl)) detail::raise(error("expire needs a duration, a time or Expiry::never()"));
  if (clauses.has_any(kWriteTime)) {
    detail::raise(error("a deadline covers all of a column's versions, so expire takes no since or until"));
  }
  RowCount selected;
  call.run({Access::kChange, logged_size_of(row, clauses.query)}, [&](Context& context) -> Status {
    selected = *CELLAR_TRY(expire_columns(context, {name_, row}, clauses.query, clauses.put.expiry));
    return {};
  });
  return total_of(call, selected);
}

void Table::create_index(std::string_view column, IndexOrder order) const {
  Call call(core_);
  IndexJob job(name_, column, order == IndexOrder::kNumbers);
  // A full database refuses the first slice. The later ones have their memory reserved.
  call.run({Access::kAdd, kLoggedOverhead + column.size()},
           [&](Context& context) { return job.run_slice(context).status(); });
  call.run_slices(Access::kChange, [&](Context& context) { return job.run_slice(context); });
}

bool Table::drop_index(std::string_view column) const {
  bool existed = false;
  Call(core_).run({Access::kChange, kLoggedOverhead + column.size(), GlobalLock::kExclusive},
                  [&](Context& context) -> Status {
                    existed = CELLAR_TRY(cellar::drop_index(context, name_, column));
                    return {};
                  });
  return existed;
}

TableStats Table::stats() const {
  TableStats stats;
  Call(core_).run({Access::kRead}, [&](Context& context) {
    const cellar::Table* table = context.engine().find(name_);
    if (table == nullptr) return Status();
    const BucketStats totals = BucketStats::of(*table);
    stats = {totals.rows, totals.cells, totals.bytes};
    if (table->schema().history_seconds > 0) stats.history_since = core_->store().history_since(*table, context.now());
    return Status();
  });
  return stats;
}

std::vector<HotRow> Table::hot_rows(size_t most) const {
  std::vector<HotRow> rows;
  Call(core_).run({Access::kRead}, [&](Context& context) {
    const cellar::Table* table = context.engine().find(name_);
    if (table == nullptr) return Status();
    for (auto& [row, reads, writes] : table->hot_rows.busiest(most, context.now()))
      rows.push_back({std::move(row), reads, writes});
    return Status();
  });
  return rows;
}

uint32_t Table::bucket_of(std::string_view row) const {
  uint32_t bucket = 0;
  Call(core_).run({Access::kRead}, [&](Context& context) -> Status {
    CELLAR_TRY(check_row_key(row));
    const cellar::Table* table = context.engine().find(name_);
    bucket = table != nullptr ? table->final_bucket(row) : cellar::bucket_of(md5_head(row), Schema().buckets);
    return {};
  });
  return bucket;
}

}  // namespace cellar::v1
