#include "server/core/arguments.h"

#include <algorithm>

#include "base/number.h"

namespace cellar {

Result<std::string_view> Arguments::value() {
  if (done()) return syntax_error();
  return next();
}

Result<int64_t> Arguments::integer() {
  const std::optional<int64_t> number = parse_integer(CELLAR_TRY(value()));
  if (!number) return not_an_integer();
  return *number;
}

Status Arguments::end() const { return done() ? Status() : syntax_error(); }

Result<std::string_view> Arguments::label(std::string_view what) {
  const std::string_view word = next();
  if (std::all_of(word.begin(), word.end(), [](char c) { return c >= '!' && c <= '~'; })) return word;
  return error("{} cannot contain spaces, newlines or special characters.", what);
}

Result<std::string_view> Arguments::value_of(std::string_view keyword) {
  if (done()) return error("an argument is missing after {}", printable(keyword));
  return next();
}

Result<int64_t> Arguments::integer_of(std::string_view keyword, int64_t least, int64_t most) {
  const std::string_view text = CELLAR_TRY(value_of(keyword));
  const std::optional<int64_t> number = parse_integer(text);
  if (number && *number >= least && *number <= most) return *number;
  if (most == INT64_MAX) return error("{} needs an integer of at least {}, not '{}'", keyword, least, printable(text));
  return error("{} needs an integer from {} to {}, not '{}'", keyword, least, most, printable(text));
}

Status syntax_error() { return error("syntax error"); }

Status wrong_arity(std::string_view command) { return error("wrong number of arguments for '{}' command", command); }

Status wrong_subcommand_arity(Arguments::List request) {
  return error("unknown subcommand or wrong number of arguments for '{}'. Try {} HELP.", request[1],
               upper_case(request[0]));
}

Status given_twice(std::string_view keyword) { return error("{} is given twice", keyword); }

}  // namespace cellar
