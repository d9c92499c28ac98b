#pragma once

#include <string>
#include <variant>

#include "base/arena.h"
#include "base/clock.h"
#include "engine/tables/aggregation.h"
#include "engine/tables/number_sum.h"

namespace cellar {

// A key or a result of a group: null, a count or a time, or bytes that it borrows.
using GroupField = std::variant<std::monostate, int64_t, std::string_view>;

struct AggregatedCell {
  std::string_view row;
  Timestamp timestamp = 0;
  std::string_view value;
};

// The partial state of one aggregate in one group. Two that have taken different cells merge into what one would be
// that had taken them all. For DISTINCT it only counts: its owner offers each value once.
class Accumulator {
 public:
  explicit Accumulator(Aggregate::Kind kind);

  // Returns false if it needs a number and the value is none.
  bool add(const AggregatedCell& cell) {
    ++count_;
    if (auto* sum = std::get_if<NumberSum>(&state_)) return sum->add(cell.value);
    return kind_ < Aggregate::kLeast || consider(cell);
  }
  void merge(const Accumulator& other);
  // The same between machines. Malformed bytes fail the reader.
  void encode(Buffer& out) const;
  void merge_encoded(ByteReader& in);

  // False for a sum that no double can hold.
  bool has_result() const;
  // Any text that it has to make goes into `arena`.
  GroupField result(Arena& arena) const;
  // The memory that it owns.
  size_t bytes() const {
    if (const auto* sum = std::get_if<NumberSum>(&state_)) return sum->bytes();
    const auto* best = std::get_if<Best>(&state_);
    return best != nullptr ? best->value.capacity() + best->row.capacity() : 0;
  }

 private:
  // The cell that MIN, MAX, FIRST or LAST would give so far. Its value is empty until there is one.
  struct Best {
    long double rank;  // Number::value, or the timestamp
    std::string value;
    std::string row;  // only for FIRST and LAST
  };

  bool consider(const AggregatedCell& cell);
  void keep_if_better(long double rank, std::string_view value, std::string_view row);

  std::variant<std::monostate, NumberSum, Best> state_;
  int64_t count_ = 0;
  Aggregate::Kind kind_;
};

}  // namespace cellar
