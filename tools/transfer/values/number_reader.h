#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "tools/transfer/values/locale.h"

namespace cellar::tools::transfer {

// What one value says of itself as a number. Only its whole column can say which decimal mark is meant.
struct Spelling {
  enum class Kind : uint8_t {
    kBlank,
    kMissing,  // NULL, N/A and their like
    kDash,     // which may mean missing, or zero
    kPlain,    // as programs write numbers, but perhaps with spaces around it
    kStyled,   // as spreadsheets show them: 1.234,50 €
    kCode,     // with a leading zero or +, which would be lost
    kText,
  };
  static constexpr int kUnreadable = -1;

  bool is_number() const { return kind == Kind::kPlain || kind == Kind::kStyled; }
  bool fits(DecimalMark mark) const { return whole_digits[mark] != kUnreadable; }
  // Whether it is a different number with each mark, as 1,200 is.
  bool is_two_way() const { return fits(kPoint) && fits(kComma) && whole_digits[kPoint] != whole_digits[kComma]; }
  bool has_fraction(DecimalMark mark) const { return fits(mark) && whole_digits[mark] < digits; }
  int group_separators(DecimalMark mark) const { return separators - (has_fraction(mark) ? 1 : 0); }

  Kind kind = Kind::kText;
  int digits = 0;                                             // without those of an exponent
  std::array<int, 2> whole_digits{kUnreadable, kUnreadable};  // those before the fraction, for each DecimalMark
  int separators = 0;                                         // among the digits, with the decimal mark
  char last_separator = 0;
  char exponent_sign = 0;  // none if there is no exponent
  bool is_negative = false;
  bool has_odd_sign = false;  // (5) or 5-
  bool is_padded = false;
  std::string_view currency;  // valid until the next value is read
};

// Reads numbers as spreadsheets write them. ICU parses each shape, such as "$1,111.11", once; the digits are then
// copied from the value, so that none is ever rounded or dropped.
class NumberReader {
 public:
  Spelling read(std::string_view value);
  // The value as a plain number, which may be put in `room`; empty for one that is blank or missing, and a code as it
  // is. Nothing if it cannot be read with that mark.
  std::optional<std::string_view> plain(std::string_view value, DecimalMark mark, std::string& room);

 private:
  struct Grammar {
    DecimalMark mark;
    std::unique_ptr<void*, void (*)(void**)> format;
  };

  bool take_shape(std::string_view value);
  Spelling read_shape(std::string_view shape);
  void read_digits(std::string_view body, Spelling& spelling);

  std::vector<Grammar> grammars_;  // opened when first needed, since most files have only plain numbers
  std::unordered_map<std::string, Spelling> by_shape_;
  // Of the last value that was not plain.
  std::string shape_;
  std::string digits_;
};

}  // namespace cellar::tools::transfer
