#include "server/commands/tables/table_request.h"

namespace cellar {
namespace {

std::optional<uint8_t> orders_of(std::string_view word) {
  constexpr std::pair<std::string_view, uint8_t> kComparisons[] = {
      {"EQ", Predicate::kEqual},   {"NE", Predicate::kLess | Predicate::kGreater},
      {"LT", Predicate::kLess},    {"LE", Predicate::kLess | Predicate::kEqual},
      {"GT", Predicate::kGreater}, {"GE", Predicate::kGreater | Predicate::kEqual}};
  for (const auto& [name, orders] : kComparisons) {
    if (same_word(word, name)) return orders;
  }
  return std::nullopt;
}

Result<Predicate> parse_row_test(Arguments& args) {
  const std::string_view word = CELLAR_TRY(args.value_of("ROW"));
  if (same_word(word, "EXISTS")) return Predicate{Predicate::kRowExists};
  if (same_word(word, "MISSING")) return Predicate{Predicate::kRowMissing};
  return error("unknown word '{}' after ROW; expected EXISTS or MISSING", printable(word));
}

Status parse_list(Arguments& args, Query& query, Predicate& test) {
  const auto count = static_cast<size_t>(CELLAR_TRY(args.integer_of("the number of values after IN", 1)));
  if (count > args.remaining()) return error("IN was told of {} values, and only {} follow", count, args.remaining());
  test.kind = Predicate::kIn;
  test.values = query.keep_sorted(args.next(count));
  return {};
}

// Reads a test of a value, from its first word on. `others` are the other words that could have stood there.
Status parse_value_test(Arguments& args, std::string_view word, std::string_view others, Query& query,
                        Predicate& test) {
  if (same_word(word, "IN")) return parse_list(args, query, test);
  if (same_word(word, "PREFIX") || same_word(word, "MATCH")) {
    test.kind = same_word(word, "PREFIX") ? Predicate::kPrefix : Predicate::kMatch;
  } else if (same_word(word, "CONTAINS")) {
    test.kind = Predicate::kContains;
  } else if (same_word(word, "NUM") || same_word(word, "BYTES")) {
    test.kind = same_word(word, "NUM") ? Predicate::kNumber : Predicate::kBytes;
    word = CELLAR_TRY(args.value_of(word));
    if (!orders_of(word)) return error("unknown comparison '{}'; expected EQ, NE, LT, LE, GT or GE", printable(word));
  } else if (same_word(word, "EQ") || same_word(word, "NE")) {
    test.kind = Predicate::kBytes;
  } else if (orders_of(word)) {
    return error("{0} needs to know how to compare: say NUM {0} for numbers, or BYTES {0}", word);
  } else if (same_word(word, "NOT") && !others.empty()) {
    return error("NOT goes before the column, as in NOT d:state IN 2 open held");
  } else {
    return error("unknown test '{}'; expected {}EQ, NE, NUM, BYTES, PREFIX, MATCH, CONTAINS or IN", printable(word),
                 others);
  }
  test.orders = orders_of(word).value_or(0);
  test.text = query.arena.copy(CELLAR_TRY(args.value_of(word)));
  if (test.kind != Predicate::kNumber) return {};
  const std::optional<Number> number = parse_number(test.text);
  if (!number) return error("NUM needs a finite decimal number, not '{}'", printable(test.text));
  test.number = *number;
  return {};
}

// `before` is the word that the test follows.
Result<Predicate> parse_test(Arguments& args, std::string_view before, Query& query) {
  if (args.take("ROW")) return parse_row_test(args);
  if (args.take("NOT")) return error("NOT is given twice; a test takes one");
  if (args.take("KEY")) {
    if (!args.take("MATCH")) return error("KEY takes only MATCH; to bound the keys, say FROM, TO or PREFIX");
    return Predicate{.kind = Predicate::kKeyMatch, .text = query.arena.copy(CELLAR_TRY(args.value_of("MATCH")))};
  }
  const std::string_view column = CELLAR_TRY(args.value_of(before));
  Predicate test;
  test.column = CELLAR_TRY(query.use(column));
  const std::string_view word = CELLAR_TRY(args.value_of(column));
  if (same_word(word, "EXISTS") || same_word(word, "MISSING")) {
    test.kind = same_word(word, "EXISTS") ? Predicate::kExists : Predicate::kMissing;
  } else if (same_word(word, "TS")) {
    test.kind = Predicate::kTimestamp;
    test.number.value = static_cast<long double>(CELLAR_TRY(parse_timestamp(args, "TS")));
  } else {
    CELLAR_TRY(parse_value_test(args, word, "EXISTS, MISSING, TS, ", query, test));
  }
  return test;
}

}  // namespace

Result<Timestamp> parse_timestamp(Arguments& args, std::string_view keyword) {
  const bool missing = args.done();
  Result<int64_t> timestamp = args.integer_of(keyword, 0, limits::kTimestamp);
  if (timestamp || missing) return timestamp;
  return error("{}; timestamps are microseconds since 1970", timestamp.status().message());
}

Status parse_tests(Arguments& args, std::string_view keyword, Query& query) {
  if (keyword == "VALUE") {
    Predicate& test = query.value_tests.emplace_back();
    CELLAR_TRY(parse_value_test(args, CELLAR_TRY(args.value_of(keyword)), "", query, test));
    if (args.take("OR")) return error("VALUE takes no OR; for one of several values, say VALUE IN n value...");
    return check_test(test, keyword);
  }
  for (std::string_view before = keyword;; before = "OR") {
    const bool is_inverted = args.take("NOT");
    Predicate& test = query.predicates.emplace_back(CELLAR_TRY(parse_test(args, is_inverted ? "NOT" : before, query)));
    CELLAR_TRY(check_test(test, keyword));
    test.is_inverted = is_inverted;
    test.has_alternative = args.take("OR");
    if (!test.has_alternative) return {};
  }
}

}  // namespace cellar
