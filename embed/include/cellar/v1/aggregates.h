#pragma once

#include <cellar/v1/cells.h>

#include <cstddef>

// What Table::aggregate() works out.
namespace cellar::v1 {

// One part of a group's key.
class GroupBy {
 public:
  // The column's newest value; nothing if it is missing or empty.
  static GroupBy column(std::string_view column) { return {Kind::kColumn, column, 1}; }
  // The row's key, its first bytes, or the part before its n-th delimiter.
  static GroupBy key() { return {Kind::kKey, {}, 1}; }
  static GroupBy prefix(std::int64_t bytes) { return {Kind::kPrefix, {}, bytes}; }
  static GroupBy fields(std::int64_t count, std::string_view delimiters) { return {Kind::kFields, delimiters, count}; }
  // The cell's timestamp, rounded down to a multiple of the interval.
  static GroupBy time(std::chrono::microseconds interval) { return {Kind::kTime, {}, interval.count()}; }

 private:
  friend class detail::Clauses;
  enum class Kind { kColumn, kKey, kPrefix, kFields, kTime };

  GroupBy(Kind kind, std::string_view text, std::int64_t number) : kind_(kind), text_(text), number_(number) {}

  Kind kind_;
  std::string text_;
  std::int64_t number_;
};

// The first three give integers. The others give text, so that no digit is lost, or nothing if they had no cell.
// Empty values are left out, and sum(), average(), least() and greatest() throw at one that is no number.
class Aggregate {
 public:
  static Aggregate rows() { return {Kind::kRows, {}}; }
  static Aggregate count(std::string_view column) { return {Kind::kCount, column}; }
  static Aggregate distinct(std::string_view column) { return {Kind::kDistinct, column}; }
  static Aggregate sum(std::string_view column) { return {Kind::kSum, column}; }
  static Aggregate average(std::string_view column) { return {Kind::kAverage, column}; }
  static Aggregate least(std::string_view column) { return {Kind::kLeast, column}; }
  static Aggregate greatest(std::string_view column) { return {Kind::kGreatest, column}; }
  // The value with the lowest or highest timestamp.
  static Aggregate first(std::string_view column) { return {Kind::kFirst, column}; }
  static Aggregate last(std::string_view column) { return {Kind::kLast, column}; }

 private:
  friend class detail::Clauses;
  enum class Kind { kRows, kCount, kDistinct, kSum, kAverage, kLeast, kGreatest, kFirst, kLast };

  Aggregate(Kind kind, std::string_view column) : kind_(kind), column_(column) {}

  Kind kind_;
  std::string column_;
};

struct AggregateOptions {
  std::vector<GroupBy> group_by = {};
  // Only versions with timestamps >= and < these.
  std::optional<Timestamp> since = {};
  std::optional<Timestamp> until = {};
  std::optional<std::uint64_t> versions = {};  // of each column: 1, or all with `since` or GroupBy::time()
  ValueTests values = {};
  std::optional<std::size_t> order_by = {};  // the index of an aggregate; otherwise groups ascend by their keys
  bool descending = false;                   // needs `order_by`
  std::optional<std::size_t> limit = {};
};

struct Group {
  std::vector<Field> keys;
  std::vector<Field> results;

  bool operator==(const Group&) const = default;
};

}  // namespace cellar::v1
