#include "engine/tables/number_sum.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "base/c_locale.h"
#include "base/number.h"

namespace cellar {
namespace {

constexpr size_t kLimbDigits = 9;
constexpr int64_t kLimbBase = 1'000'000'000;

// Makes the carries of `limbs` times `sign`, and returns false if that is negative.
bool carry_limbs(std::vector<int64_t>& limbs, int sign) {
  int64_t carry = 0;
  for (int64_t& limb : limbs) {
    const int64_t total = sign * limb + carry;
    limb = (total % kLimbBase + kLimbBase) % kLimbBase;
    carry = (total - limb) / kLimbBase;
  }
  for (; carry > 0; carry /= kLimbBase) limbs.push_back(carry % kLimbBase);
  return carry == 0;
}

}  // namespace

bool NumberSum::add_long(std::string_view text) {
  const std::optional<Number> number = parse_number(text);
  if (!number) return false;
  if (number->digits.empty()) {
    const bool is_written_as_real = text.find_first_of(".eE") != std::string_view::npos;
    is_written_as_real ? add_real(number->value) : void(integers_ += static_cast<int64_t>(number->value));
    return true;
  }
  std::string_view digits = number->digits;
  limbs_.resize(std::max(limbs_.size(), digits.size() / kLimbDigits + 1));
  for (size_t i = 0; !digits.empty(); ++i) {
    const size_t size = std::min(digits.size(), kLimbDigits);
    int64_t limb = 0;
    std::from_chars(digits.end() - size, digits.end(), limb);
    limbs_[i] += number->value < 0 ? -limb : limb;
    digits.remove_suffix(size);
  }
  return true;
}

void NumberSum::merge(const NumberSum& other) {
  integers_ += other.integers_;
  if (other.has_reals_) add_real(other.reals_);
  lost_ += other.lost_;
  limbs_.resize(std::max(limbs_.size(), other.limbs_.size()));
  for (size_t i = 0; i < other.limbs_.size(); ++i) limbs_[i] += other.limbs_[i];
}

void NumberSum::encode(Buffer& out) const {
  out.put_fixed(integers_);
  out.put_byte(has_reals_ ? 1 : 0);
  for (const long double real : {reals_, lost_}) {
    int exponent = 0;
    const long double fraction = std::frexp(real, &exponent);
    out.put_signed(exponent);
    out.put_fixed(static_cast<double>(fraction));
    out.put_fixed(static_cast<double>(fraction - static_cast<double>(fraction)));
  }
  out.put_varint(limbs_.size());
  for (const int64_t limb : limbs_) out.put_signed(limb);
}

NumberSum NumberSum::decode(ByteReader& in) {
  NumberSum sum;
  sum.integers_ = in.fixed<Wide>();
  sum.has_reals_ = in.varint(1) != 0;
  for (long double* real : {&sum.reals_, &sum.lost_}) {
    const auto exponent = static_cast<int>(in.signed_varint());
    const long double high = in.fixed<double>();
    *real = std::ldexp(high + in.fixed<double>(), exponent);
  }
  sum.limbs_.resize(in.varint(in.rest().size()));
  for (int64_t& limb : sum.limbs_) limb = in.signed_varint();
  return sum;
}

std::string NumberSum::integer_text() const {
  if (limbs_.empty()) return fmt::format("{}", integers_);
  std::vector<int64_t> all = limbs_;
  size_t place = 0;
  for (Wide rest = integers_; rest != 0; rest /= kLimbBase, ++place) {
    if (place == all.size()) all.push_back(0);
    all[place] += static_cast<int64_t>(rest % kLimbBase);
  }
  std::vector<int64_t> size = all;
  const bool is_negative = !carry_limbs(size, 1);
  if (is_negative) carry_limbs(size = all, -1);
  while (size.size() > 1 && size.back() == 0) size.pop_back();
  std::string text = fmt::format("{}{}", is_negative ? "-" : "", size.back());
  for (size_t i = size.size() - 1; i-- > 0;) fmt::format_to(std::back_inserter(text), "{:09}", size[i]);
  return text;
}

std::optional<double> NumberSum::real(uint64_t divisor) const {
  NumberSum all;
  all.reals_ = reals_;
  all.lost_ = lost_;
  all.add_real(limbs_.empty() ? static_cast<long double>(integers_)
                              : strtold_l(integer_text().c_str(), nullptr, c_locale()));
  const long double sum = all.reals_ + all.lost_;
  if (!std::isfinite(static_cast<double>(sum))) return std::nullopt;
  return static_cast<double>(sum) / static_cast<double>(divisor);
}

}  // namespace cellar
