#pragma once

#include <chrono>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What is read and written. Keys and values are any bytes. A column is "family:qualifier".
namespace cellar::v1 {

namespace detail {
class Clauses;
}

// Microseconds since 1970, from 0 to 2^53 - 1.
using Timestamp = std::int64_t;
// When a column goes, with all its versions.
using Deadline = std::chrono::sys_time<std::chrono::milliseconds>;

inline constexpr std::uint64_t kAllVersions = std::numeric_limits<std::uint64_t>::max();

// One version of one column.
struct Cell {
  std::string column;
  Timestamp timestamp = 0;
  std::string value;
  std::optional<Deadline> deadline = {};  // the column's

  bool operator==(const Cell&) const = default;
};

// A copy of what a read selected from one row.
struct Row {
  // The value of the first cell in that column, which is the newest unless the read asked for the oldest first.
  // It points into `cells`.
  std::optional<std::string_view> value(std::string_view column) const;

  std::string key;
  std::vector<Cell> cells;

  bool operator==(const Row&) const = default;
};

// A value to write. It borrows both strings.
struct ColumnValue {
  std::string_view column;
  std::string_view value;
};

// What a write does to its columns' deadline. It converts from a duration, such as 30s, and from a time of the system
// clock. Both are rounded up to milliseconds.
// A back-dated write leaves the deadline alone. A write that clears it removes the versions written as temporary.
class Expiry {
 public:
  // No deadline.
  Expiry() = default;
  template <typename Rep, typename Period>
  Expiry(std::chrono::duration<Rep, Period> after) : kind_(Kind::kAfter), time_(after) {}
  template <typename Duration>
  Expiry(std::chrono::sys_time<Duration> at) : kind_(Kind::kAt), time_(at.time_since_epoch()) {}

  static Expiry never() { return {}; }
  // Leaves the deadline as it is.
  static Expiry keep() { return Expiry(Kind::kKeep); }

 private:
  friend class detail::Clauses;
  enum class Kind { kNever, kKeep, kAfter, kAt };

  explicit Expiry(Kind kind) : kind_(kind) {}

  Kind kind_ = Kind::kNever;
  std::chrono::duration<long double, std::milli> time_ = {};  // no duration overflows it
};

enum class Compare { kEqual, kNotEqual, kLess, kLessOrEqual, kGreater, kGreaterOrEqual };

// A test of a row, or of a column's newest version. A missing column fails every test but missing().
class Condition {
 public:
  // These two are for writes only.
  static Condition row_exists();
  static Condition row_missing();

  static Condition exists(std::string_view column);
  static Condition missing(std::string_view column);
  static Condition equals(std::string_view column, std::string_view value);
  static Condition bytes(std::string_view column, Compare compare, std::string_view value);
  // Fails for a value that is not decimal text. A long double holds any 64-bit integer or double exactly.
  static Condition number(std::string_view column, Compare compare, long double value);
  // The same with the number as text, which may be an integer of any length.
  static Condition number(std::string_view column, Compare compare, std::string_view decimal);
  static Condition starts_with(std::string_view column, std::string_view prefix);
  // A Redis pattern, with *, ? and [a-z].
  static Condition matches(std::string_view column, std::string_view pattern);
  // For optimistic locking: the column has not been written since it was read.
  static Condition written_at(std::string_view column, Timestamp timestamp);

 private:
  friend class detail::Clauses;
  enum class Kind { kRowExists, kRowMissing, kExists, kMissing, kBytes, kNumber, kPrefix, kMatch, kTimestamp };

  explicit Condition(Kind kind, std::string_view column = {}, std::string_view text = {},
                     Compare compare = Compare::kEqual, long double number = 0)
      : kind_(kind), compare_(compare), column_(column), text_(text), number_(number) {}

  Kind kind_;
  Compare compare_;
  std::string column_;
  std::string text_;
  long double number_;
};

// All of them must hold.
using Conditions = std::vector<Condition>;

// Some of a row's cells.
struct Selection {
  // The union of these three; with none, every column.
  std::vector<std::string> columns = {};
  std::vector<std::string> families = {};
  std::vector<std::string> prefixes = {};  // "family:start"
  // Narrowed to columns >=, >, <= and < these.
  std::optional<std::string> from = {};
  std::optional<std::string> after = {};
  std::optional<std::string> to = {};
  std::optional<std::string> before = {};
  // Narrowed to versions with timestamps >= and < these.
  std::optional<Timestamp> since = {};
  std::optional<Timestamp> until = {};
};

// Some of a table's rows: those that meet all that is given.
struct Range {
  // Keys >=, >, <= and < these.
  std::optional<std::string> from = {};
  std::optional<std::string> after = {};
  std::optional<std::string> to = {};
  std::optional<std::string> before = {};
  std::optional<std::string> prefix = {};
  std::optional<std::string> to_prefix = {};     // up to the last key that starts with it
  std::optional<std::string> after_prefix = {};  // past that key
  // The url_key() of pages on a host, such as "www.cnn.com", or on a domain and its subdomains.
  std::optional<std::string> host = {};
  std::optional<std::string> domain = {};
  Conditions where = {};
};

struct ReadOptions {
  Selection select = {};
  std::uint64_t versions = 1;  // of each column, or kAllVersions
  bool oldest_first = false;
  bool reverse_columns = false;
  std::optional<std::uint64_t> column_limit = {};
};

struct ScanOptions {
  ReadOptions read = {};
  bool reverse = false;
  std::optional<std::string> by = {};  // an indexed column, to order the rows by in place of their keys
  bool keys_only = false;
};

struct PutOptions {
  Expiry expiry = {};
  std::optional<Timestamp> timestamp = {};  // without one, the write is the newest
};

}  // namespace cellar::v1
