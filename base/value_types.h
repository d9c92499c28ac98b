#pragma once

#include <cstdint>
#include <string_view>

namespace cellar {

// What the values of a column can all be read as. Each type takes in those before it.
enum class ColumnType : uint8_t { kInteger, kReal, kText };

// As CTABLE COLUMNS writes it: integer, real or text.
std::string_view name_of(ColumnType type);

// Finds a column's type from its values. Digits that a number would not keep, as in 007, +4915, 12E3 or an integer
// beyond 64 bits, are text. So is a mixture of reals with an integer above 2^53.
class ColumnTyper {
 public:
  // The type of a column that holds only this value.
  static ColumnType type_of(std::string_view value);

  // An empty value changes nothing.
  void add(std::string_view value);
  // Between machines: all that it has learnt, as a number that add_state() takes.
  int state() const { return (has_text_ ? 1 : 0) | (has_real_ ? 2 : 0) | (has_large_integer_ ? 4 : 0); }
  void add_state(int state) {
    has_text_ |= (state & 1) != 0;
    has_real_ |= (state & 2) != 0;
    has_large_integer_ |= (state & 4) != 0;
  }
  ColumnType type() const {
    if (has_text_ || (has_real_ && has_large_integer_)) return ColumnType::kText;
    return has_real_ ? ColumnType::kReal : ColumnType::kInteger;
  }

 private:
  bool has_text_ = false;
  bool has_real_ = false;
  bool has_large_integer_ = false;
};

}  // namespace cellar
