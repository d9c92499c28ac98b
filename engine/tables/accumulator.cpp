#include "engine/tables/accumulator.h"

#include "base/number.h"

namespace cellar {

Accumulator::Accumulator(Aggregate::Kind kind) : kind_(kind) {
  if (kind >= Aggregate::kLeast) {
    state_ = Best{};
  } else if (kind >= Aggregate::kSum) {
    state_ = NumberSum();
  }
}

bool Accumulator::consider(const AggregatedCell& cell) {
  if (kind_ >= Aggregate::kFirst) {
    keep_if_better(static_cast<long double>(cell.timestamp), cell.value, cell.row);
    return true;
  }
  const std::optional<Number> number = parse_number(cell.value);
  if (number) keep_if_better(number->value, cell.value, {});
  return number.has_value();
}

void Accumulator::keep_if_better(long double rank, std::string_view value, std::string_view row) {
  Best& best = std::get<Best>(state_);
  if (!best.value.empty()) {
    std::partial_ordering order = rank <=> best.rank;
    if (std::is_eq(order) && kind_ >= Aggregate::kFirst) {
      order = row <=> std::string_view(best.row);
    } else if (std::is_eq(order) && value != best.value) {
      order = parse_number(value) <=> parse_number(best.value);  // long integers may share a rank
    }
    if (kind_ == Aggregate::kLeast || kind_ == Aggregate::kFirst ? std::is_gteq(order) : std::is_lteq(order)) return;
  }
  best.rank = rank;
  best.value = value;
  best.row = row;
}

void Accumulator::merge(const Accumulator& other) {
  if (other.count_ == 0) return;
  count_ += other.count_;
  if (const auto* sum = std::get_if<NumberSum>(&other.state_)) std::get<NumberSum>(state_).merge(*sum);
  if (const auto* best = std::get_if<Best>(&other.state_)) keep_if_better(best->rank, best->value, best->row);
}

void Accumulator::encode(Buffer& out) const {
  out.put_varint(static_cast<uint64_t>(count_));
  if (count_ == 0) return;
  if (const auto* sum = std::get_if<NumberSum>(&state_)) sum->encode(out);
  if (const auto* best = std::get_if<Best>(&state_)) {
    out.put_string(best->row);
    out.put_varint(kind_ >= Aggregate::kFirst ? static_cast<uint64_t>(best->rank) : 0);
    out.put_string(best->value);
  }
}

void Accumulator::merge_encoded(ByteReader& in) {
  const auto count = static_cast<int64_t>(in.varint(INT64_MAX - count_));
  if (count == 0) return;
  count_ += count;
  if (auto* sum = std::get_if<NumberSum>(&state_)) sum->merge(NumberSum::decode(in));
  if (kind_ >= Aggregate::kLeast && !consider({in.string(), static_cast<Timestamp>(in.varint()), in.string()}))
    in.fail();
}

bool Accumulator::has_result() const {
  const auto* sum = std::get_if<NumberSum>(&state_);
  return sum == nullptr || (kind_ == Aggregate::kSum && sum->is_integer()) || sum->real(1);
}

GroupField Accumulator::result(Arena& arena) const {
  if (kind_ < Aggregate::kSum) return count_;
  if (count_ == 0) return {};
  if (const auto* best = std::get_if<Best>(&state_)) return std::string_view(best->value);
  const auto& sum = std::get<NumberSum>(state_);
  if (kind_ == Aggregate::kSum && sum.is_integer()) return arena.copy(sum.integer_text());
  return arena.copy(fmt::format("{}", sum.real(kind_ == Aggregate::kSum ? 1 : count_).value()));
}

}  // namespace cellar
