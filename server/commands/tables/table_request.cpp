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

[[gnu::cold, gnu::noinline]] Status unexpected_column(std::string_view token, KeywordSet allowed) {
  const char* advice = (allowed & kAggregation) != 0   ? "say GROUPBY or an aggregate, such as SUM, before it"
                       : (allowed & kCellChanges) != 0 ? "say PUT, INCRBY, INCRBYFLOAT, APPEND or DEL before it"
                                                       : "this command takes one";
  return error("unexpected column '{}'; {}", printable(token), advice);
}

Status read_selector(Arguments& args, Query& query) {
  if (args.take("FAMILY")) return query.select_family(CELLAR_TRY(args.value_of("FAMILY")));
  if (args.take("COLPREFIX")) return query.select_prefix(CELLAR_TRY(args.value_of("COLPREFIX")));
  const std::string_view token = CELLAR_TRY(args.value_of("DEL"));
  return is_column(token) ? query.select_column(token) : unknown_clause(token, kSelectors);
}

Result<GroupKey> read_group_key(Arguments& args, Query& query) {
  const std::string_view word = CELLAR_TRY(args.value_of("GROUPBY"));
  GroupKey key{GroupKey::kRowKey};
  if (is_column(word)) {
    key.kind = GroupKey::kColumn;
    key.column = CELLAR_TRY(query.use(word));
    return key;
  }
  if (same_word(word, "TIME")) {
    key.kind = GroupKey::kTime;
    key.interval = CELLAR_TRY(args.integer_of("TIME", 1, limits::kTimestamp));
    return key;
  }
  if (same_word(word, "KEY")) return key;
  if (!same_word(word, "PREFIX") && !same_word(word, "FIELDS")) {
    return error("GROUPBY takes a column, KEY, PREFIX, FIELDS or TIME, not '{}'", printable(word));
  }
  key.part.kind = same_word(word, "PREFIX") ? Salt::Kind::kPrefix : Salt::Kind::kFields;
  key.part.count = static_cast<uint64_t>(CELLAR_TRY(args.integer_of(word, 1)));
  if (key.part.kind == Salt::Kind::kFields) key.part.delimiters = CELLAR_TRY(args.value_of(word));
  return key;
}

// For the keywords that take more than one plain argument, or may be repeated.
Status read_special(TableRequest& request, Keyword word, Arguments& args) {
  const std::string_view name = name_of(word);
  Query& query = request.query;
  const auto place_after = [&](Keyword first) { return static_cast<int>(word) - static_cast<int>(first); };
  if (word == Keyword::kDel) return read_selector(args, query);
  if (word == Keyword::kUnion) return request.start_union();
  if (word == Keyword::kGroupBy) {
    request.aggregation.keys.push_back(CELLAR_TRY(read_group_key(args, query)));
  } else if ((keywords({word}) & kAggregation) != 0) {
    Aggregate aggregate{static_cast<Aggregate::Kind>(place_after(Keyword::kRowCount))};
    if (word != Keyword::kRowCount) aggregate.column = CELLAR_TRY(query.use(CELLAR_TRY(args.value_of(name))));
    request.aggregation.aggregates.push_back(aggregate);
  } else if ((keywords({word}) & kCellChanges) != 0) {
    const std::string_view column = CELLAR_TRY(args.value_of(name));
    const std::string_view stored_name = CELLAR_TRY(query.use(column));
    const auto kind = static_cast<CellChange::Kind>(place_after(Keyword::kPut));
    request.changes.push_back(CELLAR_TRY(CellChange::make(kind, stored_name, CELLAR_TRY(args.value_of(column)))));
  } else {
    return parse_tests(args, name, query);
  }
  return {};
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
      if (word == Keyword::kOrderBy) request.aggregation.descends = args.take("DESC");
      break;
    case Takes::kSpecial: return read_special(request, word, args);
  }
  return {};
}

}  // namespace

CELLAR_FLATTEN Status TableRequest::parse(Arguments& args, KeywordSet allowed) {
  clear();
  while (!args.done()) {
    const std::string_view token = args.peek();
    if (is_column(token)) {
      if ((allowed & (keywords({Keyword::kDel}) | kCellChanges)) == keywords({Keyword::kDel})) {
        const std::string_view name = CELLAR_TRY(query.use(args.next()));
        put.add(name, CELLAR_TRY(args.value_of(token)));
      } else if ((allowed & kSelectors) != 0) {
        CELLAR_TRY(query.select_column(args.next()));
        given |= keywords({Keyword::kColPrefix});
      } else {
        return unexpected_column(token, allowed);
      }
      continue;
    }
    size_t index = 0;
    while (index < kWords && ((allowed >> index & 1) == 0 || !same_word(token, kKeywords[index].name))) ++index;
    if (index == kWords) return unknown_clause(token, allowed);
    CELLAR_TRY(read_clause(*this, static_cast<Keyword>(index), args));
  }
  return finish();
}

Result<std::string_view> TableRequest::key_of_url(std::string_view url) {
  return query.arena.copy(CELLAR_TRY(url_key(url)));
}

}  // namespace cellar
