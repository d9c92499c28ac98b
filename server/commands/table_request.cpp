#include "server/commands/table_request.h"

#include "engine/keys/url_key.h"

namespace cellar {
namespace {

enum class Takes : uint8_t { kNothing, kText, kColumn, kTimestamp, kInteger, kSpecial };

struct Keyword {
  std::string_view name;
  Takes takes;
  int64_t least = 1;
  int64_t most = INT64_MAX;
};

constexpr Keyword kKeywords[kWords] = {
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

std::string_view name_of(Word word) { return kKeywords[static_cast<size_t>(word)].name; }

bool is_column(std::string_view token) { return std::find(token.begin(), token.end(), ':') != token.end(); }

Status unknown_word(std::string_view token, WordSet allowed) {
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

Status read_clause(TableRequest& request, Word word, Arguments& args) {
  const auto index = static_cast<size_t>(word);
  const auto& [name, takes, least, most] = kKeywords[index];
  if (takes != Takes::kSpecial && request.has(word)) return given_twice(name);
  request.given |= words({word});
  if (word == Word::kFamily || word == Word::kColPrefix) return read_selector(args, request.query);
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
          word == Word::kVersions && args.take("ALL") ? INT64_MAX : CELLAR_TRY(args.integer_of(name, least, most));
      break;
    case Takes::kSpecial:
      if (word == Word::kDel) return read_selector(args, request.query);
      request.query.tests.push_back(CELLAR_TRY(parse_test(args, name, request.query)));
  }
  return {};
}

template <typename Value>
Status check_order(const TableRequest& request, std::initializer_list<Word> lower, std::initializer_list<Word> upper,
                   Value (TableRequest::*value)(Word) const) {
  for (const Word low : lower) {
    for (const Word high : upper) {
      if (request.has(low) && request.has(high) && (request.*value)(low) > (request.*value)(high)) {
        return error("{} is above {}; bounds do not swap under REV", name_of(low), name_of(high));
      }
    }
  }
  return {};
}

// Applies the four kinds of bound, whose words follow `from` in order.
Status apply_bounds(TableRequest& request, RangeSet& set, Word from) {
  const auto later = [&](int places) { return static_cast<Word>(static_cast<int>(from) + places); };
  const Word after = later(1);
  const Word to = later(2);
  const Word before = later(3);
  CELLAR_TRY(check_order(request, {from, after}, {to, before}, &TableRequest::text));
  Arena& arena = request.query.arena;
  if (request.has(from)) set.intersect({request.text(from)});
  if (request.has(after)) set.intersect({just_after(request.text(after), arena)});
  if (request.has(to)) set.intersect({"", just_after(request.text(to), arena)});
  if (request.has(before)) set.intersect({"", request.text(before)});
  return {};
}

Status apply_rows(TableRequest& request) {
  RangeSet& rows = request.query.rows;
  Arena& arena = request.query.arena;
  const auto past = [&](Word word) { return after_prefix(request.text(word), arena); };
  CELLAR_TRY(apply_bounds(request, rows, Word::kFrom));
  if (request.has(Word::kPrefix)) rows.intersect({request.text(Word::kPrefix), past(Word::kPrefix)});
  if (request.has(Word::kToPrefix)) rows.intersect({"", past(Word::kToPrefix)});
  if (request.has(Word::kAfterPrefix)) rows.intersect({past(Word::kAfterPrefix)});
  for (const Word word : {Word::kHost, Word::kDomain}) {
    if (!request.has(word)) continue;
    if (request.text(word).empty())
      return error("{} is empty; to delete every row, use CTABLE TRUNCATE", name_of(word));
    const Result<std::string> host = host_key(request.text(word));
    if (!host) return error("{}: {}", name_of(word), host.status().message());
    std::vector<KeyRange> ranges = {{arena.copy(*host), just_after(*host, arena)}};
    for (const char& next : std::string_view(word == Word::kDomain ? "./:" : "/:")) {
      const std::string_view prefix = arena.copy(*host, {&next, 1});
      ranges.push_back({prefix, after_prefix(prefix, arena)});
    }
    rows.intersect(ranges);
  }
  return {};
}

Status apply_time(TableRequest& request) {
  CELLAR_TRY(check_order(request, {Word::kSince}, {Word::kUntil, Word::kAt}, &TableRequest::number));
  auto& [since, until] = request.query.window;
  if (request.has(Word::kSince)) since = request.number(Word::kSince);
  if (request.has(Word::kUntil)) until = request.number(Word::kUntil);
  if (request.has(Word::kAt)) until = std::min(until, request.number(Word::kAt) + 1);
  if (request.has(Word::kTs)) {
    request.put.timestamp = request.number(Word::kTs);
    since = std::max(since, request.number(Word::kTs));
    until = std::min(until, request.number(Word::kTs) + 1);
  }
  return {};
}

void apply_shape(TableRequest& request) {
  Shape& shape = request.query.shape;
  if (request.has(Word::kSince)) shape.versions = UINT64_MAX;
  if (request.has(Word::kVersions)) shape.versions = static_cast<uint64_t>(request.number(Word::kVersions));
  if (request.has(Word::kColLimit)) shape.columns = static_cast<uint64_t>(request.number(Word::kColLimit));
  shape.oldest_first = request.has(Word::kOldest);
  shape.columns_reversed = request.has(Word::kColRev);
}

Status apply_expiry(TableRequest& request) {
  std::optional<Word> chosen;
  for (const Word word : {Word::kEx, Word::kPx, Word::kPxAt, Word::kKeepTtl, Word::kPersist}) {
    if (!request.has(word)) continue;
    if (chosen) return error("{} and {} cannot be given together", name_of(*chosen), name_of(word));
    chosen = word;
  }
  if (request.has(Word::kEx)) request.put.expiry = {request.number(Word::kEx) * 1000, true};
  if (request.has(Word::kPx)) request.put.expiry = {request.number(Word::kPx), true};
  if (request.has(Word::kPxAt)) request.put.expiry = {request.number(Word::kPxAt), false};
  request.put.keep_deadlines = request.has(Word::kKeepTtl);
  return {};
}

}  // namespace

Status TableRequest::parse(Arguments& args, WordSet allowed) {
  query.clear();
  put.clear();
  given = 0;
  while (!args.done()) {
    const std::string_view token = args.peek();
    if (is_column(token)) {
      if ((allowed & words({Word::kDel})) != 0) {
        const std::string_view name = CELLAR_TRY(query.use(args.next()));
        put.add(name, CELLAR_TRY(args.value_of(token)));
      } else if ((allowed & kSelectors) != 0) {
        CELLAR_TRY(query.select_column(args.next()));
        given |= words({Word::kColPrefix});
      } else {
        return error("unexpected column '{}'; this command takes one", printable(token));
      }
      continue;
    }
    size_t index = 0;
    while (index < kWords && ((allowed >> index & 1) == 0 || !same_word(token, kKeywords[index].name))) ++index;
    if (index == kWords) return unknown_word(token, allowed);
    CELLAR_TRY(read_clause(*this, static_cast<Word>(index), args));
  }
  if (given == 0) return {};

  query.columns.normalize();
  if (has_any(kColumnBounds)) CELLAR_TRY(apply_bounds(*this, query.columns, Word::kColFrom));
  if (has_any(kRows)) CELLAR_TRY(apply_rows(*this));
  if (has_any(kReadTime)) CELLAR_TRY(apply_time(*this));
  apply_shape(*this);
  return apply_expiry(*this);
}

Result<std::string_view> TableRequest::key_of_url(std::string_view url) {
  return query.arena.copy(CELLAR_TRY(url_key(url)));
}

}  // namespace cellar
