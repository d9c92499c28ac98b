#include "server/commands/tables/table_request.h"

#include "engine/keys/url_key.h"

namespace cellar {
namespace {

// Most families' names are a byte or two, which a plain loop passes sooner than a search can start.
CELLAR_INLINE bool is_column(std::string_view token) {
  size_t colon = 0;
  while (colon < token.size() && token[colon] != ':') ++colon;
  return colon < token.size();
}

[[gnu::cold, gnu::noinline]] Status unknown_word(std::string_view token, KeywordSet allowed) {
  const std::string shown = printable(token);
  if (same_word(token, "AT") && (allowed & kWriteTime) != 0)
    return error("{} is for reads only; use UNTIL or TS", shown);
  if (!is_family_name(token)) return error("unknown word '{}'", shown);
  if ((allowed & kSelectors) != 0) return error("unknown word '{0}'; to select a whole family, say FAMILY {0}", shown);
  return error(
      "unknown word '{0}'; a column is family:qualifier, and FAMILY {0} stands only where columns are selected", shown);
}

Status read_selector(Arguments& args, Query& query) {
  if (args.take("FAMILY")) return query.select_family(CELLAR_TRY(args.value_of("FAMILY")));
  if (args.take("COLPREFIX")) return query.select_prefix(CELLAR_TRY(args.value_of("COLPREFIX")));
  const std::string_view token = CELLAR_TRY(args.value_of("DEL"));
  return is_column(token) ? query.select_column(token) : unknown_word(token, kSelectors);
}

[[gnu::noinline]] Status read_clause(TableRequest& request, Keyword word, Arguments& args) {
  const auto index = static_cast<size_t>(word);
  const auto& [name, takes, least, most] = kKeywords[index];
  if (takes != Takes::kSpecial && request.has(word)) return given_twice(name);
  request.given |= keywords({word});
  if (word == Keyword::kFamily || word == Keyword::kColPrefix) return read_selector(args, request.query);
  args.next();
  switch (takes) {
    case Takes::kNothing: break;
    case Takes::kText: request.texts[index] = request.query.arena.copy(CELLAR_TRY(args.value_of(name))); break;
    case Takes::kColumn:
      request.texts[index] = CELLAR_TRY(request.query.name_of(CELLAR_TRY(args.value_of(name))));
      break;
    case Takes::kTimestamp: request.numbers[index] = CELLAR_TRY(parse_timestamp(args, name)); break;
    case Takes::kInteger:
      request.numbers[index] =
          word == Keyword::kVersions && args.take("ALL") ? INT64_MAX : CELLAR_TRY(args.integer_of(name, least, most));
      break;
    case Takes::kSpecial:
      if (word == Keyword::kDel) return read_selector(args, request.query);
      request.query.predicates.push_back(CELLAR_TRY(parse_test(args, name, request.query)));
      return check_test(request.query.predicates.back(), name);
  }
  return {};
}

}  // namespace

CELLAR_FLATTEN Status TableRequest::parse(Arguments& args, KeywordSet allowed) {
  clear();
  while (!args.done()) {
    const std::string_view token = args.peek();
    if (is_column(token)) {
      if ((allowed & keywords({Keyword::kDel})) != 0) {
        const std::string_view name = CELLAR_TRY(query.use(args.next()));
        put.add(name, CELLAR_TRY(args.value_of(token)));
      } else if ((allowed & kSelectors) != 0) {
        CELLAR_TRY(query.select_column(args.next()));
        given |= keywords({Keyword::kColPrefix});
      } else {
        return error("unexpected column '{}'; this command takes one", printable(token));
      }
      continue;
    }
    size_t index = 0;
    while (index < kWords && ((allowed >> index & 1) == 0 || !same_word(token, kKeywords[index].name))) ++index;
    if (index == kWords) return unknown_word(token, allowed);
    CELLAR_TRY(read_clause(*this, static_cast<Keyword>(index), args));
  }
  return finish();
}

Result<std::string_view> TableRequest::key_of_url(std::string_view url) {
  return query.arena.copy(CELLAR_TRY(url_key(url)));
}

}  // namespace cellar
