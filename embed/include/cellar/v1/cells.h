#pragma once

#include <chrono>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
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
  static Condition contains(std::string_view column, std::string_view bytes);
  static Condition one_of(std::string_view column, std::vector<std::string> values);
  // For ranges only.
  static Condition key_matches(std::string_view pattern);
  // For optimistic locking: the column has not been written since it was read.
  static Condition written_at(std::string_view column, Timestamp timestamp);

  // The opposite outcome, so a missing column passes !equals(). It throws for what || has made: give each part's
  // opposite as a condition of its own.
  Condition operator!() const;
  Condition operator||(const Condition& other) const&;
  Condition operator||(const Condition& other) &&;

 private:
  friend class detail::Clauses;
  enum class Kind {
    kRowExists,
    kRowMissing,
    kKeyMatch,
    kExists,
    kMissing,
    kTimestamp,
    kBytes,
    kNumber,
    kPrefix,
    kMatch,
    kContains,
    kIn,
  };
  struct Test {
    Kind kind;
    Compare compare;
    std::string column;
    std::string text;
    long double number;
    std::vector<std::string> values = {};
    bool is_inverted = false;
  };

  explicit Condition(Kind kind, std::string_view column = {}, std::string_view text = {},
                     Compare compare = Compare::kEqual, long double number = 0)
      : alternatives_{{kind, compare, std::string(column), std::string(text), number}} {}

  std::vector<Test> alternatives_;
};

// All of them must hold.
using Conditions = std::vector<Condition>;

// A test of each cell's value, which means what the Condition of the same name does.
class ValueTest {
 public:
  static ValueTest equals(std::string_view value) { return Condition::equals({}, value); }
  static ValueTest bytes(Compare compare, std::string_view value) { return Condition::bytes({}, compare, value); }
  static ValueTest number(Compare compare, long double value) { return Condition::number({}, compare, value); }
  static ValueTest number(Compare compare, std::string_view decimal) { return Condition::number({}, compare, decimal); }
  static ValueTest starts_with(std::string_view prefix) { return Condition::starts_with({}, prefix); }
  static ValueTest matches(std::string_view pattern) { return Condition::matches({}, pattern); }
  static ValueTest contains(std::string_view part) { return Condition::contains({}, part); }
  static ValueTest one_of(std::vector<std::string> values) { return Condition::one_of({}, std::move(values)); }

 private:
  friend class detail::Clauses;
  ValueTest(Condition condition) : condition_(std::move(condition)) {}

  Condition condition_;
};

// Of the versions that a read has chosen, it keeps those that pass all of them.
using ValueTests = std::vector<ValueTest>;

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
  // More rows, which `where` applies to as well. These have only bounds. With no bounds above, they are all the rows.
  std::vector<Range> unions = {};
};

struct ReadOptions {
  Selection select = {};
  std::uint64_t versions = 1;  // of each column, or kAllVersions
  bool oldest_first = false;
  bool reverse_columns = false;
  std::optional<std::uint64_t> column_limit = {};
  ValueTests values = {};
};

struct CountOptions {
  std::uint64_t versions = 1;  // of each column, for `values` to look at
  ValueTests values = {};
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

// Nothing, an integer or bytes.
using Field = std::variant<std::monostate, std::int64_t, std::string>;

// One of the changes that Table::mutate() makes together.
class Mutation {
 public:
  static Mutation put(std::string_view column, std::string_view value) { return {Kind::kPut, column, value}; }
  static Mutation increment(std::string_view column, std::int64_t delta = 1) {
    return {Kind::kIncrement, column, std::to_string(delta)};
  }
  static Mutation increment_real(std::string_view column, double delta);
  static Mutation append(std::string_view column, std::string_view bytes) { return {Kind::kAppend, column, bytes}; }
  // These happen before the others.
  static Mutation erase(std::string_view column) { return {Kind::kErase, column, {}}; }
  static Mutation erase_family(std::string_view family) { return {Kind::kEraseFamily, family, {}}; }
  static Mutation erase_prefix(std::string_view prefix) { return {Kind::kErasePrefix, prefix, {}}; }

 private:
  friend class detail::Clauses;
  enum class Kind { kPut, kIncrement, kIncrementReal, kAppend, kErase, kEraseFamily, kErasePrefix };

  Mutation(Kind kind, std::string_view column, std::string_view operand)
      : kind_(kind), column_(column), operand_(operand) {}

  Kind kind_;
  std::string column_;
  std::string operand_;
};

struct MutationResult {
  Timestamp timestamp = 0;
  // In order: the sum of each increment(), that of each increment_real() as text, and the length after each append().
  std::vector<Field> results = {};
};

}  // namespace cellar::v1
