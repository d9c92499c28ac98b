#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/byte_reader.h"
#include "base/short_decimal.h"

namespace cellar {

// A sum of numbers that are given as text (base/number.h). Integers of any length add up exactly. The others are added
// with what rounding lost (Knuth's two-sum), in a type so wide that no partial sum overflows.
class NumberSum {
 public:
  // Returns false if the text is no number.
  bool add(std::string_view text) {
    const std::optional<ShortDecimal> decimal = ShortDecimal::parse(text);
    if (!decimal) return add_long(text);
    decimal->is_integer() ? void(integers_ += decimal->digits) : add_real(decimal->value());
    return true;
  }
  void merge(const NumberSum& other);
  // Between machines, which need not agree on what a long double is. Malformed bytes fail the reader.
  void encode(Buffer& out) const;
  static NumberSum decode(ByteReader& in);

  bool is_integer() const { return !has_reals_; }
  // The sum of the integers, in decimal.
  std::string integer_text() const;
  // The sum divided by `divisor`; nothing if no double can hold the sum.
  std::optional<double> real(uint64_t divisor) const;
  // The memory that it owns.
  size_t bytes() const { return limbs_.capacity() * sizeof(int64_t); }

 private:
  __extension__ using Wide = __int128;

  bool add_long(std::string_view text);
  void add_real(long double value) {
    const long double sum = reals_ + value;
    const long double taken = sum - reals_;
    lost_ += (reals_ - (sum - taken)) + (value - taken);
    reals_ = sum;
    has_reals_ = true;
  }

  Wide integers_ = 0;  // of those that fit 64 bits
  long double reals_ = 0;
  long double lost_ = 0;
  std::vector<int64_t> limbs_;  // of the longer ones, nine digits each, lowest first; carries wait until the end
  bool has_reals_ = false;
};

}  // namespace cellar
