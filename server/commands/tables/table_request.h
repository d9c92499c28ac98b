#pragma once

#include "engine/tables/table_clauses.h"
#include "server/core/arguments.h"
#include "server/core/worker.h"

namespace cellar {

struct Command;

// The shared clauses, as CommandSpec::syntax spells them.
#define CELLAR_COLUMNS \
  "[column|FAMILY family|COLPREFIX prefix]... [COLFROM column] [COLAFTER column] [COLTO column] [COLBEFORE column] "
#define CELLAR_WRITE_TIME "[SINCE timestamp] [UNTIL timestamp] [TS timestamp] "
#define CELLAR_READ_TIME CELLAR_WRITE_TIME "[AT timestamp] "
#define CELLAR_SHAPE "[VERSIONS (count|ALL)] [OLDEST] [COLREV] [COLLIMIT count] [WITHEXPIRY] [VALUE test]... "
#define CELLAR_ROWS                                                                                                  \
  "[FROM row] [AFTER row] [TO row] [BEFORE row] [PREFIX prefix] [TOPREFIX prefix] [AFTERPREFIX prefix] [HOST host] " \
  "[DOMAIN domain] [UNION rows]... "

// Reads the clauses of one row or range command.
struct TableRequest : TableClauses {
  static constexpr auto kSlot = WorkerSlot::kTableRequest;
  // The one that a thread reuses for every table command, so that parsing one allocates nothing.
  static TableRequest& of(const Worker& worker) { return *worker.locals.find<TableRequest>(); }

  // Starts afresh and reads the rest of `args`, in which only the `allowed` keywords may stand.
  [[gnu::noinline]] Status parse(Arguments& args, KeywordSet allowed);

  // The key for a row argument, which under URL is a URL.
  Result<std::string_view> key(std::string_view row) { return has(Keyword::kUrl) ? key_of_url(row) : row; }
  [[gnu::noinline]] Result<std::string_view> key_of_url(std::string_view url);
};

// Whether a write with that many fixed arguments has a test or an increment, whose outcome tells of what is stored.
template <size_t kFixed, KeywordSet kAllowed>
bool tells_of_data(Arguments::List all) {
  Arguments args(all, 1 + kFixed);
  TableRequest request;
  return request.parse(args, kAllowed) &&
         request.has_any(keywords({Keyword::kIf, Keyword::kWhere, Keyword::kIncrBy, Keyword::kIncrByFloat}));
}

// What the handlers share with a cluster's routing, which must know a request's rows. Each fills in `request`.
// For a command on one row, whose arity has been checked.
Result<std::string_view> row_key_in(const Command& command, Arguments::List all, TableRequest& request);
// These two read what follows the table. The first returns the rows.
Result<Arguments::List> parse_cmget(Arguments& args, TableRequest& request);
Status parse_range(const Command& command, Arguments& args, TableRequest& request);

// The error for a word that is none of the allowed keywords. It suggests what was probably meant.
[[gnu::cold]] Status unknown_clause(std::string_view word, KeywordSet allowed);

Result<Timestamp> parse_timestamp(Arguments& args, std::string_view keyword);
// Reads what follows IF, WHERE or VALUE into the query.
Status parse_tests(Arguments& args, std::string_view keyword, Query& query);

}  // namespace cellar
