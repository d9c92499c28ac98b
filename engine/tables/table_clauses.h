#pragma once

#include <array>
#include <initializer_list>

#include "base/limits.h"
#include "engine/tables/aggregation.h"
#include "engine/tables/row_operations.h"

namespace cellar {

// The keywords of the row and range commands, in the order of their names in kKeywords.
enum class Keyword : uint8_t {
  kUrl,
  kFamily,
  kColPrefix,
  kColFrom,
  kColAfter,
  kColTo,
  kColBefore,
  kSince,
  kUntil,
  kAt,
  kTs,
  kVersions,
  kOldest,
  kColRev,
  kColLimit,
  kWithExpiry,
  kFrom,
  kAfter,
  kTo,
  kBefore,
  kPrefix,
  kToPrefix,
  kAfterPrefix,
  kHost,
  kDomain,
  kIf,
  kWhere,
  kEx,
  kPx,
  kPxAt,
  kKeepTtl,
  kPersist,
  kDel,
  kAll,
  kRev,
  kBy,
  kKeysOnly,
  kWithEmpty,
  kCount,
  kCursor,
  kUnion,
  kValue,
  // In the order of CellChange::Kind.
  kPut,
  kIncrBy,
  kIncrByFloat,
  kAppend,
  kGroupBy,
  kOrderBy,
  kLimit,
  // In the order of Aggregate::Kind.
  kRowCount,
  kCellCount,
  kDistinct,
  kSum,
  kAvg,
  kMin,
  kMax,
  kFirst,
  kLast,
};
constexpr size_t kWords = static_cast<size_t>(Keyword::kLast) + 1;

using KeywordSet = uint64_t;

constexpr KeywordSet keywords(std::initializer_list<Keyword> list) {
  KeywordSet set = 0;
  for (const Keyword word : list) set |= KeywordSet{1} << static_cast<int>(word);
  return set;
}

// The shared clauses. Where selectors are allowed, so is a bare column; where DEL is and PUT is not, a column and its
// value.
constexpr KeywordSet kSelectors = keywords({Keyword::kFamily, Keyword::kColPrefix});
constexpr KeywordSet kColumnBounds =
    keywords({Keyword::kColFrom, Keyword::kColAfter, Keyword::kColTo, Keyword::kColBefore});
constexpr KeywordSet kColumns = kSelectors | kColumnBounds;
constexpr KeywordSet kWriteTime = keywords({Keyword::kSince, Keyword::kUntil, Keyword::kTs});
constexpr KeywordSet kReadTime = kWriteTime | keywords({Keyword::kAt});
constexpr KeywordSet kShape = keywords({Keyword::kVersions, Keyword::kOldest, Keyword::kColRev, Keyword::kColLimit,
                                        Keyword::kWithExpiry, Keyword::kValue});
constexpr KeywordSet kRowBounds =
    keywords({Keyword::kFrom, Keyword::kAfter, Keyword::kTo, Keyword::kBefore, Keyword::kPrefix, Keyword::kToPrefix,
              Keyword::kAfterPrefix, Keyword::kHost, Keyword::kDomain});
constexpr KeywordSet kRows = kRowBounds | keywords({Keyword::kUnion});
constexpr KeywordSet kCellChanges =
    keywords({Keyword::kPut, Keyword::kIncrBy, Keyword::kIncrByFloat, Keyword::kAppend});
constexpr KeywordSet kAggregation = keywords({Keyword::kGroupBy, Keyword::kOrderBy, Keyword::kLimit, Keyword::kRowCount,
                                              Keyword::kCellCount, Keyword::kDistinct, Keyword::kSum, Keyword::kAvg,
                                              Keyword::kMin, Keyword::kMax, Keyword::kFirst, Keyword::kLast});
constexpr KeywordSet kExpiry = keywords({Keyword::kEx, Keyword::kPx, Keyword::kPxAt});

enum class Takes : uint8_t { kNothing, kText, kColumn, kTimestamp, kInteger, kSpecial };

struct KeywordSpec {
  std::string_view name;
  Takes takes;
  int64_t least = 1;
  int64_t most = INT64_MAX;
};

inline constexpr KeywordSpec kKeywords[kWords] = {
    {"URL", Takes::kNothing},
    {"FAMILY", Takes::kSpecial},
    {"COLPREFIX", Takes::kSpecial},
    {"COLFROM", Takes::kColumn},
    {"COLAFTER", Takes::kColumn},
    {"COLTO", Takes::kColumn},
    {"COLBEFORE", Takes::kColumn},
    {"SINCE", Takes::kTimestamp},
    {"UNTIL", Takes::kTimestamp},
    {"AT", Takes::kTimestamp},
    {"TS", Takes::kTimestamp},
    {"VERSIONS", Takes::kInteger},
    {"OLDEST", Takes::kNothing},
    {"COLREV", Takes::kNothing},
    {"COLLIMIT", Takes::kInteger},
    {"WITHEXPIRY", Takes::kNothing},
    {"FROM", Takes::kText},
    {"AFTER", Takes::kText},
    {"TO", Takes::kText},
    {"BEFORE", Takes::kText},
    {"PREFIX", Takes::kText},
    {"TOPREFIX", Takes::kText},
    {"AFTERPREFIX", Takes::kText},
    {"HOST", Takes::kText},
    {"DOMAIN", Takes::kText},
    {"IF", Takes::kSpecial},
    {"WHERE", Takes::kSpecial},
    {"EX", Takes::kInteger, 1, limits::kDurationSeconds},
    {"PX", Takes::kInteger, 1, limits::kDurationSeconds * 1000},
    {"PXAT", Takes::kInteger, 0, limits::kTimestamp},
    {"KEEPTTL", Takes::kNothing},
    {"PERSIST", Takes::kNothing},
    {"DEL", Takes::kSpecial},
    {"ALL", Takes::kNothing},
    {"REV", Takes::kNothing},
    {"BY", Takes::kColumn},
    {"KEYSONLY", Takes::kNothing},
    {"WITHEMPTY", Takes::kNothing},
    {"COUNT", Takes::kInteger},
    {"CURSOR", Takes::kText},
    {"UNION", Takes::kSpecial},
    {"VALUE", Takes::kSpecial},
    {"PUT", Takes::kSpecial},
    {"INCRBY", Takes::kSpecial},
    {"INCRBYFLOAT", Takes::kSpecial},
    {"APPEND", Takes::kSpecial},
    {"GROUPBY", Takes::kSpecial},
    {"ORDERBY", Takes::kInteger},
    {"LIMIT", Takes::kInteger},
    {"ROWS", Takes::kSpecial},
    {"COUNT", Takes::kSpecial},
    {"DISTINCT", Takes::kSpecial},
    {"SUM", Takes::kSpecial},
    {"AVG", Takes::kSpecial},
    {"MIN", Takes::kSpecial},
    {"MAX", Takes::kSpecial},
    {"FIRST", Takes::kSpecial},
    {"LAST", Takes::kSpecial},
};

inline std::string_view name_of(Keyword word) { return kKeywords[static_cast<size_t>(word)].name; }

// The clauses of one operation on a row or a range, and what they mean together. The commands' parser and the C++ API
// fill it in. Reused, it allocates nothing.
struct TableClauses {
  void clear() {
    query.clear();
    put.clear();
    if (has_any(kRows | kCellChanges | kAggregation)) clear_rest();
    given = 0;
  }
  // Ends a group of row clauses, as UNION does.
  Status start_union();
  // Checks the clauses against each other, and completes `query` and `put`. Call it after the last.
  Status finish() { return given == 0 ? Status() : combine(); }
  // Fails if deleting the range would delete every row, which is likely to be a mistake.
  Status check_erases_part() const;

  bool has_any(KeywordSet set) const { return (given & set) != 0; }
  bool has(Keyword word) const { return has_any(keywords({word})); }
  // The argument of a keyword that was given.
  std::string_view text(Keyword word) const { return texts[static_cast<size_t>(word)]; }
  int64_t number(Keyword word) const { return numbers[static_cast<size_t>(word)]; }

  Query query;
  PutRequest put;  // its expiry is any operation's
  std::vector<CellChange> changes;
  Aggregation aggregation;
  KeywordSet given = 0;  // a bare column counts as COLPREFIX
  std::array<std::string_view, kWords> texts;
  std::array<int64_t, kWords> numbers = {};

 private:
  void clear_rest();
  Status combine();
  Status end_row_group();

  size_t row_groups_ = 0;  // that have ended
  bool has_empty_bound_ = false;
};

// Fails for a test that cannot stand after `keyword`, which is IF, WHERE or VALUE.
Status check_test(const Predicate& test, std::string_view keyword);

}  // namespace cellar
