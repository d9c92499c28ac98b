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

// Reads the comparison and the operand of a test of `test.kind`.
Status parse_operand(Arguments& args, std::string_view word, Query& query, Predicate& test) {
  test.text = query.arena.copy(CELLAR_TRY(args.value_of(word)));
  if (test.kind != Predicate::kNumber) return {};
  const std::optional<Number> number = parse_number(test.text);
  if (!number) return error("NUM needs a finite decimal number, not '{}'", printable(test.text));
  test.number = *number;
  return {};
}

}  // namespace

Result<Timestamp> parse_timestamp(Arguments& args, std::string_view keyword) {
  const bool missing = args.done();
  Result<int64_t> timestamp = args.integer_of(keyword, 0, limits::kTimestamp);
  if (timestamp || missing) return timestamp;
  return error("{}; timestamps are microseconds since 1970", timestamp.status().message());
}

Result<Predicate> parse_test(Arguments& args, std::string_view keyword, Query& query) {
  if (args.take("ROW")) return parse_row_test(args);
  const std::string_view column = CELLAR_TRY(args.value_of(keyword));
  Predicate test;
  test.column = CELLAR_TRY(query.use(column));
  std::string_view word = CELLAR_TRY(args.value_of(column));
  if (same_word(word, "EXISTS") || same_word(word, "MISSING")) {
    test.kind = same_word(word, "EXISTS") ? Predicate::kExists : Predicate::kMissing;
    return test;
  }
  if (same_word(word, "TS")) {
    test.kind = Predicate::kTimestamp;
    test.number.value = static_cast<long double>(CELLAR_TRY(parse_timestamp(args, "TS")));
    return test;
  }

  if (same_word(word, "PREFIX") || same_word(word, "MATCH")) {
    test.kind = same_word(word, "PREFIX") ? Predicate::kPrefix : Predicate::kMatch;
  } else if (same_word(word, "NUM") || same_word(word, "BYTES")) {
    test.kind = same_word(word, "NUM") ? Predicate::kNumber : Predicate::kBytes;
    word = CELLAR_TRY(args.value_of(word));
    if (!orders_of(word)) return error("unknown comparison '{}'; expected EQ, NE, LT, LE, GT or GE", printable(word));
  } else if (same_word(word, "EQ") || same_word(word, "NE")) {
    test.kind = Predicate::kBytes;
  } else if (orders_of(word)) {
    return error("{0} needs to know how to compare: say NUM {0} for numbers, or BYTES {0}", word);
  } else {
    return error("unknown test '{}'; expected EXISTS, MISSING, EQ, NE, NUM, BYTES, PREFIX, MATCH or TS",
                 printable(word));
  }
  test.orders = orders_of(word).value_or(0);
  CELLAR_TRY(parse_operand(args, word, query, test));
  return test;
}

}  // namespace cellar
