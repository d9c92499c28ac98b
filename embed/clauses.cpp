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

void Clauses::add_bounds(const Range& range) {
  text(Keyword::kFrom, range.from);
  text(Keyword::kAfter, range.after);
  text(Keyword::kTo, range.to);
  text(Keyword::kBefore, range.before);
  text(Keyword::kPrefix, range.prefix);
  text(Keyword::kToPrefix, range.to_prefix);
  text(Keyword::kAfterPrefix, range.after_prefix);
  text(Keyword::kHost, range.host);
  text(Keyword::kDomain, range.domain);
}

Clauses& Clauses::add(const Range& range) {
  add_bounds(range);
  for (const Range& other : range.unions) {
    if (!other.where.empty() || !other.unions.empty()) raise(error("a range in unions has only bounds"));
    if (into_.has_any(kRowBounds)) or_throw(into_.start_union());
    add_bounds(other);
    if (!into_.has_any(kRowBounds)) raise(error("a range in unions needs a bound"));
  }
  return add(range.where, Keyword::kWhere);
}

Clauses& Clauses::add(const ReadOptions& options) {
  count(Keyword::kVersions, "versions", options.versions);
  if (options.column_limit) count(Keyword::kColLimit, "column_limit", *options.column_limit);
  flag(Keyword::kOldest, options.oldest_first);
  flag(Keyword::kColRev, options.reverse_columns);
  add_values(options.values);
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

Predicate Clauses::predicate_for(const Condition::Test& test, Keyword keyword) {
  static_assert(static_cast<int>(Condition::Kind::kIn) == Predicate::kIn, "the kinds are in the same order");
  Predicate made{.kind = static_cast<Predicate::Kind>(test.kind),
                 .orders = accepted_orders(test.compare),
                 .text = into_.query.arena.copy(test.text),
                 .number = {test.number},
                 .is_inverted = test.is_inverted};
  if (made.kind == Predicate::kNumber && !made.text.empty()) made.number = parse_number(made.text).value();
  if (made.kind == Predicate::kIn) {
    made.values = into_.query.keep_sorted(std::vector<std::string_view>(test.values.begin(), test.values.end()));
  }
  or_throw(check_test(made, name_of(keyword)));
  flag(keyword);
  return made;
}

Clauses& Clauses::add(const Conditions& conditions, Keyword keyword) {
  for (const Condition& condition : conditions) {
    for (const Condition::Test& test : condition.alternatives_) {
      Predicate& added = into_.query.predicates.emplace_back(predicate_for(test, keyword));
      if (added.tests_column()) added.column = or_throw(into_.query.use(test.column));
      added.has_alternative = &test != &condition.alternatives_.back();
    }
  }
  return *this;
}

void Clauses::add_values(const ValueTests& tests) {
  for (const ValueTest& test : tests) {
    into_.query.value_tests.push_back(predicate_for(test.condition_.alternatives_.at(0), Keyword::kValue));
  }
}

Clauses& Clauses::add(const CountOptions& options) {
  count(Keyword::kVersions, "versions", options.versions);
  add_values(options.values);
  return *this;
}

Clauses& Clauses::add(const std::vector<Mutation>& mutations) {
  using Kind = Mutation::Kind;
  static_assert(static_cast<int>(Kind::kAppend) == CellChange::kAppend, "the kinds are in the same order");
  Query& query = into_.query;
  flag(Keyword::kPut);
  for (const auto& [kind, column, operand] : mutations) {
    if (kind <= Kind::kAppend) {
      const std::string_view name = or_throw(query.use(column));
      into_.changes.push_back(or_throw(CellChange::make(static_cast<CellChange::Kind>(kind), name, operand)));
    } else if (kind == Kind::kEraseFamily) {
      or_throw(query.select_family(column));
    } else {
      or_throw(kind == Kind::kErase ? query.select_column(column) : query.select_prefix(column));
    }
  }
  return *this;
}

GroupKey Clauses::key_for(const GroupBy& by) {
  using Kind = GroupBy::Kind;
  if (by.number_ < 1 || by.number_ > limits::kTimestamp) {
    raise(error("a group's interval, bytes or fields must be from 1 to {}", limits::kTimestamp));
  }
  if (by.kind_ == Kind::kColumn) return {GroupKey::kColumn, or_throw(into_.query.use(by.text_))};
  if (by.kind_ == Kind::kTime) return {.kind = GroupKey::kTime, .interval = by.number_};
  if (by.kind_ == Kind::kKey) return {GroupKey::kRowKey};
  const auto part = by.kind_ == Kind::kPrefix ? cellar::Salt::Kind::kPrefix : cellar::Salt::Kind::kFields;
  return {.kind = GroupKey::kRowKey, .part = {part, static_cast<uint64_t>(by.number_), by.text_}};
}

Clauses& Clauses::add(const std::vector<Aggregate>& aggregates, const AggregateOptions& options) {
  static_assert(static_cast<int>(Aggregate::Kind::kLast) == cellar::Aggregate::kLast,
                "the kinds are in the same order");
  Aggregation& aggregation = into_.aggregation;
  flag(Keyword::kGroupBy);
  for (const GroupBy& by : options.group_by) aggregation.keys.push_back(key_for(by));
  for (const auto& [kind, column] : aggregates) {
    const std::string_view name = kind == Aggregate::Kind::kRows ? "" : or_throw(into_.query.use(column));
    aggregation.aggregates.push_back({static_cast<cellar::Aggregate::Kind>(kind), name});
  }
  if (options.descending && !options.order_by) raise(error("descending needs order_by"));
  aggregation.order_by = options.order_by;
  aggregation.descends = options.descending;
  if (options.limit) count(Keyword::kLimit, "limit", *options.limit);
  if (options.versions) count(Keyword::kVersions, "versions", *options.versions);
  timestamp(Keyword::kSince, options.since);
  timestamp(Keyword::kUntil, options.until);
  add_values(options.values);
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

Condition Condition::contains(std::string_view column, std::string_view bytes) {
  return Condition(Kind::kContains, column, bytes);
}

Condition Condition::one_of(std::string_view column, std::vector<std::string> values) {
  Condition condition(Kind::kIn, column);
  condition.alternatives_[0].values = std::move(values);
  return condition;
}

Condition Condition::key_matches(std::string_view pattern) { return Condition(Kind::kKeyMatch, {}, pattern); }

Condition Condition::operator!() const {
  if (alternatives_.size() != 1) detail::raise(error("! takes one test; in place of !(a || b), give !a and !b"));
  Condition opposite = *this;
  opposite.alternatives_[0].is_inverted = !alternatives_[0].is_inverted;
  return opposite;
}

Condition Condition::operator||(const Condition& other) const& { return Condition(*this) || other; }

Condition Condition::operator||(const Condition& other) && {
  alternatives_.insert(alternatives_.end(), other.alternatives_.begin(), other.alternatives_.end());
  return std::move(*this);
}

Mutation Mutation::increment_real(std::string_view column, double delta) {
  return {Kind::kIncrementReal, column, fmt::format("{}", delta)};
}

Condition Condition::written_at(std::string_view column, Timestamp timestamp) {
  detail::check_timestamp(timestamp);
  return Condition(Kind::kTimestamp, column, {}, Compare::kEqual, static_cast<long double>(timestamp));
}

}  // namespace cellar::v1
