#pragma once

#include <array>
#include <initializer_list>

#include "base/limits.h"
#include "engine/cells/row_operations.h"

namespace cellar {

// The keywords of the row and range commands, in the order of their names in kKeywords.
enum class Word : uint8_t {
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
  kCount,
  kCursor,
};
constexpr size_t kWords = static_cast<size_t>(Word::kCursor) + 1;

using WordSet = uint64_t;

constexpr WordSet words(std::initializer_list<Word> list) {
  WordSet set = 0;
  for (const Word word : list) set |= WordSet{1} << static_cast<int>(word);
  return set;
}

// The shared clauses. Where selectors are allowed, so is a bare column; where DEL is, a column and its value.
constexpr WordSet kSelectors = words({Word::kFamily, Word::kColPrefix});
constexpr WordSet kColumnBounds = words({Word::kColFrom, Word::kColAfter, Word::kColTo, Word::kColBefore});
constexpr WordSet kColumns = kSelectors | kColumnBounds;
constexpr WordSet kWriteTime = words({Word::kSince, Word::kUntil, Word::kTs});
constexpr WordSet kReadTime = kWriteTime | words({Word::kAt});
constexpr WordSet kShape = words({Word::kVersions, Word::kOldest, Word::kColRev, Word::kColLimit, Word::kWithExpiry});
constexpr WordSet kRows = words({Word::kFrom, Word::kAfter, Word::kTo, Word::kBefore, Word::kPrefix, Word::kToPrefix,
                                 Word::kAfterPrefix, Word::kHost, Word::kDomain});
constexpr WordSet kExpiry = words({Word::kEx, Word::kPx, Word::kPxAt});

enum class Takes : uint8_t { kNothing, kText, kColumn, kTimestamp, kInteger, kSpecial };

struct Keyword {
  std::string_view name;
  Takes takes;
  int64_t least = 1;
  int64_t most = INT64_MAX;
};

inline constexpr Keyword kKeywords[kWords] = {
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
    {"COUNT", Takes::kInteger},
    {"CURSOR", Takes::kText},
};

inline std::string_view name_of(Word word) { return kKeywords[static_cast<size_t>(word)].name; }

// The clauses of one operation on a row or a range, and what they mean together. The commands' parser and the C++ API
// fill it in. Reused, it allocates nothing.
struct TableClauses {
  void clear() {
    query.clear();
    put.clear();
    given = 0;
  }
  // Checks the clauses against each other, and completes `query` and `put`. Call it after the last.
  Status finish() { return given == 0 ? Status() : combine(); }
  // Fails if deleting the range would delete every row, which is likely to be a mistake.
  Status check_erases_part() const;

  bool has_any(WordSet set) const { return (given & set) != 0; }
  bool has(Word word) const { return has_any(words({word})); }
  // The argument of a keyword that was given.
  std::string_view text(Word word) const { return texts[static_cast<size_t>(word)]; }
  int64_t number(Word word) const { return numbers[static_cast<size_t>(word)]; }

  Query query;
  PutRequest put;     // its expiry is any operation's
  WordSet given = 0;  // a bare column counts as COLPREFIX
  std::array<std::string_view, kWords> texts;
  std::array<int64_t, kWords> numbers = {};

 private:
  Status combine();
};

// Fails for a test that cannot stand after `keyword`, which is IF or WHERE.
Status check_test(const Test& test, std::string_view keyword);

}  // namespace cellar
