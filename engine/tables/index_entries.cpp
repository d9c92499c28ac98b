#include "engine/tables/index_entries.h"

#include "base/text.h"
#include "engine/tables/column_name.h"
#include "engine/tables/query.h"

namespace cellar {
namespace {

// A zero byte becomes 00 01, and 00 00 ends the value, so a shorter value sorts first whatever row key follows it.
void append_escaped(std::string_view value, std::string& out) {
  for (size_t zero = 0; (zero = value.find('\0')) != std::string_view::npos; value.remove_prefix(zero + 1)) {
    out.append(value.substr(0, zero + 1)).push_back('\1');
  }
  out.append(value);
}

void append_bytes(std::string_view value, std::string& out) {
  append_escaped(value, out);
  out.append(2, '\0');
}

// Their count and then the digits, which orders integers by size. Inverting the bits reverses that for negative ones.
void append_digits(std::string_view digits, bool negative, std::string& out) {
  const size_t start = out.size();
  char count[sizeof(uint32_t)];
  store(count, __builtin_bswap32(static_cast<uint32_t>(digits.size())));
  out.append(count, sizeof count).append(digits);
  for (size_t i = start; negative && i < out.size(); ++i) out[i] = static_cast<char>(~out[i]);
}

// The nearest double, and then how far a 64-bit integer is from it (at most 1024). A longer integer that is not exactly
// that double counts as the furthest possible on its side, and its digits follow.
void append_number(const Number& number, std::string& out) {
  const double nearest = static_cast<double>(number.value) + 0.0;  // the addition makes -0 into 0
  const auto bits = std::bit_cast<uint64_t>(nearest);
  const uint64_t sortable = bits >> 63 != 0 ? ~bits : bits | uint64_t{1} << 63;
  const bool needs_digits = number != Number{number.value};
  auto rest = static_cast<uint16_t>(0x8000 + static_cast<int>(number.value - nearest));
  if (needs_digits) rest = number < Number{nearest} ? 0 : UINT16_MAX;
  char bytes[sizeof sortable + sizeof rest];
  store(store(bytes, __builtin_bswap64(sortable)), __builtin_bswap16(rest));
  out.append(bytes, sizeof bytes);
  if (needs_digits) append_digits(number.digits, nearest < 0, out);
}

// Adds to `allowed` the entries whose rows may pass the test. Returns false if that could be any.
bool select_entries(const ColumnIndex& index, const Predicate& test, RangeSet& allowed, Arena& arena) {
  // These compare just as the index does, so NOT accepts the other outcomes.
  const bool is_exact = test.kind == (index.numeric ? Predicate::kNumber : Predicate::kBytes);
  if (test.column != index.column || (test.is_inverted && !is_exact)) return false;
  std::string start;
  const auto select_around_start = [&](int orders) {
    const KeyRange equal{arena.copy(start), after_prefix(start, arena)};
    if ((orders & Predicate::kLess) != 0) allowed.select({"", equal.from});
    if ((orders & Predicate::kEqual) != 0) allowed.select(equal);
    if ((orders & Predicate::kGreater) != 0) allowed.select({equal.before});
  };
  const auto select_value = [&](std::string_view value) {
    make_index_entry(index, value, "", start);
    if (!start.empty()) select_around_start(Predicate::kEqual);
  };
  if (is_exact) {
    index.numeric ? append_number(test.number, start) : append_bytes(test.text, start);
    select_around_start(test.is_inverted ? test.orders ^ Predicate::kAnyOrder : test.orders);
  } else if (!index.numeric && (test.kind == Predicate::kPrefix || test.kind == Predicate::kMatch)) {
    append_escaped(test.kind == Predicate::kMatch ? test.text.substr(0, test.text.find_first_of("*?[\\")) : test.text,
                   start);
    select_around_start(Predicate::kEqual);
  } else if (test.kind == Predicate::kBytes && test.orders == Predicate::kEqual) {
    select_value(test.text);
  } else if (test.kind == Predicate::kIn) {
    for (const std::string_view value : test.values) select_value(value);
  } else {
    return test.kind == Predicate::kMissing;
  }
  return true;
}

}  // namespace

void make_index_entry(const ColumnIndex& index, std::string_view value, std::string_view row_key, std::string& entry) {
  entry.clear();
  if (!index.numeric) {
    append_bytes(value, entry);
  } else if (const std::optional<Number> number = parse_number(value)) {
    append_number(*number, entry);
  } else {
    return;
  }
  entry.append(row_key);
}

Status check_indexed_value(const ColumnIndex& index, std::string_view value) {
  if (index.numeric || value.size() <= limits::kIndexedValue) return {};
  return error("a value in the index on '{}' is at most {} bytes, and one is {}", printable(written_name(index.column)),
               limits::kIndexedValue, value.size());
}

void narrow_index_scan(const ColumnIndex& index, const Query& query, RangeSet& entries, Arena& arena) {
  RangeSet allowed;  // by the present run of alternatives
  allowed.select_none();
  for (const Predicate& test : query.predicates) {
    if (!select_entries(index, test, allowed, arena)) allowed.select({});
    if (test.has_alternative) continue;
    allowed.normalize();
    entries.intersect(allowed.ranges());
    allowed.select_none();
  }
}

}  // namespace cellar
