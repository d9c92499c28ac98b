#include "embed/clauses.h"

#include <cmath>

#include "base/text.h"
#include "embed/failure.h"
#include "engine/tables/column_name.h"

namespace cellar::v1::detail {
namespace {

void check_timestamp(Timestamp timestamp) {
  if (timestamp >= 0 && timestamp <= limits::kTimestamp) return;
  raise(error("the timestamp {} is not from 0 to {}; timestamps are microseconds since 1970", timestamp,
              limits::kTimestamp));
}

uint8_t accepted_orders(Compare compare) {
  switch (compare) {
    case Compare::kEqual: return Predicate::kEqual;
    case Compare::kNotEqual: return Predicate::kLess | Predicate::kGreater;
    case Compare::kLess: return Predicate::kLess;
    case Compare::kLessOrEqual: return Predicate::kLess | Predicate::kEqual;
    case Compare::kGreater: return Predicate::kGreater;
    case Compare::kGreaterOrEqual: return Predicate::kGreater | Predicate::kEqual;
  }
  raise(error("{} is not a Compare", static_cast<int>(compare)));
}

}  // namespace

void Clauses::text(Keyword word, const std::optional<std::string>& value) {
  if (!value) return;
  const auto index = static_cast<size_t>(word);
  Query& query = into_.query;
  into_.texts[index] =
      kKeywords[index].takes == Takes::kColumn ? or_throw(query.name_of(*value)) : query.arena.copy(*value);
  flag(word);
}

void Clauses::number(Keyword word, int64_t value) {
  into_.numbers[static_cast<size_t>(word)] = value;
  flag(word);
}

void Clauses::count(Keyword word, std::string_view name, uint64_t value) {
  if (value == 0) raise(error("{} must be at least 1", name));
  number(word, static_cast<int64_t>(std::min<uint64_t>(value, INT64_MAX)));
}

void Clauses::timestamp(Keyword word, std::optional<Timestamp> value) {
  if (!value) return;
  check_timestamp(*value);
  number(word, *value);
}

Clauses& Clauses::add(const Selection& selection) {
  for (const std::string& column : selection.columns) or_throw(into_.query.select_column(column));
  for (const std::string& family : selection.families) or_throw(into_.query.select_family(family));
  for (const std::string& prefix : selection.prefixes) or_throw(into_.query.select_prefix(prefix));
  flag(Keyword::kFamily, !selection.families.empty());
  flag(Keyword::kColPrefix, !selection.columns.empty() || !selection.prefixes.empty());
  text(Keyword::kColFrom, selection.from);
  text(Keyword::kColAfter, selection.after);
  text(Keyword::kColTo, selection.to);
  text(Keyword::kColBefore, selection.before);
  timestamp(Keyword::kSince, selection.since);
  timestamp(Keyword::kUntil, selection.until);
  return *this;
}

Clauses& Clauses::add(const Range& range) {
  text(Keyword::kFrom, range.from);
  text(Keyword::kAfter, range.after);
  text(Keyword::kTo, range.to);
  text(Keyword::kBefore, range.before);
  text(Keyword::kPrefix, range.prefix);
  text(Keyword::kToPrefix, range.to_prefix);
  text(Keyword::kAfterPrefix, range.after_prefix);
  text(Keyword::kHost, range.host);
  text(Keyword::kDomain, range.domain);
  return add(range.where, Keyword::kWhere);
}

Clauses& Clauses::add(const ReadOptions& options) {
  count(Keyword::kVersions, "versions", options.versions);
  if (options.column_limit) count(Keyword::kColLimit, "column_limit", *options.column_limit);
  flag(Keyword::kOldest, options.oldest_first);
  flag(Keyword::kColRev, options.reverse_columns);
  return add(options.select);
}

Clauses& Clauses::add(const ScanOptions& options) {
  flag(Keyword::kRev, options.reverse);
  flag(Keyword::kKeysOnly, options.keys_only);
  text(Keyword::kBy, options.by);
  return add(options.read);
}

Clauses& Clauses::add(const PutOptions& options) {
  timestamp(Keyword::kTs, options.timestamp);
  return add(options.expiry);
}

Clauses& Clauses::add(Expiry expiry) {
  flag(Keyword::kKeepTtl, expiry.kind_ == Expiry::Kind::kKeep);
  if (expiry.kind_ != Expiry::Kind::kAfter && expiry.kind_ != Expiry::Kind::kAt) return *this;
  const Keyword word = expiry.kind_ == Expiry::Kind::kAfter ? Keyword::kPx : Keyword::kPxAt;
  const KeywordSpec& rule = kKeywords[static_cast<size_t>(word)];
  const long double milliseconds = std::ceil(expiry.time_.count());
  if (!(milliseconds >= rule.least && milliseconds <= rule.most)) {
    raise(word == Keyword::kPx ? error("an expiry must be above zero and at most 100 years")
                               : error("a deadline must be from 0 to {} milliseconds since 1970", rule.most));
  }
  number(word, static_cast<int64_t>(milliseconds));
  return *this;
}

Predicate Clauses::test_for(const Condition& condition) {
  using Kind = Condition::Kind;
  const auto on_column = [&](Predicate::Kind kind) {
    Predicate test{kind,
                   accepted_orders(condition.compare_),
                   or_throw(into_.query.use(condition.column_)),
                   into_.query.arena.copy(condition.text_),
                   {condition.number_}};
    if (kind == Predicate::kNumber && !test.text.empty()) test.number = parse_number(test.text).value();
    return test;
  };
  switch (condition.kind_) {
    case Kind::kRowExists: return {Predicate::kRowExists};
    case Kind::kRowMissing: return {Predicate::kRowMissing};
    case Kind::kExists: return on_column(Predicate::kExists);
    case Kind::kMissing: return on_column(Predicate::kMissing);
    case Kind::kBytes: return on_column(Predicate::kBytes);
    case Kind::kPrefix: return on_column(Predicate::kPrefix);
    case Kind::kMatch: return on_column(Predicate::kMatch);
    case Kind::kNumber: return on_column(Predicate::kNumber);
    case Kind::kTimestamp: break;
  }
  return on_column(Predicate::kTimestamp);
}

Clauses& Clauses::add(const Conditions& conditions, Keyword keyword) {
  for (const Condition& condition : conditions) {
    or_throw(check_test(into_.query.predicates.emplace_back(test_for(condition)), name_of(keyword)));
    flag(keyword);
  }
  return *this;
}

TableClauses& Clauses::finish() {
  or_throw(into_.finish());
  return into_;
}

}  // namespace cellar::v1::detail

