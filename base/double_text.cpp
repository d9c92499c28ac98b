#include "base/double_text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <string>

#include "base/bytes.h"

// Redis chooses digits by Loitsch's Grisu2, which for about one double in a thousand differs from the shortest form
// that std::to_chars gives. Replies must match, so this is Grisu2 too, with the same powers of ten.
namespace cellar {
namespace {

// fraction * 2^exponent
struct Binary {
  uint64_t fraction;
  int exponent;
};

// digits * 10^exponent
struct Decimal {
  uint64_t digits;
  int exponent;
};

constexpr int kLowestPower = -348;
constexpr int kPowerStep = 8;
constexpr int kPowers = 87;

const Binary& power_of_ten(int index) {
  static const auto powers = [] {
    std::array<Binary, kPowers> all{};
    for (int i = 0; i < kPowers; ++i) {
      const long double power = std::strtold(("1e" + std::to_string(kLowestPower + i * kPowerStep)).c_str(), nullptr);
      all[i].fraction = static_cast<uint64_t>(std::round(std::ldexp(std::frexp(power, &all[i].exponent), 64)));
      all[i].exponent -= 64;
    }
    return all;
  }();
  return powers[index];
}

// The index of a power of ten that brings a number with this exponent to one from -60 to -32.
int power_for(int exponent) {
  int index = (static_cast<int>(-(exponent + kPowers) * 0.30102999566398114) - kLowestPower) / kPowerStep;
  while (exponent + power_of_ten(index).exponent + 64 < -60) ++index;
  while (exponent + power_of_ten(index).exponent + 64 > -32) --index;
  return index;
}

// `value` is finite and above zero.
Decimal to_decimal(double value) {
  constexpr uint64_t kHiddenBit = uint64_t{1} << 52;
  const auto bits = std::bit_cast<uint64_t>(value);
  const int biased = static_cast<int>(bits >> 52);
  const uint64_t fraction = bits % kHiddenBit + (biased > 0 ? kHiddenBit : 0);

  // In quarters of the last place, the numbers from `low` to `high` read back as `value`.
  const int shift = std::countl_zero(4 * fraction + 2);
  const int exponent = std::max(biased, 1) - 1077 - shift;
  const int index = power_for(exponent);
  const Binary& power = power_of_ten(index);
  const auto scale = [&](uint64_t quarters) {
    return static_cast<uint64_t>((__uint128_t{quarters << shift} * power.fraction + (uint64_t{1} << 63)) >> 64);
  };
  const uint64_t high = scale(4 * fraction + 2) - 1;
  const uint64_t low = scale(4 * fraction - (fraction == kHiddenBit ? 1 : 2)) + 1;
  const int point = -(exponent + power.exponent + 64);

  // Takes digits of `high` until what they leave out is within the margin. All is in units of 2^-point.
  Decimal decimal{0, 10 - (kLowestPower + index * kPowerStep)};
  uint64_t margin = high - low;
  uint64_t to_value = high - scale(4 * fraction);
  uint64_t rest = high;
  uint64_t unit = 0;
  const auto take_digit = [&](uint64_t digit) {
    decimal = {decimal.digits * 10 + digit, decimal.exponent - 1};
    rest -= digit * unit;
  };
  for (uint64_t place = 1'000'000'000; place > 0 && rest > margin; place /= 10) {
    unit = place << point;
    take_digit((rest >> point) / place);
  }
  for (bool enough = rest <= margin; !enough; enough = rest < margin) {
    rest *= 10;
    margin *= 10;
    to_value *= 10;
    take_digit(rest >> point);
  }
  // Then steps down toward the value, for as long as that comes closer.
  while (rest < to_value && margin - rest >= unit &&
         (rest + unit < to_value || to_value - rest > rest + unit - to_value)) {
    --decimal.digits;
    rest += unit;
  }
  return decimal;
}

char* write_decimal(char* to, Decimal decimal) {
  char buffer[20];
  const std::string_view digits(buffer, std::to_chars(buffer, std::end(buffer), decimal.digits).ptr);
  const int count = static_cast<int>(digits.size());
  const int whole = count + decimal.exponent;
  const int magnitude = std::abs(whole - 1);
  if (decimal.exponent >= 0 && magnitude < count + 7) return std::fill_n(copy_bytes(to, digits), decimal.exponent, '0');
  if (decimal.exponent < 0 && (decimal.exponent > -7 || magnitude < 4)) {
    if (whole <= 0) return copy_bytes(std::fill_n(copy_bytes(to, "0."), -whole, '0'), digits);
    return copy_bytes(store(copy_bytes(to, digits.substr(0, whole)), '.'), digits.substr(whole));
  }
  *to++ = digits[0];
  if (count > 1) to = copy_bytes(store(to, '.'), digits.substr(1));
  to = copy_bytes(to, whole > 0 ? "e+" : "e-");
  return std::to_chars(to, to + 3, magnitude).ptr;
}

}  // namespace

DoubleText::DoubleText(double value) {
  char* to = text_;
  if (std::signbit(value) && !std::isnan(value)) *to++ = '-';
  value = std::fabs(value);
  if (value <= 0x1p62 && value == static_cast<double>(static_cast<int64_t>(value))) {
    to = std::to_chars(to, std::end(text_), static_cast<int64_t>(value)).ptr;
  } else if (std::isfinite(value)) {
    to = write_decimal(to, to_decimal(value));
  } else {
    to = copy_bytes(to, std::isnan(value) ? "nan" : "inf");
  }
  size_ = static_cast<uint8_t>(to - text_);
}

}  // namespace cellar
