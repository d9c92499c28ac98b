#include "engine/cells/table_clauses.h"

#include "engine/keys/url_key.h"

namespace cellar {
namespace {

template <typename Value>
Status check_order(const TableClauses& request, std::initializer_list<Word> lower, std::initializer_list<Word> upper,
                   Value (TableClauses::*value)(Word) const) {
  for (const Word low : lower) {
    for (const Word high : upper) {
      if (request.has(low) && request.has(high) && (request.*value)(low) > (request.*value)(high)) {
        return error("{} is above {}; bounds do not swap under REV", name_of(low), name_of(high));
      }
    }
  }
  return {};
}

// Applies the four kinds of bound, whose words follow `from` in order.
Status apply_bounds(TableClauses& request, RangeSet& set, Word from) {
  const auto later = [&](int places) { return static_cast<Word>(static_cast<int>(from) + places); };
  const Word after = later(1);
  const Word to = later(2);
  const Word before = later(3);
  CELLAR_TRY(check_order(request, {from, after}, {to, before}, &TableClauses::text));
  Arena& arena = request.query.arena;
  if (request.has(from)) set.intersect({request.text(from)});
  if (request.has(after)) set.intersect({just_after(request.text(after), arena)});
  if (request.has(to)) set.intersect({"", just_after(request.text(to), arena)});
  if (request.has(before)) set.intersect({"", request.text(before)});
  return {};
}

Status apply_rows(TableClauses& request) {
  RangeSet& rows = request.query.rows;
  Arena& arena = request.query.arena;
  const auto past = [&](Word word) { return after_prefix(request.text(word), arena); };
  CELLAR_TRY(apply_bounds(request, rows, Word::kFrom));
  if (request.has(Word::kPrefix)) rows.intersect({request.text(Word::kPrefix), past(Word::kPrefix)});
  if (request.has(Word::kToPrefix)) rows.intersect({"", past(Word::kToPrefix)});
  if (request.has(Word::kAfterPrefix)) rows.intersect({past(Word::kAfterPrefix)});
  for (const Word word : {Word::kHost, Word::kDomain}) {
    if (!request.has(word)) continue;
    if (request.text(word).empty())
      return error("{} is empty; to delete every row, use CTABLE TRUNCATE", name_of(word));
    const Result<std::string> host = host_key(request.text(word));
    if (!host) return error("{}: {}", name_of(word), host.status().message());
    std::vector<KeyRange> ranges = {{arena.copy(*host), just_after(*host, arena)}};
    for (const char& next : std::string_view(word == Word::kDomain ? "./:" : "/:")) {
      const std::string_view prefix = arena.copy(*host, {&next, 1});
      ranges.push_back({prefix, after_prefix(prefix, arena)});
    }
    rows.intersect(ranges);
  }
  return {};
}

Status apply_time(TableClauses& request) {
  CELLAR_TRY(check_order(request, {Word::kSince}, {Word::kUntil, Word::kAt}, &TableClauses::number));
  auto& [since, until] = request.query.window;
  if (request.has(Word::kSince)) since = request.number(Word::kSince);
  if (request.has(Word::kUntil)) until = request.number(Word::kUntil);
  if (request.has(Word::kAt)) until = std::min(until, request.number(Word::kAt) + 1);
  if (request.has(Word::kTs)) {
    request.put.timestamp = request.number(Word::kTs);
    since = std::max(since, request.number(Word::kTs));
    until = std::min(until, request.number(Word::kTs) + 1);
  }
  return {};
}

void apply_shape(TableClauses& request) {
  Shape& shape = request.query.shape;
  if (request.has(Word::kSince)) shape.versions = UINT64_MAX;
  if (request.has(Word::kVersions)) shape.versions = static_cast<uint64_t>(request.number(Word::kVersions));
  if (request.has(Word::kColLimit)) shape.columns = static_cast<uint64_t>(request.number(Word::kColLimit));
  shape.oldest_first = request.has(Word::kOldest);
  shape.columns_reversed = request.has(Word::kColRev);
}

Status apply_expiry(TableClauses& request) {
  std::optional<Word> chosen;
  for (const Word word : {Word::kEx, Word::kPx, Word::kPxAt, Word::kKeepTtl, Word::kPersist}) {
    if (!request.has(word)) continue;
    if (chosen) return error("{} and {} cannot be given together", name_of(*chosen), name_of(word));
    chosen = word;
  }
  if (request.has(Word::kEx)) request.put.expiry = {request.number(Word::kEx) * 1000, true};
  if (request.has(Word::kPx)) request.put.expiry = {request.number(Word::kPx), true};
  if (request.has(Word::kPxAt)) request.put.expiry = {request.number(Word::kPxAt), false};
  request.put.keep_deadlines = request.has(Word::kKeepTtl);
  return {};
}

}  // namespace

Status TableClauses::combine() {
  query.columns.normalize();
  if (has_any(kColumnBounds)) CELLAR_TRY(apply_bounds(*this, query.columns, Word::kColFrom));
  if (has_any(kRows)) CELLAR_TRY(apply_rows(*this));
  if (has_any(kReadTime)) CELLAR_TRY(apply_time(*this));
  if (has(Word::kBy) && has_any(words({Word::kAt, Word::kUntil, Word::kTs}))) {
    return error("BY cannot go with AT, UNTIL or TS, since an index holds only the newest values");
  }
  apply_shape(*this);
  return apply_expiry(*this);
}

Status TableClauses::check_erases_part() const {
  if (given == 0) return error("CDELRANGE needs a clause; to delete every row, use CTABLE TRUNCATE");
  for (auto word = Word::kFrom; word <= Word::kDomain; word = static_cast<Word>(static_cast<int>(word) + 1)) {
    if (has(word) && text(word).empty()) {
      return error("a row clause of CDELRANGE is empty; to delete every row, use CTABLE TRUNCATE");
    }
  }
  return {};
}

Status check_test(const Test& test, std::string_view keyword) {
  if ((test.kind == Test::kRowExists || test.kind == Test::kRowMissing) && keyword != "IF") {
    return error("ROW tests go only after IF; every row in a range exists");
  }
  if (test.kind == Test::kMatch && test.text.size() > limits::kGlob) {
    return error("a MATCH pattern is at most {} bytes", limits::kGlob);
  }
  return {};
}

}  // namespace cellar