namespace cellar::v1 {

std::optional<std::string_view> Row::value(std::string_view column) const {
  for (const Cell& cell : cells) {
    if (cell.column == column) return cell.value;
  }
  return std::nullopt;
}

Condition Condition::row_exists() { return Condition(Kind::kRowExists); }

Condition Condition::row_missing() { return Condition(Kind::kRowMissing); }

Condition Condition::exists(std::string_view column) { return Condition(Kind::kExists, column); }

Condition Condition::missing(std::string_view column) { return Condition(Kind::kMissing, column); }

Condition Condition::equals(std::string_view column, std::string_view value) {
  return bytes(column, Compare::kEqual, value);
}

Condition Condition::bytes(std::string_view column, Compare compare, std::string_view value) {
  return Condition(Kind::kBytes, column, value, compare);
}

Condition Condition::number(std::string_view column, Compare compare, long double value) {
  // Stored text is read as an integer or a double, and an index seeks only by those.
  const bool is_integer = value >= INT64_MIN && value <= UINT64_MAX && value == std::trunc(value);
  if (is_integer && value > INT64_MAX) return number(column, compare, std::to_string(static_cast<uint64_t>(value)));
  if (!(std::fabs(value) <= std::numeric_limits<double>::max())) {
    detail::raise(error("a condition needs a finite number, within the range of a double"));
  }
  return Condition(Kind::kNumber, column, {}, compare, is_integer ? value : static_cast<double>(value));
}

Condition Condition::number(std::string_view column, Compare compare, std::string_view decimal) {
  if (!parse_number(decimal)) {
    detail::raise(error("a condition needs a finite decimal number, not '{}'", printable(decimal)));
  }
  return Condition(Kind::kNumber, column, decimal, compare);
}

Condition Condition::starts_with(std::string_view column, std::string_view prefix) {
  return Condition(Kind::kPrefix, column, prefix);
}

Condition Condition::matches(std::string_view column, std::string_view pattern) {
  return Condition(Kind::kMatch, column, pattern);
}

Condition Condition::written_at(std::string_view column, Timestamp timestamp) {
  detail::check_timestamp(timestamp);
  return Condition(Kind::kTimestamp, column, {}, Compare::kEqual, static_cast<long double>(timestamp));
}

}  // namespace cellar::v1
