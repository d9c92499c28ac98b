#pragma once

#include <array>
#include <initializer_list>

#include "engine/cells/row_operations.h"
#include "server/commands/arguments.h"

namespace cellar {

// The keywords of the row and range commands, in the order of their names in table_request.cpp.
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

// The same, as CommandSpec::syntax spells them.
#define CELLAR_COLUMNS \
  "[column|FAMILY family|COLPREFIX prefix]... [COLFROM column] [COLAFTER column] [COLTO column] [COLBEFORE column] "
#define CELLAR_WRITE_TIME "[SINCE timestamp] [UNTIL timestamp] [TS timestamp] "
#define CELLAR_READ_TIME CELLAR_WRITE_TIME "[AT timestamp] "
#define CELLAR_SHAPE "[VERSIONS (count|ALL)] [OLDEST] [COLREV] [COLLIMIT count] [WITHEXPIRY] "
#define CELLAR_ROWS                                                                                                  \
  "[FROM row] [AFTER row] [TO row] [BEFORE row] [PREFIX prefix] [TOPREFIX prefix] [AFTERPREFIX prefix] [HOST host] " \
  "[DOMAIN domain] "

// The clauses of one row or range command. Reused, it allocates nothing.
struct TableRequest {
  // Starts afresh and reads the rest of `args`, in which only the `allowed` keywords may stand.
  Status parse(Arguments& args, WordSet allowed);

  bool has_any(WordSet set) const { return (given & set) != 0; }
  bool has(Word word) const { return has_any(words({word})); }
  // The argument of a keyword that was given.
  std::string_view text(Word word) const { return texts[static_cast<size_t>(word)]; }
  int64_t number(Word word) const { return numbers[static_cast<size_t>(word)]; }

  // The key for a row argument, which under URL is a URL.
  Result<std::string_view> key(std::string_view row) { return has(Word::kUrl) ? key_of_url(row) : row; }
  Result<std::string_view> key_of_url(std::string_view url);

  Query query;
  PutRequest put;     // its expiry is any command's
  WordSet given = 0;  // a bare column counts as COLPREFIX
  std::array<std::string_view, kWords> texts;
  std::array<int64_t, kWords> numbers = {};
};

// Whether a write with that many fixed arguments has an IF or a WHERE, whose outcome tells of what is stored.
template <size_t kFixed, WordSet kAllowed>
bool has_tests(Arguments::List all) {
  Arguments args(all, 1 + kFixed);
  TableRequest request;
  return request.parse(args, kAllowed) && request.has_any(words({Word::kIf, Word::kWhere}));
}

Result<Timestamp> parse_timestamp(Arguments& args, std::string_view keyword);
// Reads the test after IF or WHERE.
Result<Test> parse_test(Arguments& args, std::string_view keyword, Query& query);

}  // namespace cellar
