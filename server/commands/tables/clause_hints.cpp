#include <algorithm>

#include "server/commands/tables/table_request.h"

namespace cellar {
namespace {

// What to tell someone who gave one of these words to a command that takes `fitting`.
struct ClauseHint {
  std::string_view words;
  Keyword fitting;
  std::string_view advice;
};

// Those of a test, which somebody has given without the word that must come first.
constexpr std::string_view kTestWords = "EQ NE LT LE GT GE NUM BYTES CONTAINS IN EXISTS MISSING ROW IS NULL";

// The first that fits is given.
constexpr ClauseHint kClauseHints[] = {
    {"AT", Keyword::kUntil, "it is for reads only, so use UNTIL or TS"},
    {"LIMIT TOP", Keyword::kCount, "say COUNT n"},
    {"TOP", Keyword::kLimit, "say LIMIT n"},
    {"LIMIT TOP COUNT", Keyword::kColLimit, "say COLLIMIT n for columns, or VERSIONS n"},
    {"OFFSET SKIP", Keyword::kCursor, "go on from a page's CURSOR, or from a key with AFTER"},
    {"OFFSET SKIP CURSOR AFTER", Keyword::kColAfter, "go on from a column with COLAFTER"},
    {"AND IF FILTER HAVING", Keyword::kWhere, "say WHERE before each test that must pass"},
    {"AND WHERE", Keyword::kIf, "say IF before each test that must pass"},
    {"AND WHERE IF FILTER", Keyword::kValue, "say VALUE before each test of the cells"},
    {"VALUE", Keyword::kWhere, "test a column with WHERE"},
    {"OR", Keyword::kUnion, "it stands only between tests, so join ranges of rows with UNION"},
    {"NOT OR", Keyword::kIf, "it stands only among the tests after IF"},
    {"NOT", Keyword::kWhere, "it stands only among the tests after WHERE"},
    {"LIKE GLOB MATCH KEY", Keyword::kWhere, "say WHERE KEY MATCH glob, or WHERE column MATCH glob"},
    {kTestWords, Keyword::kWhere, "a test starts with WHERE, as in WHERE column EQ value"},
    {kTestWords, Keyword::kIf, "a test starts with IF, as in IF column EQ value"},
    {kTestWords, Keyword::kValue, "a test of the cells starts with VALUE, as in VALUE EQ value"},
    {"ASOF", Keyword::kAt, "say AT timestamp for older versions, or use CTABLE COPY with ASOF"},
    {"JOIN AS CASE", Keyword::kFamily, "use cellar sql for that"},
    {"BETWEEN", Keyword::kFrom, "say FROM and TO"},
    {"ORDER SORT BY REV DESC ASC", Keyword::kOrderBy, "say ORDERBY n, or ORDERBY n DESC"},
    {"ORDER ORDERBY SORT DESC ASC REVERSE", Keyword::kRev, "say REV for descending order, or BY column for an index's"},
    {"ORDER ORDERBY SORT DESC ASC REVERSE REV", Keyword::kColRev, "say COLREV for the last column first, or OLDEST"},
    {"GROUP", Keyword::kGroupBy, "say GROUPBY"},
    {"GROUP GROUPBY ROWS DISTINCT SUM AVG MIN MAX FIRST LAST", Keyword::kWhere, "use CAGG for groups and aggregates"},
    {"SELECT", Keyword::kFamily, "name the columns alone, as family:qualifier"},
    {"SET", Keyword::kPut, "say PUT"},
    {"INCR INCREMENT", Keyword::kIncrBy, "say INCRBY"},
    {"DELETE", Keyword::kDel, "say DEL"},
    {"SET PUT", Keyword::kKeepTtl, "give each column and its value alone"},
    {"INCRBY INCRBYFLOAT APPEND", Keyword::kKeepTtl, "use CMUTATE to mix kinds of change"},
    {"NX", Keyword::kIf, "say IF column MISSING"},
    {"XX", Keyword::kIf, "say IF column EXISTS"},
    {"TTL EXPIRE EXAT", Keyword::kEx, "say EX seconds, PX milliseconds or PXAT unix-milliseconds"},
};

bool is_among(std::string_view word, std::string_view words) {
  const std::vector<std::string_view> each = split(words, " ");
  return std::any_of(each.begin(), each.end(), [&](std::string_view one) { return same_word(word, one); });
}

}  // namespace

Status unknown_clause(std::string_view word, KeywordSet allowed) {
  const std::string shown = printable(word);
  bool is_keyword = false;
  for (const auto& [words, fitting, advice] : kClauseHints) {
    if (!is_among(word, words)) continue;
    if ((allowed & keywords({fitting})) != 0) return error("{} does not go here; {}", shown, advice);
    is_keyword = true;
  }
  std::string taken;
  for (size_t i = 0; i < kWords; ++i) {
    is_keyword |= same_word(word, kKeywords[i].name);
    if ((allowed >> i & 1) != 0) taken.append(taken.empty() ? "" : ", ").append(kKeywords[i].name);
  }
  if (is_keyword) return error("{} does not go here; expected one of {}", shown, taken);
  if (!is_family_name(word)) return error("unknown word '{}'", shown);
  if ((allowed & kSelectors) != 0) return error("unknown word '{0}'; to select a whole family, say FAMILY {0}", shown);
  if ((allowed & (kAggregation | kCellChanges)) != 0)
    return error("unknown word '{}'; expected one of {}", shown, taken);
  return error(
      "unknown word '{0}'; a column is family:qualifier, and FAMILY {0} stands only where columns are selected", shown);
}

}  // namespace cellar
