#include "engine/tables/table_clauses.h"

#include "engine/keys/url_key.h"

namespace cellar {
namespace {

template <typename Value>
Status check_order(const TableClauses& request, std::initializer_list<Keyword> lower,
                   std::initializer_list<Keyword> upper, Value (TableClauses::*value)(Keyword) const) {
  for (const Keyword low : lower) {
    for (const Keyword high : upper) {
      if (request.has(low) && request.has(high) && (request.*value)(low) > (request.*value)(high)) {
        return error("{} is above {}; bounds do not swap under REV", name_of(low), name_of(high));
      }
    }
  }
  return {};
}

// Applies the four kinds of bound, whose words follow `from` in order.
Status apply_bounds(TableClauses& request, RangeSet& set, Keyword from) {
  const auto later = [&](int places) { return static_cast<Keyword>(static_cast<int>(from) + places); };
  const Keyword after = later(1);
  const Keyword to = later(2);
  const Keyword before = later(3);
  CELLAR_TRY(check_order(request, {from, after}, {to, before}, &TableClauses::text));
  Arena& arena = request.query.arena;
  if (request.has(from)) set.intersect({request.text(from)});
  if (request.has(after)) set.intersect({just_after(request.text(after), arena)});
  if (request.has(to)) set.intersect({"", just_after(request.text(to), arena)});
  if (request.has(before)) set.intersect({"", request.text(before)});
  return {};
}

Status apply_rows(TableClauses& request, RangeSet& rows) {
  Arena& arena = request.query.arena;
  const auto past = [&](Keyword word) { return after_prefix(request.text(word), arena); };
  CELLAR_TRY(apply_bounds(request, rows, Keyword::kFrom));
  if (request.has(Keyword::kPrefix)) rows.intersect({request.text(Keyword::kPrefix), past(Keyword::kPrefix)});
  if (request.has(Keyword::kToPrefix)) rows.intersect({"", past(Keyword::kToPrefix)});
  if (request.has(Keyword::kAfterPrefix)) rows.intersect({past(Keyword::kAfterPrefix)});
  for (const Keyword word : {Keyword::kHost, Keyword::kDomain}) {
    if (!request.has(word)) continue;
    if (request.text(word).empty())
      return error("{} is empty; to delete every row, use CTABLE TRUNCATE", name_of(word));
    const Result<std::string> host = host_key(request.text(word));
    if (!host) return error("{}: {}", name_of(word), host.status().message());
    std::vector<KeyRange> ranges = {{arena.copy(*host), just_after(*host, arena)}};
    for (const char& next : std::string_view(word == Keyword::kDomain ? "./:" : "/:")) {
      const std::string_view prefix = arena.copy(*host, {&next, 1});
      ranges.push_back({prefix, after_prefix(prefix, arena)});
    }
    rows.intersect(ranges);
  }
  return {};
}

Status apply_time(TableClauses& request) {
  CELLAR_TRY(check_order(request, {Keyword::kSince}, {Keyword::kUntil, Keyword::kAt}, &TableClauses::number));
  auto& [since, until] = request.query.window;
  if (request.has(Keyword::kSince)) since = request.number(Keyword::kSince);
  if (request.has(Keyword::kUntil)) until = request.number(Keyword::kUntil);
  if (request.has(Keyword::kAt)) until = std::min(until, request.number(Keyword::kAt) + 1);
  if (request.has(Keyword::kTs)) {
    request.put.timestamp = request.number(Keyword::kTs);
    since = std::max(since, request.number(Keyword::kTs));
    until = std::min(until, request.number(Keyword::kTs) + 1);
  }
  return {};
}

void apply_shape(TableClauses& request) {
  Shape& shape = request.query.shape;
  if (request.has(Keyword::kSince) || request.aggregation.groups_by_time()) shape.versions = UINT64_MAX;
  if (request.has(Keyword::kVersions)) shape.versions = static_cast<uint64_t>(request.number(Keyword::kVersions));
  if (request.has(Keyword::kColLimit)) shape.columns = static_cast<uint64_t>(request.number(Keyword::kColLimit));
  shape.oldest_first = request.has(Keyword::kOldest);
  shape.columns_reversed = request.has(Keyword::kColRev);
}

Status apply_expiry(TableClauses& request) {
  std::optional<Keyword> chosen;
  for (const Keyword word : {Keyword::kEx, Keyword::kPx, Keyword::kPxAt, Keyword::kKeepTtl, Keyword::kPersist}) {
    if (!request.has(word)) continue;
    if (chosen) return error("{} and {} cannot be given together", name_of(*chosen), name_of(word));
    chosen = word;
  }
  if (request.has(Keyword::kEx)) request.put.expiry = {request.number(Keyword::kEx) * 1000, true};
  if (request.has(Keyword::kPx)) request.put.expiry = {request.number(Keyword::kPx), true};
  if (request.has(Keyword::kPxAt)) request.put.expiry = {request.number(Keyword::kPxAt), false};
  request.put.keep_deadlines = request.has(Keyword::kKeepTtl);
  return {};
}

Status apply_aggregation(TableClauses& request) {
  Aggregation& aggregation = request.aggregation;
  if (request.has(Keyword::kOrderBy)) aggregation.order_by = static_cast<size_t>(request.number(Keyword::kOrderBy)) - 1;
  if (request.has(Keyword::kLimit)) aggregation.limit = static_cast<size_t>(request.number(Keyword::kLimit));
  return aggregation.check();
}

}  // namespace

void TableClauses::clear_rest() {
  changes.clear();
  aggregation = {};
  row_groups_ = 0;
  has_empty_bound_ = false;
}

Status TableClauses::start_union() {
  given |= keywords({Keyword::kUnion});
  CELLAR_TRY(end_row_group());
  given &= ~kRowBounds;
  return {};
}

Status TableClauses::end_row_group() {
  for (auto word = Keyword::kFrom; word <= Keyword::kDomain; word = static_cast<Keyword>(static_cast<int>(word) + 1)) {
    has_empty_bound_ |= has(word) && text(word).empty();
  }
  if (!has(Keyword::kUnion)) return apply_rows(*this, query.rows);
  if (!has_any(kRowBounds)) return error("UNION needs a row clause, such as PREFIX or FROM, on each side");
  if (++row_groups_ > limits::kUnionGroups)
    return error("UNION joins at most {} groups of row clauses", limits::kUnionGroups);
  RangeSet group;
  CELLAR_TRY(apply_rows(*this, group));
  if (query.rows.is_all()) query.rows.select_none();
  for (const KeyRange& range : group.ranges()) query.rows.select(range);
  return {};
}

Status TableClauses::combine() {
  query.columns.normalize();
  if (has_any(kColumnBounds)) CELLAR_TRY(apply_bounds(*this, query.columns, Keyword::kColFrom));
  if (has_any(kRows)) CELLAR_TRY(end_row_group());
  if (has(Keyword::kUnion)) query.rows.normalize();
  if (has_any(kAggregation)) CELLAR_TRY(apply_aggregation(*this));
  if (has_any(kReadTime)) CELLAR_TRY(apply_time(*this));
  if (has(Keyword::kBy) && has_any(keywords({Keyword::kAt, Keyword::kUntil, Keyword::kTs}))) {
    return error("BY cannot go with AT, UNTIL or TS, since an index holds only the newest values");
  }
  apply_shape(*this);
  return apply_expiry(*this);
}

Status TableClauses::check_erases_part() const {
  if (given == 0) return error("CDELRANGE needs a clause; to delete every row, use CTABLE TRUNCATE");
  if (has_empty_bound_) return error("a row clause of CDELRANGE is empty; to delete every row, use CTABLE TRUNCATE");
  return {};
}

Status check_test(const Predicate& test, std::string_view keyword) {
  if ((test.kind == Predicate::kRowExists || test.kind == Predicate::kRowMissing) && keyword != "IF") {
    return error("ROW tests go only after IF; every row in a range exists");
  }
  if (test.kind == Predicate::kKeyMatch && keyword != "WHERE") {
    return error("KEY MATCH goes only after WHERE; a command on one row is given its key");
  }
  if ((test.kind == Predicate::kMatch || test.kind == Predicate::kKeyMatch) && test.text.size() > limits::kGlob) {
    return error("a MATCH pattern is at most {} bytes", limits::kGlob);
  }
  return {};
}

}  // namespace cellar
