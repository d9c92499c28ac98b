#include "tools/transfer/csv/column_sums.h"

#include <algorithm>
#include <cmath>

#include "base/number.h"
#include "base/short_decimal.h"

namespace cellar::tools::transfer {

const std::vector<Figure>& FigureReader::read(const Record& record) {
  // Telling text from a number takes time, so in a column that has shown itself to be text only plain numbers count.
  constexpr int64_t kMostLead = 1000;
  figures_.clear();
  lead_of_text_.resize(std::max(lead_of_text_.size(), record.values.size()));
  for (size_t column = 0; column < record.values.size(); ++column) {
    const std::string_view value = record.values[column];
    const size_t before = figures_.size();
    // Only three decimals could be a group of thousands instead.
    if (const std::optional<ShortDecimal> plain = ShortDecimal::parse(value); plain && plain->divisor != 1000) {
      const Figure::Reading reading{plain->value(), 0.5 / static_cast<double>(std::max<int64_t>(plain->divisor, 1))};
      figures_.push_back({column, {reading, plain->is_integer() ? reading : Figure::Reading()}});
    } else if (value.empty() || lead_of_text_[column] > kMostLead) {
      continue;
    } else if (const std::optional<Figure> figure = read_styled(column, value)) {
      figures_.push_back(*figure);
    }
    lead_of_text_[column] += figures_.size() == before ? 1 : -1;
  }
  return figures_;
}

std::optional<Figure> FigureReader::read_styled(size_t column, std::string_view value) {
  Figure figure{column, {}};
  for (const DecimalMark mark : {kPoint, kComma}) {
    const std::string_view plain = numbers_.plain(value, mark, room_).value_or("");
    if (const std::optional<double> number = plain.empty() ? std::nullopt : parse_double(plain)) {
      const size_t decimals = plain.size() - std::min(plain.find('.'), plain.size() - 1) - 1;
      figure.readings[mark] = {*number, 0.5 / std::pow(10.0, static_cast<double>(std::min<size_t>(decimals, 30)))};
    }
  }
  if (figure.readings[kPoint].rounding == 0 && figure.readings[kComma].rounding == 0) return std::nullopt;
  return figure;
}

void ColumnSums::add(const std::vector<Figure>& row) {
  for (const Figure& figure : row) {
    if (figure.column >= columns_.size()) columns_.resize(figure.column + 1);
    for (const DecimalMark mark : {kPoint, kComma}) {
      const double value = figure.readings[mark].value;
      if (value == 0) continue;
      Sum& sum = columns_[figure.column][mark];
      sum = {sum.value + value, value, sum.terms + 1};
    }
  }
}

int ColumnSums::Sum::weigh(const Figure::Reading& reading) const {
  const double tolerance = reading.rounding + 1e-9 * std::abs(reading.value);
  if (reading.rounding == 0 || std::abs(reading.value - value) > tolerance) return -1;
  const bool is_counting = std::abs(3 * last - value) <= tolerance || std::abs(3 * last - 2 * value) <= tolerance;
  if (reading.value == 0 || terms < 2 || (terms == 2 && is_counting)) return 0;
  const bool has_one_digit = std::abs(reading.value) < 20 * reading.rounding;
  return has_one_digit ? 1 : 2;
}

ColumnSums::Match ColumnSums::match(const std::vector<Figure>& row, const ColumnSums& less) const {
  int weight = 0;
  bool shows_something = false;
  for (const Figure& figure : row) {
    const auto weigh_with = [&](DecimalMark mark) {
      const Sum all = sum_of(figure.column, mark);
      const Sum apart = less.sum_of(figure.column, mark);
      return Sum{all.value - apart.value, all.last, all.terms - apart.terms}.weigh(figure.readings[mark]);
    };
    const int own = std::max(weigh_with(kPoint), weigh_with(kComma));
    if (own < 0) return kNone;
    weight += own;
    shows_something |= figure.readings[kPoint].value != 0 || figure.readings[kComma].value != 0;
  }
  if (!shows_something) return kNone;
  return weight >= 2 ? kTelling : kChance;
}

}  // namespace cellar::tools::transfer
